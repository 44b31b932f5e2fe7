// Package raw gives executors and kernels memory by its address.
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

// CacheLine is the size of one on common CPUs, and of the widest vector.
const CacheLine = 64

const (
	hugePage = 2 << 20
	large    = 256 << 10 // Go starts a block of so many bytes at a page.
)

// Aligned returns n new bytes that start at a cache line. They lie on huge pages
// if they fill half of one, which spares products most misses of the TLB.
func Aligned(n int) []byte {
	if !hasHugePages || n < hugePage/2 {
		return alignedTo(n, CacheLine)
	}
	// What lies outside these pages is never touched, and so takes no memory.
	pages := (n + hugePage/2) / hugePage * hugePage
	block := alignedTo(max(n, pages), hugePage)
	adviseHuge(block[:pages])
	return block[:n]
}

// PreferHuge asks that a large new array, which has not been written yet, lie on huge
// pages. Arrays that are made one after another share them.
func PreferHuge(a *array.Array) {
	if block := a.Bytes(); len(block) >= large {
		adviseHuge(block)
	}
}

func alignedTo(n, unit int) []byte {
	block := make([]byte, n+unit)
	return block[-uintptr(unsafe.Pointer(&block[0]))%uintptr(unit):][:n]
}

// As returns the memory of a slice as elements of another type. Neither may hold pointers.
func As[To, From any](x []From) []To {
	var to To
	var from From
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(x))), uintptr(len(x))*unsafe.Sizeof(from)/unsafe.Sizeof(to))
}
