package array_test

import (
	"math"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

func TestStorageTypesRoundToTheNearestEven(t *testing.T) {
	inf := math.Inf(1)
	for dtype, cases := range map[array.DType][][2]float64{
		array.BFloat16: {{1 + 0x1p-8, 1}, {1 + 0x3p-8, 1 + 0x1p-6}, {-0x1p100, -0x1p100}, {math.MaxFloat32, inf}},
		array.Float16:  {{1 + 0x1p-11, 1}, {1 + 0x3p-11, 1 + 0x1p-9}, {65519, 65504}, {-65520, -inf}, {0x1p-25, 0}, {0x3p-25, 0x1p-23}},
	} {
		for _, c := range cases {
			if got := array.Scalar(c[0]).As(dtype).Float(0); got != c[1] {
				t.Errorf("%v as %v is %v, want %v", c[0], dtype, got, c[1])
			}
		}
		if got := array.Scalar(math.NaN()).As(dtype).Float(0); !math.IsNaN(got) {
			t.Errorf("NaN as %v is %v", dtype, got)
		}
	}
}

func TestStorageTypesPrintAndTakeLessMemory(t *testing.T) {
	for dtype, want := range map[array.DType]struct {
		text  string
		bytes int
	}{
		array.BFloat16: {"bfloat16[2] [1.5 -3]", 4},
		array.Float16:  {"float16[2] [1.5 -3]", 4},
		array.Int8:     {"int8[2] [1 -3]", 2},
	} {
		if a := array.Vector[float32](1.5, -3).As(dtype); a.String() != want.text || len(a.Bytes()) != want.bytes {
			t.Errorf("got %v in %d bytes, want %v", a, len(a.Bytes()), want)
		}
		if text := array.Zeros(dtype, 5, 5).String(); !strings.HasSuffix(text, "0 …]") {
			t.Errorf("a long array is %s", text)
		}
		if text := array.Zeros(dtype, 0).String(); !strings.HasSuffix(text, " []") {
			t.Errorf("an empty array is %s", text)
		}
	}
}

func TestAsKeepsWhatFits(t *testing.T) {
	want := array.Vector[int64](math.MaxInt32, -5)
	if got := want.As(array.Int32).As(array.Float64).As(array.Int64); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
