// Package strided moves elements between memory layouts. Its callers vouch
// that every address that the strides reach is inside an array.
package strided

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// Axis is a length, and the strides of a destination and a source along it, in elements.
type Axis struct{ Length, Dst, Src int }

// Tile moves a rectangle of elements from src to dst.
type Tile func(dst, src unsafe.Pointer, rows, cols Axis)

// CopyTile returns the Tile that overwrites dst.
func CopyTile(dtype array.DType) Tile {
	switch dtype {
	case array.Float32, array.Int32:
		return copyNumbers[float32] // moves keep every bit, so only the size matters
	case array.Float64, array.Int64:
		return copyNumbers[float64]
	case array.String:
		return copyElements[string]
	case array.BFloat16, array.Float16:
		return copyElements[uint16]
	default:
		return copyBytes
	}
}

// addTile returns the Tile that adds to dst, for a dtype with arithmetic.
func addTile(dtype array.DType) Tile {
	switch dtype {
	case array.Float32:
		return addNumbers[float32]
	case array.Float64:
		return addNumbers[float64]
	case array.Int32:
		return addNumbers[int32]
	case array.Int64:
		return addNumbers[int64]
	default:
		return addNumbers[uint8]
	}
}

func at[T array.Element | uint16](base unsafe.Pointer, i int) *T {
	var element T
	return (*T)(unsafe.Add(base, i*int(unsafe.Sizeof(element))))
}

func copyNumbers[T array.Number](dst, src unsafe.Pointer, rows, cols Axis) {
	switch {
	case cols.Dst == 1 && cols.Src == 0:
		for r := range rows.Length {
			kernel.Fill(unsafe.Slice(at[T](dst, r*rows.Dst), cols.Length), *at[T](src, r*rows.Src))
		}
	case cols.Dst == 1 && cols.Src > 1 && rows.Src == 1 && rows.Dst > 0:
		to := unsafe.Slice((*T)(dst), (rows.Length-1)*rows.Dst+cols.Length)
		from := unsafe.Slice((*T)(src), (cols.Length-1)*cols.Src+rows.Length)
		kernel.Transpose(to, from, cols.Length, rows.Length, rows.Dst, cols.Src)
	default:
		copyElements[T](dst, src, rows, cols)
	}
}

// copyBytes fills rows by doubling, since no kernel has vectors of bytes, and masks are often broadcast.
func copyBytes(dst, src unsafe.Pointer, rows, cols Axis) {
	if cols.Dst != 1 || cols.Src != 0 {
		copyNumbers[uint8](dst, src, rows, cols)
		return
	}
	for r := range rows.Length {
		row := unsafe.Slice(at[uint8](dst, r*rows.Dst), cols.Length)
		row[0] = *at[uint8](src, r*rows.Src)
		for filled := 1; filled < len(row); filled *= 2 {
			copy(row[filled:], row[:filled])
		}
	}
}

func copyElements[T array.Element | uint16](dst, src unsafe.Pointer, rows, cols Axis) {
	for r := range rows.Length {
		to, from := r*rows.Dst, r*rows.Src
		if cols.Dst == 1 && cols.Src == 1 {
			copy(unsafe.Slice(at[T](dst, to), cols.Length), unsafe.Slice(at[T](src, from), cols.Length))
			continue
		}
		for c := range cols.Length {
			*at[T](dst, to+c*cols.Dst) = *at[T](src, from+c*cols.Src)
		}
	}
}

func addNumbers[T array.Number](dst, src unsafe.Pointer, rows, cols Axis) {
	for r := range rows.Length {
		to, from := r*rows.Dst, r*rows.Src
		if cols.Dst == 1 && cols.Src == 1 {
			row := unsafe.Slice(at[T](dst, to), cols.Length)
			kernel.Add(row, row, unsafe.Slice(at[T](src, from), cols.Length))
			continue
		}
		for c := range cols.Length {
			*at[T](dst, to+c*cols.Dst) += *at[T](src, from+c*cols.Src)
		}
	}
}
