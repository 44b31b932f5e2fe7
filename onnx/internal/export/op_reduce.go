package export

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

func init() {
	translateBy(map[string]func(c call) *value{
		"sum":      reduce("ReduceSum"),
		"prod":     reduce("ReduceProd"),
		"max":      reduce("ReduceMax"),
		"min":      reduce("ReduceMin"),
		"argmax":   position("ArgMax"),
		"argmin":   position("ArgMin"),
		"cumsum":   onNumbers(cumSum),
		"arg_sort": onNumbers(argSort),
		"length":   length,
		"fft":      fft,

		"search_sorted": onNumbers(searchSorted),
	})
}

func flag(name string, set bool) *proto.Message {
	if set {
		return proto.IntAttribute(name, 1)
	}
	return proto.IntAttribute(name, 0)
}

// reduce removes the axes [from, to).
func (c call) reduce(operator string, x *value, from, to int) *value {
	if from == to {
		return x
	}
	return c.op(operator, x, c.ints(mathx.Below(to)[from:]...)).with(flag("keepdims", false))
}

func reduce(operator string) func(c call) *value {
	return onNumbers(func(c call, _ array.DType) *value {
		from, to := c.n.Attrs().(attr.Spanned).Span()
		return c.reduce(operator, c.in[0], from, to)
	})
}

func position(operator string) func(c call) *value {
	return onNumbers(func(c call, _ array.DType) *value {
		axis, _ := c.n.Attrs().(attr.Spanned).Span()
		return c.op(operator, c.in[0]).with(proto.IntAttribute("axis", axis), flag("keepdims", false))
	})
}

func cumSum(c call, dtype array.DType) *value {
	axis, fromEnd := c.n.Attrs().(attr.Running).Direction()
	total := dtype
	if dtype.IsFloat() {
		total = array.Float64
	}
	return c.cast(c.op("CumSum", c.cast(c.in[0], dtype, total), c.int(axis)).with(flag("reverse", fromEnd)), total, dtype)
}

func argSort(c call, _ array.DType) *value {
	sorted := c.add(proto.Operator{Type: "TopK"}, 2, []*value{c.in[0], c.ints(c.n.Dim(-1))})
	return sorted.out[1].with(flag("largest", c.n.Attrs().(attr.Ranking).Descending()))
}

// searchSorted counts the elements that come before each value, which takes memory for every pair.
func searchSorted(c call, dtype array.DType) *value {
	rank, comesBefore := c.n.Rank(), "Less"
	sorted, values := c.unsqueeze(c.in[0], rank-1), c.unsqueeze(c.in[1], rank)
	if c.n.Attrs() == nodes.SideRight {
		comesBefore = "LessOrEqual"
	}
	before := c.op(comesBefore, sorted, values)
	if dtype.IsFloat() { // NaN comes last.
		last := c.op("IsNaN", values)
		if c.n.Attrs() == nodes.SideLeft {
			last = c.op("And", last, c.op("Not", c.op("IsNaN", sorted)))
		}
		before = c.op("Or", before, last)
	}
	return c.reduce("ReduceSum", c.cast(before, array.Bool, array.Int64), rank, rank+1)
}

// length ignores the estimate that it is given, and sums the squares in float64.
func length(c call) *value {
	total := c.scalar(array.Float64, 0)
	for i := 1; i < len(c.in); i++ {
		x := c.as(i, array.Float64)
		total = c.op("Add", total, c.reduce("ReduceSum", c.op("Mul", x, x), c.n.Rank(), c.operand(i).Rank()))
	}
	return c.cast(c.op("Sqrt", total), array.Float64, c.n.DType())
}

func fft(c call) *value {
	shape, inverse := c.n.Shape(), c.n.Attrs().(attr.Fourier).IsInverse()
	signals := c.reshape(c.as(0, array.Float64), shape[:len(shape)-2].Size(), c.n.Dim(-2), 2)
	y := c.op("DFT", signals, nil, c.int(1)).with(flag("inverse", inverse))
	if inverse {
		y = c.op("Mul", y, c.scalar(array.Float64, float64(c.n.Dim(-2))))
	}
	return c.reshape(c.cast(y, array.Float64, c.n.DType()), shape...)
}
