//go:build unix

package kernel

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Guard values show stray writes. These tests show stray reads too: each operand
// ends where an inaccessible page begins, so that one would crash.

// fence returns a function that gives the last n elements before such a page,
// set to one.
func fence[T array.Number](t *testing.T) func(n int) []T {
	const open = 1 << 16
	pages, err := unix.Mmap(-1, 0, open+os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(pages) })
	if err := unix.Mprotect(pages[open:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	all := unsafe.Slice((*T)(unsafe.Pointer(&pages[0])), open/sizeOf[T]())
	return func(n int) []T {
		fillGo(all[len(all)-n:], nil, nil, 1, 0)
		return all[len(all)-n:]
	}
}

func TestNothingIsReadPastTheEnd(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkFencedProducts[float32](t)
		checkFencedProducts[float64](t)
		checkFencedLoops[float32](t)
		checkFencedLoops[float64](t)
		checkFencedMixedLoops(t)
		checkFencedRows[float32](t)
		checkFencedRows[float64](t)
	})
}

func checkFencedProducts[T array.Float](t *testing.T) {
	w, fences := parallel.NewWorker(), []func(int) []T{fence[T](t), fence[T](t), fence[T](t), fence[T](t)}
	operand := func(i int, l layout, rows, cols int) Matrix[T] {
		m, n := laidOut[T](l, rows, cols)
		m.Data = fences[i](n)
		return m
	}
	for _, m := range []int{1, 2, 7} {
		for _, n := range []int{1, 3, 8, 10, 16, 21, 64, 77, 128} {
			for _, l := range []layout{byRows, byCols} {
				k := 1 + (m+n)%19
				c, a, b, packed := operand(0, byRows, m, n), operand(1, l, m, k), operand(2, l, k, n), fences[3](PackedLen[T](k, n, Exact))
				Gemm(w, c, a, b, true)
				Pack(w, packed, b.Operand(), Exact)
				gemmPacked(w, c, a, packed, true)
				requireSame(t, []T{Sum(c.Data)}, []T{T(m * n * (2*k + 1))}, m, k, n, l)
			}
		}
	}
}

func checkFencedLoops[T array.Float](t *testing.T) {
	outputs, inputs := fence[T](t), fence[T](t)
	for n := 1; n <= 17; n++ {
		dst, x := outputs(n), inputs(n)
		for _, loops := range []map[string]anyLoop[T]{exactLoops[T](), approximateLoops[T]()} {
			for _, loop := range loops {
				loop(dst, x, x, x)
			}
		}
		requireSame(t, []T{Sum(x), Dot(x, x), MaxOf(x), MaxAbs(x)}, []T{T(n), T(n), 1, 1})
	}
}

func checkFencedMixedLoops(t *testing.T) {
	outputs, inputs, conditions := fence[uint8](t), fence[uint8](t), fence[uint8](t)
	for _, l := range mixedLoops() {
		for n := 1; n <= 65; n++ {
			x := inputs(n * l.inputSize)
			l.run(outputs(n*l.resultSize), x, x, conditions(n))
		}
	}
}

func checkFencedRows[T array.Float](t *testing.T) {
	outputs, inputs := fence[T](t), fence[T](t)
	for n := 1; n <= 17; n++ {
		dst, x := RowsOf(outputs(n), n), RowsOf(inputs(n), n)
		MulAddRows(dst, x, x, 1, n)
		FilterRows(dst, x, x, x.Data, []Tap{{}}, 1, Upcoming{n, 4}, 1, n)
		SoftmaxRows(dst, x, 1, n)
		Norm[T]{x.Data, 1, true}.Apply(dst.Data, x.Data, x.Data)
		Transpose(outputs(8*n), inputs(8*n), 8, n, 8, n)
	}
}

func TestNothingIsReadPastANarrowOperand(t *testing.T) {
	eachWords(t, func(t *testing.T, levels float32) {
		checkTypesAndLayouts(t, fence[uint8](t), fence[uint8](t), levels)
		checkNibbleGroups(t, fence[uint8](t), levels)
		checkWidening(t, fence[uint8](t), []shape{{1, 3, 128}, {2, 7, 256}})
	})
}
