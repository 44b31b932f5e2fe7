package nn

import (
	"cmp"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/quantized"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// QuantizeOptions are the settings of [Quantize].
type QuantizeOptions struct {
	_ sealed.Growable

	// Bits is 8, the default, for one scale per row, or 4, for one per group.
	Bits int
	// Group is how many 4-bit weights share a scale: a multiple of 32, by default
	// 64. A matrix takes the largest such group up to it that divides its rows, and
	// if there is none, 8 bits.
	Group int
	// ExactActivations keeps products with the weights from rounding their other
	// operand to integers, which they do where that is faster.
	ExactActivations bool
	// Skip names the matrices to leave as they are. It may be nil.
	Skip func(v Var) bool
}

// Shorter rows gain too little for the error that they would get.
const minQuantizedRow = 32

// Quantize replaces the matrices among the parameters of a model, or of a part
// of one, with frozen ones that hold small integers and scales. Layers read them
// as float32, whether built in or your own, and gradients pass through them to
// other variables. Matrices whose rows are shorter than 32 stay as they are.
//
// A matrix's scales are listed under its name plus "_scale". To load a saved
// model, build it and quantize it with the same options first.
func Quantize(model any, options QuantizeOptions) error {
	options.Bits, options.Group = cmp.Or(options.Bits, 8), cmp.Or(options.Group, 64)
	if options.Bits != 8 && options.Bits != 4 || options.Group < 0 || options.Group%kernel.NibbleBlock != 0 {
		return here.Errorf("cannot quantize to %d bits in groups of %d: want 8 or 4 bits, and a multiple of %d", options.Bits, options.Group, kernel.NibbleBlock)
	}
	decode := func(stored, scales *graph.Node) *graph.Node {
		return graph.Apply(quantized.DecodeOp, quantized.Decoding{RoundActivations: !options.ExactActivations}, stored, scales)
	}
	return replace(model, func(at place, v *graph.Variable) (*graph.Variable, error) {
		t := readType(v)
		if at.kind != Parameter || v.Scales() != nil || !attr.IsReal(t.DType) || len(t.Shape) != 2 || t.Shape[1] < minQuantizedRow ||
			options.Skip != nil && options.Skip(Var{Name: at.path, Variable: v}) {
			return v, nil
		}
		if t.DType != array.Float32 {
			return nil, errors.Errorf("it is %v: Convert the model to float32 first", t.DType)
		}
		matrix, err := readValue(v, array.Float32)
		if err != nil {
			return nil, err
		}
		data, scales, err := options.quantize(matrix)
		return graph.NewEncodedVariable(data, scales, decode), err
	})
}

func (o QuantizeOptions) quantize(matrix *array.Array) (data, scales *array.Array, err error) {
	cols := matrix.Shape()[1]
	for group := min(o.Group, cols/kernel.NibbleBlock*kernel.NibbleBlock); o.Bits == 4 && group > 0; group -= kernel.NibbleBlock {
		if cols%group == 0 {
			return quantized.Int4(matrix, group)
		}
	}
	return quantized.Int8(matrix)
}
