package export

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

func init() {
	translateBy(map[string]func(c call) *value{
		"matmul":      matMul,
		"softmax":     func(c call) *value { return c.softmax("Softmax", c.in[0], c.n.DType(), 0) },
		"log_softmax": func(c call) *value { return c.softmax("LogSoftmax", c.in[0], c.n.DType(), math.Inf(-1)) },
		"layer_norm":  layerNorm,
		"attention":   attention,
		"dequantize":  dequantize,
	})
}

func matMul(c call) *value {
	dtype := c.n.DType()
	isTransposed := func(x *value) bool { return x.producer != nil && x.producer.op.Type == "Transpose" }
	if dtype == array.Float64 && slices.ContainsFunc(c.in, isTransposed) { // ONNX Runtime would fuse the two into an operator that it lacks.
		return c.einsum("...ij,...jk->...ik", c.in...)
	}
	if dtype == array.Uint8 {
		dtype = array.Int32
	}
	return c.cast(c.op("MatMul", c.as(0, dtype), c.as(1, dtype)), dtype, c.n.DType())
}

// softmax gives a row of −∞ the value hidden, where the operator gives NaN.
func (c call) softmax(operator string, x *value, dtype array.DType, hidden float64) *value {
	isHidden := c.op("Equal", c.op("ReduceMax", x, c.ints(-1)), c.scalar(dtype, math.Inf(-1)))
	return c.op("Where", isHidden, c.scalar(dtype, hidden), c.op(operator, x))
}

func layerNorm(c call) *value {
	// The operator's statistics are float32 at most.
	if epsilon, centred := c.n.Attrs().(attr.Standardizing).Standard(); centred && c.n.DType() == array.Float32 {
		return c.op("LayerNormalization", c.in...).with(proto.FloatAttribute("epsilon", epsilon))
	}
	return c.decompose()[0]
}

func attention(c call) *value {
	scale, causal := c.n.Attrs().(attr.Scoring).Scores()
	dtype, rank, q := c.n.DType(), c.n.Rank(), c.operand(0)
	perQueryHead := func(i int) *value {
		x, shape := c.as(i, dtype), c.operand(i).Shape()
		if shape[rank-3] == q.Dim(-3) {
			return x
		}
		repeated := c.expand(c.unsqueeze(x, rank-2), slices.Insert(slices.Clone(shape), rank-2, q.Dim(-3)/shape[rank-3])...)
		return c.reshape(repeated, slices.Concat(q.Shape()[:rank-2], shape[rank-2:])...)
	}
	scores := c.op("MatMul", c.as(0, dtype), c.moveAxis(perQueryHead(1), rank, rank-1, rank-2))
	scores = c.op("Mul", scores, c.scalar(dtype, scale))
	if len(c.in) > 3 {
		mask := c.in[3]
		if p := mask.producer; p != nil && p.op.Type == "Expand" { // Add broadcasts.
			mask = p.in[0]
		}
		scores = c.op("Add", scores, c.cast(mask, c.operand(3).DType(), dtype))
	}
	if causal {
		visible := c.op("LessOrEqual", c.counting(c.operand(1).Dim(-2)), c.unsqueeze(c.counting(q.Dim(-2)), 1))
		scores = c.op("Where", visible, scores, c.scalar(dtype, math.Inf(-1)))
	}
	var weights *value
	if len(c.in) > 3 {
		weights = c.softmax("Softmax", scores, dtype, 0)
	} else {
		weights = c.op("Softmax", scores)
	}
	return c.moveAxis(c.op("MatMul", weights, perQueryHead(2)), rank, rank-2, rank-3)
}

// dequantize follows the layouts of kernel.Quantized.
func dequantize(c call) *value {
	size, steps := c.n.Shape().Size(), c.as(0, array.Float32)
	if c.operand(0).DType() == array.Uint8 {
		const half = kernel.NibbleBlock / 2
		pairs, sixteen := c.reshape(steps, size/kernel.NibbleBlock, half), c.scalar(array.Float32, 16)
		high := c.op("Floor", c.op("Div", pairs, sixteen))
		low := c.op("Sub", pairs, c.op("Mul", high, sixteen))
		steps = c.op("Sub", c.concat(1, low, high), c.scalar(array.Float32, 8))
	}
	groups := c.operand(1).Shape().Size()
	scaled := c.op("Mul", c.reshape(steps, groups, size/max(groups, 1)), c.reshape(c.in[1], groups, 1))
	return c.reshape(scaled, c.n.Shape()...)
}
