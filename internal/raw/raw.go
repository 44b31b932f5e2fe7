// Package raw gives executors the addresses of arrays.
package raw

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// Base returns the address of the first element of a.
func Base(a *array.Array) unsafe.Pointer {
	if a.DType() == array.String {
		return unsafe.Pointer(unsafe.SliceData(array.Data[string](a)))
	}
	return unsafe.Pointer(unsafe.SliceData(a.Bytes()))
}
