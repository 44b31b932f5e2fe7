// Package pjrt calls a plugin through PJRT's C API, without cgo.
//
// The structs here have the layouts of xla/pjrt/c/pjrt_c_api.h in openxla/xla, on a 64-bit system.
package pjrt

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"github.com/pkg/errors"
)

// A function is a position in the plugin's table.
type function int

const (
	errorDestroy             function = 0
	errorMessage             function = 1
	errorGetCode             function = 2
	pluginInitialize         function = 3
	eventDestroy             function = 5
	eventAwait               function = 8
	clientCreate             function = 10
	clientPlatformName       function = 12
	clientAddressableDevices function = 16
	clientCompile            function = 20
	clientBufferFromHost     function = 22
	descriptionKind          function = 26
	deviceGetDescription     function = 29
	deviceLocalHardwareID    function = 31
	deviceMemoryStats        function = 34
	executableDestroy        function = 40
	loadedDestroy            function = 50
	loadedGetExecutable      function = 51
	loadedExecute            function = 55
	bufferDestroy            function = 58
	bufferIsDeleted          function = 68
	bufferToHost             function = 70
	bufferReadyEvent         function = 72
	executableMemoryStats    function = 96

	functionsNeeded = executableMemoryStats + 1
)

// A handle is a pointer to something of the plugin's.
type handle uintptr

// header starts every struct.
type header struct {
	size      uintptr
	extension handle
}

// Plugin is a loaded plugin. It stays for as long as the process.
type Plugin struct {
	header
	_            header
	major, minor int32
	functions    [functionsNeeded]uintptr
}

// Load loads the plugin at a path, and sets it up.
func Load(path string) (*Plugin, error) {
	// XLA tells standard error of every device that it finds, unless this keeps it to warnings.
	const logLevel = "TF_CPP_MIN_LOG_LEVEL"
	_ = os.Setenv(logLevel, cmp.Or(os.Getenv(logLevel), "1"))
	library, err := OpenLibrary(path)
	if err != nil {
		return nil, err
	}
	var table func() *Plugin
	if err := library.Bind(&table, "GetPjrtApi"); err != nil {
		return nil, errors.Wrapf(err, "%s is not a PJRT plugin", path)
	}
	p := table()
	if p.major != 0 || p.size < unsafe.Sizeof(*p) {
		return nil, errors.Errorf("%s has version %d.%d of the PJRT API, and this needs 0.40 or a later one before 1.0", path, p.major, p.minor)
	}
	_, err = call(p, pluginInitialize, struct{}{})
	return p, err
}

// sized is a struct of the API. Its spare room lets a later version find the fields that it has added, as zeros.
type sized[Fields any] struct {
	header
	fields Fields
	_      [16]uintptr
}

func withSize[Fields any](fields Fields) *sized[Fields] {
	s := &sized[Fields]{fields: fields}
	s.size = unsafe.Sizeof(*s)
	return s
}

// call returns the fields as the function has left them.
func call[Fields any](p *Plugin, f function, fields Fields) (Fields, error) {
	args := withSize(fields)
	if failure := handle(invoke(p.functions[f], unsafe.Pointer(args))); failure != 0 {
		return fields, p.takeError(failure)
	}
	return args.fields, nil
}

// text is a string as the API has it.
type text struct {
	data   *byte
	length int
}

func textOf(s string) text    { return text{unsafe.StringData(s), len(s)} }
func (t text) String() string { return strings.Clone(unsafe.String(t.data, t.length)) }

// list is a slice as the API has it.
type list[T any] struct {
	data   *T
	length int
}

func listOf[T any](items []T) list[T] { return list[T]{unsafe.SliceData(items), len(items)} }

// query is the fields of a function that tells one thing about another.
type query[Answer any] struct {
	of     handle
	answer Answer
}

func ask[Answer any](p *Plugin, f function, of handle) (Answer, error) {
	q, err := call(p, f, query[Answer]{of: of})
	return q.answer, err
}

// destroy calls a function that frees something, and can fail only on a bad argument.
func (p *Plugin) destroy(f function, h handle) { _, _ = call(p, f, h) }

// ErrOutOfMemory is the cause of an error for which the device had too little memory.
var ErrOutOfMemory = errors.New("the device is out of memory")

func (p *Plugin) takeError(failure handle) error {
	const resourceExhausted = 8
	// These two return nothing, so what is in the register is no error.
	described := withSize(query[text]{of: failure})
	invoke(p.functions[errorMessage], unsafe.Pointer(described))
	defer invoke(p.functions[errorDestroy], unsafe.Pointer(withSize(failure)))

	message := described.fields.answer.String()
	if code, _ := ask[int32](p, errorGetCode, failure); code == resourceExhausted {
		return errors.WithStack(fmt.Errorf("%w: %s", ErrOutOfMemory, message))
	}
	return errors.New(message)
}

// await waits for an event, and frees it.
func (p *Plugin) await(event handle) error {
	defer p.destroy(eventDestroy, event)
	_, err := call(p, eventAwait, event)
	return err
}
