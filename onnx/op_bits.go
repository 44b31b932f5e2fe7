package onnx

import (
	"fmt"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

func init() {
	register("", table{
		"BitCast":    one("input", "to", bitCast).giving(castTarget).withoutGradient(),
		"BitShift":   one("X Y", "direction", bitShift),
		"BitwiseAnd": bitwise(func(_, both *graph.Node) *graph.Node { return both }),
		"BitwiseNot": unary(func(x *graph.Node) *graph.Node { return nodes.Sub(nodes.Neg(x), nodes.Like(x, 1)) }),
		"BitwiseOr":  bitwise(nodes.Sub),
		"BitwiseXor": bitwise(func(sum, both *graph.Node) *graph.Node { return nodes.Sub(sum, nodes.Scale(both, 2)) }),
	})
}

// floorDiv divides integers and rounds down.
func floorDiv(a, b *graph.Node) *graph.Node { return nodes.Div(nodes.Sub(a, nodes.Mod(a, b)), b) }

// bitwise makes an operator from the sum of its operands, and the bits that are set in both.
func bitwise(f func(sum, both *graph.Node) *graph.Node) *operator {
	return one("A B", "", func(n *Node) *graph.Node {
		a, b := n.Input(0), n.Input(1)
		if !n.expect(a.DType().IsInteger(), "the inputs must be integers") {
			return nil
		}
		sum, two := nodes.Add(a, b), nodes.Like(a, 2)
		both, place := nodes.Like(a, 0), nodes.Like(a, 1)
		for range n.elem(0).Bits() {
			both = nodes.Add(both, nodes.Mul(place, nodes.Mul(nodes.Mod(a, two), nodes.Mod(b, two))))
			a, b, place = floorDiv(a, two), floorDiv(b, two), nodes.Add(place, place)
		}
		return f(sum, both)
	})
}

// bitShift moves all bits out if the count is negative or too large.
func bitShift(n *Node) *graph.Node {
	n.require("direction")
	n.expect(n.Input(0).DType().IsInteger(), "the inputs must be integers")
	shift := floorDiv
	if n.choice("direction", "RIGHT", "LEFT") == "LEFT" {
		shift = nodes.Mul
	}
	x, count := cast(n.Input(0), array.Int64), cast(n.Input(1), array.Int64)
	all, two := nodes.Like(x, 64), nodes.Like(x, 2)
	count = nodes.Where(nodes.Less(count, nodes.Like(x, 0)), all, nodes.Minimum(count, all))
	half := nodes.Div(count, two) // so that both powers fit
	return cast(shift(shift(x, nodes.Pow(two, half)), nodes.Pow(two, nodes.Sub(count, half))), n.Input(0).DType())
}

func bitCast(n *Node) *graph.Node {
	x, from, to := n.Input(0), n.elem(0), castTarget(n, 0)
	isNarrowFloat := func(t proto.DataType) bool { return t.IsWidened() && t.DType().IsFloat() }
	switch integer := map[int]array.DType{32: array.Int32, 64: array.Int64}[to.Bits()]; {
	case !n.expect(from.Bits() == to.Bits() && to.Bits() > 0, "%v and %v must have as many bits", from, to), from == to:
		return x
	case isNarrowFloat(from) || isNarrowFloat(to):
		return n.lack(fmt.Sprintf("from %v to %v", from, to))
	case to.DType().IsFloat():
		return graph.Apply(bitCastOp, to.DType(), cast(x, integer))
	case from.DType().IsFloat():
		x = graph.Apply(bitCastOp, integer, x)
	}
	return converted(x, 0, to, nearest)
}

// bitCastOp sees the bytes of numbers as those of the element type that is its attribute.
var bitCastOp = graph.Register(graph.Op{
	Name: "onnx.bit_cast",
	Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
		return []graph.Type{{DType: attrs.(array.DType), Shape: in[0].Shape}}, nil
	},
	Forward: func(c *graph.Call) error {
		bytes := c.In[0].Bytes()
		copy(unsafe.Slice((*byte)(c.Out[0].Base), bytes), unsafe.Slice((*byte)(c.In[0].Base), bytes))
		return nil
	},
})
