package strided_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// layout places an array inside a buffer of some extent.
type layout struct {
	offset, extent int
	strides        []int
}

// randomLayout orders the axes at random and leaves gaps. A source may also repeat or reverse axes.
func randomLayout(rng *rand.Rand, shape array.Shape, source bool) layout {
	l := layout{offset: 3, strides: make([]int, len(shape))}
	step := 1 + rng.IntN(4)/3
	for _, axis := range rng.Perm(len(shape)) {
		l.strides[axis] = step
		switch twist := rng.IntN(6); {
		case source && twist == 0:
			l.strides[axis] = 0
		case source && twist == 1:
			l.strides[axis], l.offset = -step, l.offset+max(shape[axis]-1, 0)*step
		}
		step = step*max(shape[axis], 1) + rng.IntN(3)/2
	}
	l.extent = step + 6
	return l
}

func (l layout) at(shape array.Shape, i int) int {
	at := l.offset
	for axis, length := range slices.Backward(shape) {
		at, i = at+i%length*l.strides[axis], i/length
	}
	return at
}

type planner = func(array.DType, array.Shape, []int, []int) *strided.Plan

// compare runs plans against a loop over elements, on whole buffers, so that it also sees stray writes.
func compare[T array.Element](t *testing.T, plan planner, element func(i int) T, move func(dst, src T) T) {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, uint64(array.DTypeOf[T]())))
	shapes := slices.Repeat([]array.Shape{{}, {0, 3}, {7}, {1, 5, 1}, {9, 17}, {3, 4, 5}, {2, 3, 2, 3}}, 12)
	for _, shape := range append(shapes, array.Shape{40_001}, array.Shape{131, 263}, array.Shape{3, 129, 130}) {
		to, from := randomLayout(rng, shape, false), randomLayout(rng, shape, true)
		dst, src := make([]T, to.extent), make([]T, from.extent)
		for i := range dst {
			dst[i] = element(3 * i)
		}
		for i := range src {
			src[i] = element(i + 1)
		}
		want := slices.Clone(dst)
		for i := range shape.Size() {
			at := to.at(shape, i)
			want[at] = move(want[at], src[from.at(shape, i)])
		}
		plan(array.DTypeOf[T](), shape, to.strides, from.strides).
			Run(parallel.NewWorker(), unsafe.Pointer(&dst[0]), to.offset, unsafe.Pointer(&src[0]), from.offset)
		if !slices.Equal(dst, want) {
			t.Fatalf("%v%v from %+v to %+v", array.DTypeOf[T](), shape, from, to)
		}
	}
}

func overwrite[T array.Element](_, src T) T { return src }

func compareNumbers[T array.Number](t *testing.T) {
	element := func(i int) T { return T(i) }
	compare(t, strided.Copy, element, overwrite[T])
	compare(t, strided.Add, element, func(dst, src T) T { return dst + src })
}

func TestPlansAgainstAPlainLoop(t *testing.T) {
	compareNumbers[float32](t)
	compareNumbers[float64](t)
	compareNumbers[int32](t)
	compareNumbers[int64](t)
	compareNumbers[uint8](t)
	compare(t, strided.Copy, func(i int) bool { return i%5 < 2 }, overwrite[bool])
	compare(t, strided.Copy, strconv.Itoa, overwrite[string])
}

// Integers move as floats, so those whose bits spell a signalling NaN must come through unchanged.
func TestCopyKeepsEveryBit(t *testing.T) {
	compare(t, strided.Copy, func(i int) int32 { return 0x7f800001 + int32(i) }, overwrite[int32])
}

func TestContiguous(t *testing.T) {
	for _, c := range []struct {
		shape   array.Shape
		strides []int
		want    bool
	}{
		{nil, nil, true},
		{array.Shape{2, 1, 3}, []int{3, 99, 1}, true},
		{array.Shape{0, 3}, []int{7, 7}, true},
		{array.Shape{2, 3}, []int{4, 1}, false},
		{array.Shape{2, 3}, []int{1, 2}, false},
		{array.Shape{2, 3}, []int{0, 1}, false},
	} {
		if got := strided.Contiguous(c.shape, c.strides); got != c.want {
			t.Errorf("%v with strides %v: got %v", c.shape, c.strides, got)
		}
	}
}

func TestBroadcast(t *testing.T) {
	if got := strided.Broadcast(array.Shape{2, 1, 3}, []int{9, 3, 1}, 4); !slices.Equal(got, []int{0, 9, 0, 1}) {
		t.Error(got)
	}
}
