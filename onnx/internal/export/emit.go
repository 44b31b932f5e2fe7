package export

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// What is added here must not depend on whether two lengths happen to be equal.

func (c call) add(op proto.Operator, outputs int, in []*value) *node {
	n := &node{op: op, in: in, source: c.n}
	for range outputs {
		v := c.newValue()
		v.producer, n.out = n, append(n.out, v)
	}
	c.open.nodes = append(c.open.nodes, n)
	return n
}

// op applies a standard operator with one output. A nil input is left out.
func (c call) op(name string, in ...*value) *value {
	return c.add(proto.Operator{Type: name}, 1, in).out[0]
}

func (t *translator) literal(a *array.Array) *value {
	v := t.newValue()
	v.literal = a
	return v
}

func (t *translator) ints(values ...int) *value {
	return t.literal(array.Vector(mathx.As[int64](values)...))
}

func (t *translator) int(v int) *value { return t.literal(array.Scalar(int64(v))) }

func (t *translator) scalar(dtype array.DType, v float64) *value {
	a := array.Zeros(dtype)
	a.SetFloat(0, v)
	return t.literal(a)
}

// number returns a scalar of the element type of operand 0.
func (c call) number(v float64) *value { return c.scalar(c.operand(0).DType(), v) }

func (c call) operand(i int) *graph.Node { return c.n.Inputs()[i] }

func (c call) cast(x *value, from, to array.DType) *value {
	if from == to {
		return x
	}
	return c.op("Cast", x).with(proto.IntAttribute("to", int(proto.TypeOf(to))))
}

// as returns operand i in an element type that holds all its values.
func (c call) as(i int, dtype array.DType) *value {
	return c.cast(c.in[i], c.operand(i).DType(), dtype)
}

func (c call) reshape(x *value, shape ...int) *value {
	if p := x.producer; p != nil && p.op.Type == "Reshape" {
		x = p.in[0]
	}
	y := c.op("Reshape", x, c.ints(shape...))
	if slices.Contains(shape, 0) {
		y.with(proto.IntAttribute("allowzero", 1))
	}
	return y
}

// transpose merges with a transpose before it, so that images stay channels-first between convolutions.
func (c call) transpose(x *value, order ...int) *value {
	if p := x.producer; p != nil && p.op.Type == "Transpose" {
		x, order = p.in[0], slices.Clone(order)
		for i, axis := range order {
			order[i] = p.order[axis]
		}
	}
	if slices.IsSorted(order) {
		return x
	}
	y := c.op("Transpose", x).with(proto.IntsAttribute("perm", order))
	y.producer.order = order
	return y
}

// moveAxis moves one axis of an array of some rank.
func (c call) moveAxis(x *value, rank, from, to int) *value {
	return c.transpose(x, slices.Insert(slices.Delete(mathx.Below(rank), from, from+1), to, from)...)
}

func (c call) expand(x *value, shape ...int) *value { return c.op("Expand", x, c.ints(shape...)) }

func (c call) unsqueeze(x *value, axis int) *value { return c.op("Unsqueeze", x, c.ints(axis)) }

// counting returns the int64 vector 0, 1, … count-1.
func (c call) counting(count int) *value { return c.op("Range", c.int(0), c.int(count), c.int(1)) }

func (c call) flip(x *value, axis int) *value {
	return c.op("Slice", x, c.ints(-1), c.ints(math.MinInt), c.ints(axis), c.ints(-1))
}

func (c call) concat(axis int, parts ...*value) *value {
	return c.op("Concat", parts...).with(proto.IntAttribute("axis", axis))
}

func (c call) einsum(equation string, in ...*value) *value {
	return c.op("Einsum", in...).with(proto.TextAttribute("equation", equation))
}

func (c call) gather(x *value, axis int, indices *value) *value {
	return c.op("Gather", x, indices).with(proto.IntAttribute("axis", axis))
}
