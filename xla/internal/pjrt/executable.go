package pjrt

import (
	"encoding/binary"
	"runtime"
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/internal/lists"
)

// Executable is a compiled program. It is freed some time after it is unreachable.
type Executable struct {
	device *Device
	handle handle
	// WorkingBytes is the memory that a run needs besides its arguments and results.
	WorkingBytes int
}

// A Flag is one of XLA's, encoded as an entry of CompileOptionsProto.
type Flag []byte

// BoolFlag returns a flag that is true or false.
func BoolFlag(name string, on bool) Flag {
	if on {
		return flag(name, number(2, 1))
	}
	return flag(name, number(2, 0))
}

// TextFlag returns a flag that holds a string.
func TextFlag(name, value string) Flag { return flag(name, message(1, []byte(value))) }

func flag(name string, value []byte) Flag {
	return message(7, message(1, []byte(name)), message(2, value))
}

// number and message return a field of a protocol buffer. So few need no library.
func number(field byte, v uint64) []byte { return binary.AppendUvarint([]byte{field << 3}, v) }

func message(field byte, parts ...[]byte) []byte {
	content := slices.Concat(parts...)
	return append(binary.AppendUvarint([]byte{field<<3 | 2}, uint64(len(content))), content...)
}

// Compile compiles StableHLO text.
func (d *Device) Compile(code string, flags []Flag) (*Executable, error) {
	// It builds on this device for one replica and one partition, and leaves the device to each run.
	options := slices.Concat(message(3, number(1, uint64(d.Ordinal)), number(4, 1), number(5, 1)), number(4, 1), slices.Concat(flags...))
	type program struct{ code, format text }
	type fields struct {
		client     handle
		program    *sized[program]
		options    list[byte]
		executable handle
	}
	f, err := call(d.Plugin, clientCompile, fields{client: d.client, program: withSize(program{textOf(code), textOf("mlir")}), options: listOf(options)})
	if err != nil {
		return nil, err
	}
	e := &Executable{device: d, handle: f.executable}
	runtime.AddCleanup(e, func(h handle) { d.destroy(loadedDestroy, h) }, f.executable)

	unloaded, err := ask[handle](d.Plugin, loadedGetExecutable, e.handle)
	if err != nil {
		return nil, err
	}
	defer d.destroy(executableDestroy, unloaded)
	type sizes struct{ _, _, _, _, temporary int }
	s, err := ask[sizes](d.Plugin, executableMemoryStats, unloaded)
	e.WorkingBytes = s.temporary
	return e, err
}

// Start queues a run, and returns its results, of which there is one or more. They are filled as it goes.
func (e *Executable) Start(args []*Buffer, results int) ([]*Buffer, error) {
	defer runtime.KeepAlive(e)
	defer runtime.KeepAlive(args)
	type fields struct {
		executable     handle
		options        *sized[struct{}]
		args           **handle // a list for each device
		devices, count int
		results        **handle
		_              *handle // an event for each device
		device         handle
	}
	out := make([]handle, results)
	in := lists.Map(args, func(b *Buffer) handle { return b.handle })
	_, err := call(e.device.Plugin, loadedExecute, fields{
		executable: e.handle, options: withSize(struct{}{}), devices: 1, device: e.device.handle,
		args: new(unsafe.SliceData(in)), count: len(in), results: new(&out[0]),
	})
	if err != nil {
		return nil, err
	}
	return lists.Map(out, e.device.buffer), nil
}
