package kernel

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// Select sets dst to a where cond is true, and to b elsewhere.
func Select[T array.Float](dst []T, cond []bool, a, b []T) {
	e := engineFor[T]()
	for f := e.loops[opSelect]; f != nil && len(dst) >= e.lanes; {
		n := min(len(dst), callLen) &^ (e.lanes - 1)
		f(first(dst), first(a[:n]), first(b[:n]), address((*uint8)(unsafe.Pointer(&cond[:n][0]))), n)
		dst, cond, a, b = dst[n:], cond[n:], a[n:], b[n:]
	}
	SelectGo(dst, cond, a, b)
}

// SelectGo is Select in plain Go, for every element type.
func SelectGo[T array.Element](dst []T, cond []bool, a, b []T) {
	for i := range dst {
		side := 0
		if cond[i] {
			side = 1
		}
		dst[i] = [2]T{b[i], a[i]}[side] // an index, unlike a branch, cannot be mispredicted
	}
}
