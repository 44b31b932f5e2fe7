package kernel

import (
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

func TestTranspose(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		for _, rows := range []int{0, 1, 2, 3, 4, 7, 8, 9, 16, 70} {
			for _, cols := range []int{0, 1, 2, 5, 16, 23, 261} {
				checkTranspose[float32](t, rows, cols)
				checkTranspose[int64](t, rows, cols)
				checkTranspose[uint8](t, rows, cols)
			}
		}
	})
}

func checkTranspose[T array.Number](t *testing.T, rows, cols int) {
	dstStride, srcStride := rows+3, cols+2
	src, dst := make([]T, rows*srcStride), guarded(t, make([]T, cols*dstStride))
	want := slices.Clone(dst)
	for i := range rows {
		for j := range cols {
			value := T(1 + i*cols + j)
			src[i*srcStride+j], want[j*dstStride+i] = value, value
		}
	}
	Transpose(dst, src, rows, cols, dstStride, srcStride)
	requireSame(t, dst, want, rows, cols)
}

func TestTransposeStrings(t *testing.T) {
	got := make([]string, 6)
	Transpose(got, []string{"a", "b", "c", "d", "e", "f"}, 2, 3, 2, 3)
	if want := []string{"a", "d", "b", "e", "c", "f"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTransposeRefusesOperandsThatDoNotFit(t *testing.T) {
	dst, src := make([]float32, 64), make([]float32, 64)
	requirePanic(t, "short dst", func() { Transpose(dst[:63], src, 8, 8, 8, 8) })
	requirePanic(t, "short src", func() { Transpose(dst, src[:63], 8, 8, 8, 8) })
	requirePanic(t, "negative stride", func() { Transpose(dst, src, 8, 8, -1, 8) })
}
