//go:build linux && (amd64 || arm64) && !static

package pjrt

import (
	"unsafe"

	"github.com/ebitengine/purego"
	"github.com/pkg/errors"
)

// Unsupported is the reason why this binary can load no library, or nil.
var Unsupported error

// Library is a loaded C library.
type Library uintptr

// OpenLibrary loads a library by path or by name. Whoever asks for it by name afterwards gets this one.
func OpenLibrary(name string) (Library, error) {
	h, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	return Library(h), errors.WithStack(err)
}

// Bind sets the variable of function type that f points to.
func (l Library) Bind(f any, symbol string) error {
	address, err := purego.Dlsym(uintptr(l), symbol)
	if err == nil {
		purego.RegisterFunc(f, address)
	}
	return errors.WithStack(err)
}

// invoke moves the arguments, and all that they point to, to the heap, where nothing moves, and keeps them alive.
func invoke(function uintptr, args unsafe.Pointer) uintptr {
	result, _, _ := purego.SyscallN(function, uintptr(args))
	return result
}
