package array_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

func Example() {
	a := array.Must(array.FromSlice([]float32{1, 2, 3, 4, 5, 6}, 3, 2))
	last := array.Must(a.Rows(2, 3))
	array.Data[float32](last)[0] = 50
	fmt.Println(a)
	// Output:
	// float32[3 2]
	// [[ 1  2]
	//  [ 3  4]
	//  [50  6]]
}

func errorOf(_ *array.Array, err error) error { return err }

func TestBadArgumentsAreErrors(t *testing.T) {
	a := array.Zeros(array.Int32, 2, 3)
	for _, c := range []struct {
		err  error
		want string
	}{
		{errorOf(array.New(array.Invalid)), "not an element type"},
		{errorOf(array.New(array.DType(99))), "DType(99) is not an element type"},
		{errorOf(array.New(array.Bool, 2, -1)), "negative axis"},
		{errorOf(array.New(array.Bool, math.MaxInt, 2)), "past the limit"},
		{errorOf(array.New(array.Bool, 0, 1<<30, 1<<30, 1<<30)), "past the limit"},
		{errorOf(array.FromSlice([]int64{1, 2}, 3)), "takes 3 elements, got 2"},
		{errorOf(array.FromSlice([]int64{1, 2})), "give -1 for a vector"},
		{errorOf(array.FromSlice([]int64{1}, -1, -1)), "negative axis"},
		{errorOf(a.Reshape(4)), "cannot reshape"},
		{errorOf(a.Reshape(-2, -3)), "negative axis"},
		{errorOf(a.Rows(-1, 1)), "no rows"},
		{errorOf(a.Rows(2, 1)), "no rows"},
		{errorOf(a.Rows(0, 3)), "no rows"},
		{errorOf(array.Scalar(1.0).Rows(0, 0)), "no rows"},
		{a.CopyFrom(array.Zeros(array.Int32, 3, 2)), "cannot copy"},
		{a.CopyFrom(array.Zeros(array.Float32, 2, 3)), "cannot copy"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("got %v, want %q", c.err, c.want)
		}
	}
}

func TestWhatSharesMemory(t *testing.T) {
	words := []string{"a", "b", "c", "d"}
	shared := array.Must(array.FromSlice(words, 2, 2))
	copies := []*array.Array{shared.Clone(), array.Vector(words...)}
	views := []*array.Array{shared, array.Must(shared.Reshape(4)), array.Must(shared.Rows(1, 2))}
	words[3] = "changed"
	for i, a := range slices.Concat(copies, views) {
		if changed := array.Data[string](a)[a.Size()-1] == "changed"; changed != (i >= len(copies)) {
			t.Errorf("array %d is %v", i, a)
		}
	}
	shape := []int{2}
	a := array.Zeros(array.Bool, shape...)
	if shape[0] = 5; a.Shape()[0] != 2 {
		t.Error("the array shares the caller's shape")
	}
}

func TestEveryTypeHoldsNumbers(t *testing.T) {
	for dtype, size := range map[array.DType]int{array.Float32: 4, array.Float64: 8, array.Int32: 4, array.Int64: 8, array.Uint8: 1, array.Bool: 1} {
		a := array.Zeros(dtype, 3)
		a.SetFloat(1, 1)
		if !slices.Equal(a.Float64s(), []float64{0, 1, 0}) || len(a.Bytes()) != 3*size || !a.Clone().Equal(a) || !strings.HasPrefix(a.String(), dtype.String()+"[3] [") {
			t.Errorf("%v: %v in %d bytes", dtype, a, len(a.Bytes()))
		}
		empty := array.Must(a.Rows(3, 3))
		if empty.Size() != 0 || len(empty.Bytes()) != 0 || !empty.Equal(array.Zeros(dtype, 0)) {
			t.Errorf("%v: the empty rows are %v", dtype, empty)
		}
	}
	if text := array.Scalar("x"); text.Bytes() != nil || text.Float64s() != nil {
		t.Error("strings have bytes or numbers")
	}
}

func TestEqualComparesBits(t *testing.T) {
	nan, zero := array.Scalar(math.NaN()), array.Scalar(0.0)
	if !nan.Equal(nan.Clone()) {
		t.Error("a NaN differs from its copy")
	}
	for _, other := range []*array.Array{array.Scalar(math.Copysign(0, -1)), array.Scalar[int64](0), array.Vector(0.0), nil} {
		if zero.Equal(other) {
			t.Errorf("%v equals %v", zero, other)
		}
	}
	if array.Scalar("a").Equal(array.Scalar("b")) {
		t.Error("different strings are equal")
	}
}

func TestDataOfAnotherTypePanics(t *testing.T) {
	defer func() {
		if r := fmt.Sprint(recover()); !strings.Contains(r, "Data[int32] of an array of float32") {
			t.Error(r)
		}
	}()
	array.Data[int32](array.Scalar[float32](1))
}

func TestStringIsBounded(t *testing.T) {
	for _, a := range []*array.Array{array.Zeros(array.Float32, 1000), array.Scalar(strings.Repeat("x", 1000))} {
		if len(a.String()) > 100 {
			t.Error(a)
		}
	}
}

func TestShapes(t *testing.T) {
	s := array.Shape{2, 3, 4}
	if s.Size() != 24 || !slices.Equal(s.Strides(), []int{12, 4, 1}) || !slices.Equal(s.Position(17), []int{1, 1, 1}) || (array.Shape{}).Size() != 1 {
		t.Error(s.Size(), s.Strides(), s.Position(17))
	}
}

func TestBroadcast(t *testing.T) {
	for _, c := range [][3]array.Shape{
		{{}, {}, {}},
		{{2, 3}, {}, {2, 3}},
		{{2, 1, 4}, {3, 1}, {2, 3, 4}},
		{{1}, {0}, {0}},
		{{2, 3}, {2}, nil},
		{{0}, {2}, nil},
	} {
		for _, pair := range [][2]array.Shape{{c[0], c[1]}, {c[1], c[0]}} {
			a, b := slices.Clone(pair[0]), slices.Clone(pair[1])
			got, err := array.Broadcast(a, b)
			if (err != nil) != (c[2] == nil) || !got.Equal(c[2]) || !a.Equal(pair[0]) || !b.Equal(pair[1]) {
				t.Errorf("%v with %v: got %v, %v, and the arguments are now %v, %v", pair[0], pair[1], got, err, a, b)
			}
		}
	}
}

func TestOneAxisTakesTheLengthThatIsLeft(t *testing.T) {
	a := array.Must(array.FromSlice(make([]float32, 6), -1, 2))
	if b := array.Must(a.Reshape(1, -1)); !a.Shape().Equal(array.Shape{3, 2}) || !b.Shape().Equal(array.Shape{1, 6}) {
		t.Errorf("the shapes are %v and %v", a.Shape(), b.Shape())
	}
	for _, shape := range [][]int{{-1, -1}, {-1, 4}, {-1, 0}, {-2, -3}} {
		if b, err := a.Reshape(shape...); err == nil {
			t.Errorf("%v gave %v", shape, b)
		}
	}
}
