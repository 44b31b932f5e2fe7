package hlo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/internal/mathx"
)

// Precision says how exactly a product of float32 is computed.
type Precision string

// The precisions.
const (
	Exact   Precision = "HIGHEST"
	Fastest Precision = "DEFAULT" // TF32, on a GPU that has it
)

func (p Precision) attribute() string {
	return fmt.Sprintf("precision_config = [#stablehlo<precision %s>, #stablehlo<precision %[1]s>]", p)
}

// MatMul multiplies the matrices in the last two axes, and sums in e. The axes before them are equal.
func (v Value) MatMul(w Value, e Elem, p Precision) Value {
	last := v.Rank() - 1
	dimensions := fmt.Sprintf("dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [%s], rhs_batching_dimensions = [%[1]s], "+
		"lhs_contracting_dimensions = [%d], rhs_contracting_dimensions = [%d]>", list(mathx.Below(last-1)), last, last-1)
	return v.m.op("dot_general", Type{e, v.WithDim(last, w.Dim(-1)).Shape}, attributes(dimensions, p.attribute()), v, w)
}

// Convolution describes one. A layout names the axes in order: "b" is the batch, "f" the features, "i" and
// "o" the kernel's input and output features, and "*" stands for the spatial axes.
type Convolution struct {
	Input, Kernel, Output      string
	Windows                    []Window
	FeatureGroups, BatchGroups int
	Precision                  Precision
}

func (c Convolution) layout(letters string) string {
	return "[" + strings.Replace(list(strings.Split(letters, "")), "*", list(mathx.Below(len(c.Windows))), 1) + "]"
}

// Convolve returns the convolution of v with a kernel, which has the type t.
func (v Value) Convolve(kernel Value, t Type, c Convolution) Value {
	if slices.Contains([]int{v.Shape.Size(), t.Shape.Size()}, 0) {
		return v.m.Full(t, 0)
	}
	return v.m.op("convolution", t, attributes(
		fmt.Sprintf("dimension_numbers = #stablehlo.conv<%sx%s->%s>", c.layout(c.Input), c.layout(c.Kernel), c.layout(c.Output)),
		fmt.Sprintf("feature_group_count = %d : i64, batch_group_count = %d : i64", c.FeatureGroups, c.BatchGroups),
		windows(c.Windows, "rhs_dilation", "lhs_dilation"), c.Precision.attribute()), v, kernel)
}

// Cholesky returns the lower factor of each matrix, or NaN. What lies above its diagonal is undefined.
func (v Value) Cholesky() Value { return v.m.op("cholesky", v.Type, "lower = true", v) }

// SolveTriangular returns the x for which one triangle of v, times x, is b.
func (v Value) SolveTriangular(b Value, upper, unitDiagonal bool) Value {
	return v.m.op("triangular_solve", b.Type, fmt.Sprintf(
		"left_side = true, lower = %t, unit_diagonal = %t, transpose_a = #stablehlo<transpose NO_TRANSPOSE>", !upper, unitDiagonal), v, b)
}

// Fourier returns the discrete Fourier transform along the last axis of the complex numbers re + i·im.
func Fourier(re, im Value) (Value, Value) {
	m, t := re.m, Type{"complex<" + re.Elem + ">", re.Shape}
	z := m.op("fft", t, attributes("fft_type = #stablehlo<fft_type FFT>", integers("fft_length", []int{re.Dim(-1)})), m.op("complex", t, "", re, im))
	return m.op("real", re.Type, "", z), m.op("imag", re.Type, "", z)
}
