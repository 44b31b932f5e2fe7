package gorgonia_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gorgonia.org/tensor"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/interop/gorgonia"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func counting(shape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(tensor.Range(tensor.Float64, 0, tensor.Shape(shape).TotalSize())))
}

func TestViewsKeepTheirOwnValues(t *testing.T) {
	transposed := counting(2, 3)
	if err := transposed.T(); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		t    tensor.Tensor
		want string
	}{
		"transposed":   {transposed, "float64[3 2] [0 3 1 4 2 5]"},
		"columns":      {must(counting(3, 4).Slice(nil, tensor.S(1, 3))), "float64[3 2] [1 2 5 6 9 10]"},
		"one column":   {must(counting(3, 4).Slice(nil, tensor.S(2))), "float64[3] [2 6 10]"},
		"rows":         {must(counting(3, 2).Slice(tensor.S(1, 3))), "float64[2 2] [2 3 4 5]"},
		"steps":        {must(counting(6).Slice(tensor.S(0, 6, 2))), "float64[3] [0 2 4]"},
		"one element":  {must(counting(3, 4).Slice(tensor.S(1), tensor.S(2))), "float64[] [6]"},
		"column shape": {counting(3, 1), "float64[3 1] [0 1 2]"},
		"column-major": {tensor.New(tensor.WithShape(2, 3), tensor.AsFortran([]float32{0, 1, 2, 3, 4, 5})), "float32[2 3] [0 1 2 3 4 5]"},
		"scalar":       {tensor.New(tensor.FromScalar(float32(7))), "float32[] [7]"},
		"int":          {tensor.New(tensor.WithBacking([]int{4, -5})), "int64[2] [4 -5]"},
		"strings":      {must(tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]string{"a", "b", "c", "d"})).Slice(nil, tensor.S(1))), `string[2] ["b" "d"]`},
	} {
		if got, err := gorgonia.FromTensor(c.t); err != nil || got.String() != c.want {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestRoundTripSharesMemory(t *testing.T) {
	for _, a := range []*array.Array{
		array.Vector[float32](1, 2), array.Must(array.FromSlice([]float64{1, 2, 3, 4, 5, 6}, 3, 1, 2)), array.Vector[int32](1, 2),
		array.Vector[int64](1, 2), array.Vector[uint8](1, 2), array.Vector(true, false),
	} {
		back := must(gorgonia.FromTensor(must(gorgonia.ToTensor(a))))
		if !back.Equal(a) || &back.Bytes()[0] != &a.Bytes()[0] {
			t.Errorf("%v came back as %v, or as a copy", a, back)
		}
	}
	for _, a := range []*array.Array{array.Scalar(2.5), array.Scalar("x"), array.Vector(2.5)} {
		if back := must(gorgonia.FromTensor(must(gorgonia.ToTensor(a)))); !back.Equal(a) {
			t.Errorf("%v came back as %v", a, back)
		}
	}
}

func TestStringsOutliveTheirArray(t *testing.T) {
	words := func() (all []string) {
		for i := range 100 {
			all = append(all, fmt.Sprint("word ", i))
		}
		return all
	}
	dense := must(gorgonia.ToTensor(array.Vector(words()...)))
	for range 3 {
		runtime.GC()
		_ = strings.Join(words(), "overwrites what was freed")
	}
	if got := array.Data[string](must(gorgonia.FromTensor(dense))); !slices.Equal(got, words()) {
		t.Errorf("got %q", got)
	}
}

func TestRefusedTensors(t *testing.T) {
	for want, bad := range map[string]tensor.Tensor{
		"not nil":    nil,
		"complex128": tensor.New(tensor.WithBacking([]complex128{1, 2})),
		"masked":     tensor.New(tensor.WithBacking([]float64{1, 2}, []bool{true, false})),
	} {
		if _, err := gorgonia.FromTensors(map[string]tensor.Tensor{"x": bad}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	if _, err := gorgonia.ToTensor(array.Zeros(array.BFloat16, 2)); err == nil {
		t.Error("bfloat16 became a tensor")
	}
	if _, err := gorgonia.ToTensor(array.Zeros(array.Float32, 0, 2)); err == nil {
		t.Error("an empty array became a tensor")
	}
}

// Small integers make every sum exact, whatever its order.
func TestBLASAgreesWithGonum(t *testing.T) {
	const m, n, k, stride = 9, 20, 7, 23
	rng := rand.New(rand.NewPCG(1, 1))
	random := func() (singles []float32, doubles []float64) {
		for range stride * stride {
			v := rng.IntN(9) - 4
			singles, doubles = append(singles, float32(v)), append(doubles, float64(v))
		}
		return singles, doubles
	}
	for i := range 24 {
		transposes := []blas.Transpose{blas.NoTrans, blas.Trans}
		tA, tB, alpha, beta := transposes[i%2], transposes[i/2%2], float64(1+i/4%2), float64(i/8)
		a32, a64 := random()
		b32, b64 := random()
		got32, got64 := random()
		want32, want64 := slices.Clone(got32), slices.Clone(got64)
		gorgonia.BLAS().Sgemm(tA, tB, m, n, k, float32(alpha), a32, stride, b32, stride, float32(beta), got32, stride)
		gonum.Implementation{}.Sgemm(tA, tB, m, n, k, float32(alpha), a32, stride, b32, stride, float32(beta), want32, stride)
		gorgonia.BLAS().Dgemm(tA, tB, m, n, k, alpha, a64, stride, b64, stride, beta, got64, stride)
		gonum.Implementation{}.Dgemm(tA, tB, m, n, k, alpha, a64, stride, b64, stride, beta, want64, stride)
		if !slices.Equal(got32, want32) || !slices.Equal(got64, want64) {
			t.Errorf("%c%c with alpha %v and beta %v differs", tA, tB, alpha, beta)
		}
	}
}
