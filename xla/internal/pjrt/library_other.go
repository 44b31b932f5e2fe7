//go:build !(linux && (amd64 || arm64)) || static

package pjrt

import (
	"errors"
	"fmt"
	"unsafe"
)

// Unsupported is the reason why this binary can load no library, or nil.
var Unsupported = fmt.Errorf("%w: a device needs 64-bit Linux, and a binary that is built without the tag static", errors.ErrUnsupported)

// Library is never loaded on this system.
type Library uintptr

// OpenLibrary returns Unsupported.
func OpenLibrary(string) (Library, error) { return 0, Unsupported }

// Bind returns Unsupported.
func (Library) Bind(any, string) error { return Unsupported }

func invoke(uintptr, unsafe.Pointer) uintptr { panic(Unsupported) }
