package export

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

func init() {
	translateBy(map[string]func(c call) *value{
		"reshape":     func(c call) *value { return c.reshape(c.in[0], c.n.Shape()...) },
		"broadcast":   func(c call) *value { return c.expand(c.in[0], c.n.Shape()...) },
		"transpose":   func(c call) *value { return c.transpose(c.in[0], c.n.Attrs().(attr.Transpose).Order.Values()...) },
		"concat":      concat,
		"range":       arange,
		"slice":       slice,
		"slice_set":   update("none"),
		"slice_add":   update("add"),
		"gather":      gather,
		"scatter_set": scatter("none"),
		"scatter_add": scatter("add"),
		"scatter_max": scatter("max"),
		"scatter_min": scatter("min"),
		"lookup":      lookup,
	})
}

func concat(c call) *value {
	joined := c.n.Attrs().(attr.Concat)
	if joined.NewAxis {
		c.in = lists.Map(c.in, func(part *value) *value { return c.unsqueeze(part, joined.Axis) })
	}
	return c.concat(joined.Axis, c.in...)
}

// arange computes in the widest type, as the op does: ONNX's Range adds step upon step.
func arange(c call) *value {
	wide := array.Int64
	if c.n.DType().IsFloat() {
		wide = array.Float64
	}
	steps := c.op("Mul", c.cast(c.counting(c.n.Dim(0)), array.Int64, wide), c.as(1, wide))
	return c.cast(c.op("Add", steps, c.as(0, wide)), wide, c.n.DType())
}

func slice(c call) *value {
	x, part := c.in[0], c.n.Attrs().(attr.Slice)
	start, constant := attr.ConstantIndex(c.operand(1))
	switch {
	case part.Drop:
		return c.gather(x, part.Axis, c.in[1])
	case !constant:
		return c.gather(x, part.Axis, c.positions(part, c.in[1]))
	}
	end := start + part.Length*part.Step
	if part.Step < 0 { // Counted from the start of the axis, it could be −1, which means the last position.
		end -= c.operand(0).Dim(part.Axis)
	}
	return c.op("Slice", x, c.ints(start), c.ints(end), c.ints(part.Axis), c.ints(part.Step))
}

func (c call) positions(part attr.Slice, start *value) *value {
	return c.op("Add", c.op("Mul", c.counting(part.Length), c.int(part.Step)), start)
}

func update(reduction string) func(c call) *value {
	return func(c call) *value {
		part := c.n.Attrs().(attr.Slice)
		return c.scatter(selection{c.n.Shape(), 0, part.Axis, part.Length}, c.positions(part, c.in[2]), c.in[1], reduction)
	}
}

// A selection picks count positions of one axis of a whole, with a list of them for each position of its first batch axes.
type selection struct {
	whole              array.Shape
	batch, axis, count int
}

func (c call) selection() selection {
	batch, axis, _ := c.n.Attrs().(attr.Indexed).Along()
	return selection{c.operand(0).Shape(), batch, axis, c.operand(1).Shape()[batch:].Size()}
}

// withAxis returns the shape of the whole with another length for the axis.
func (s selection) withAxis(length int) array.Shape {
	return slices.Concat(s.whole[:s.axis], []int{length}, s.whole[s.axis+1:])
}

// perElement gives each selected element an index of its own.
func (c call) perElement(s selection, indices *value) *value {
	shape := slices.Repeat([]int{1}, len(s.whole))
	copy(shape, s.whole[:s.batch])
	shape[s.axis] = s.count
	return c.expand(c.reshape(indices, shape...), s.withAxis(s.count)...)
}

func gather(c call) *value {
	s := c.selection()
	if s.batch == 0 {
		return c.gather(c.in[0], s.axis, c.in[1])
	}
	picked := c.op("GatherElements", c.in[0], c.perElement(s, c.in[1])).with(proto.IntAttribute("axis", s.axis))
	return c.reshape(picked, c.n.Shape()...)
}

func scatter(reduction string) func(c call) *value {
	return func(c call) *value { return c.scatter(c.selection(), c.in[1], c.in[2], reduction) }
}

func (c call) scatter(s selection, indices, updates *value, reduction string) *value {
	return c.op("ScatterElements", c.in[0], c.perElement(s, indices), c.reshape(updates, s.withAxis(s.count)...)).
		with(proto.IntAttribute("axis", s.axis), proto.TextAttribute("reduction", reduction))
}

func lookup(c call) *value {
	tokens, unknown := c.n.Attrs().(attr.Lookup).Table()
	if len(tokens) == 0 {
		return c.expand(c.int(unknown), c.n.Shape()...)
	}
	return c.add(proto.Operator{Domain: mlDomain, Type: "LabelEncoder"}, 1, c.in).out[0].with(
		proto.TextsAttribute("keys_strings", tokens), proto.IntsAttribute("values_int64s", mathx.Below(len(tokens))),
		proto.IntAttribute("default_int64", unknown))
}
