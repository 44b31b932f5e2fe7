package translate

import (
	"slices"

	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/quantized"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

func productRules() map[string]rule {
	return map[string]rule{
		"matmul": one(func(a application) hlo.Value {
			x, y, precision := a.factors()
			return x.MatMul(y, typeOf(a.n).Elem, precision)
		}),
		"dequantize": binary(dequantize),
		"quantized_matmul": one(func(a application) hlo.Value {
			weight := dequantize(a.in[1], a.in[2])
			if a.n.Attrs().(quantized.Product).Transposed {
				weight = weight.T()
			}
			return a.in[0].MatMul(weight, hlo.F32, a.precision)
		}),
	}
}

// factors returns the first two operands in the type that they are multiplied in.
func (a application) factors() (x, y hlo.Value, _ hlo.Precision) {
	x, y, e := a.in[0], a.in[1], typeOf(a.n).Elem
	if a.isNarrow() {
		return x.Convert(hlo.BF16), y.Convert(hlo.BF16), hlo.Fastest // TF32 holds every bfloat16
	}
	return x.Convert(e), y.Convert(e), a.precision
}

// dequantize reads the layouts that package quantized writes.
func dequantize(data, scales hlo.Value) hlo.Value {
	rows, steps := data.Shape[:data.Rank()-1], data.Convert(hlo.F32)
	if data.Elem == hlo.U8 {
		blocks := data.Reshape(rows.Size(), 2*data.Dim(-1)/kernel.NibbleBlock, kernel.NibbleBlock/2)
		nibbles := hlo.Concat(2, blocks.And(data.Like(0xF)), blocks.Map("shift_right_logical", data.Like(4)))
		steps = nibbles.Convert(hlo.F32).Shift(-8).Reshape(append(slices.Clone(rows), 2*data.Dim(-1))...)
	}
	groups := scales.Shape.Size()
	return steps.Reshape(groups, steps.Shape.Size()/max(groups, 1)).Mul(scales.Reshape(groups, 1)).Reshape(steps.Shape...)
}
