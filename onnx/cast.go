package onnx

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

func init() {
	register("", table{
		"Cast":     castOperator("input", "to", castTarget).from(6),
		"CastLike": castOperator("input target_type~", "", func(n *Node, _ int) proto.DataType { return n.elem(1) }),
	})
}

func castTarget(n *Node, _ int) proto.DataType {
	n.require("to")
	return proto.DataType(n.Int("to", 0))
}

func castOperator(inputs, attributes string, target func(*Node, int) proto.DataType) *operator {
	return one(inputs, attributes+" saturate round_mode", func(n *Node) *graph.Node {
		return converted(n.Input(0), n.elem(0), target(n, 0), n.rounding())
	}).giving(target)
}

// A rounding says how numbers become floats of 8 bits or fewer.
type rounding struct {
	overflows bool   // to infinity or NaN, and not to the greatest number
	mode      string // for float8e8m0
}

// nearest changes no value that the type has.
var nearest = rounding{overflows: true, mode: "nearest"}

func (n *Node) rounding() rounding {
	return rounding{n.Int("saturate", 1) == 0, n.choice("round_mode", "up", "down", "nearest")}
}

func converted(x *graph.Node, from, to proto.DataType, how rounding) *graph.Node {
	switch {
	case from == to:
		return x
	case from == proto.Uint64 && to.DType().IsFloat():
		signed := cast(x, array.Float64)
		return converted(nodes.Where(nodes.Less(x, nodes.Like(x, 0)), nodes.Shift(signed, 0x1p64), signed), 0, to, how)
	case to == proto.Uint64 && x.DType().IsFloat():
		return cast(nodes.Where(nodes.Less(x, nodes.Like(x, 0x1p63)), x, nodes.Shift(x, -0x1p64)), array.Int64)
	case isNarrowInteger(to):
		return wrapped(cast(x, to.DType()), to)
	case to.IsWidened() && to.DType().IsFloat():
		return rounded(cast(x, array.Float32), to, how)
	}
	return cast(x, to.DType())
}

// rounded gives float32 the values of a narrower type. The gradient passes as it is, since a
// small one would vanish if it were rounded too.
func rounded(x *graph.Node, to proto.DataType, how rounding) *graph.Node {
	fixed := nodes.StopGradient(x)
	var y *graph.Node
	switch to {
	case proto.Float16:
		y = cast(cast(fixed, array.Float16), array.Float32)
	case proto.BFloat16:
		y = cast(cast(fixed, array.BFloat16), array.Float32)
	default:
		y = minifloat(fixed, to, how)
	}
	return nodes.Sub(y, nodes.Where(nodes.IsFinite(fixed), nodes.Sub(fixed, x), nodes.Like(x, 0)))
}

// minifloat looks each magnitude up among those that the type has.
func minifloat(x *graph.Node, to proto.DataType, how rounding) *graph.Node {
	g, values := x.Graph(), to.Magnitudes()
	last := len(values) - 1
	// One more value stands for all that overflow.
	values = append(values, 2*values[last]-values[last-1])
	if to == proto.Float8E8M0 {
		values[last+1] = 2 * values[last]
	}
	limits := make([]float32, last+1) // the greatest number that becomes each value
	for i := range limits {
		limits[i] = greatestRoundedTo(values[i], values[i+1], i%2 == 0, to, how)
	}
	switch {
	case !how.overflows || to == proto.Float4E2M1:
		values[last+1] = values[last]
	case to == proto.Float8E5M2:
		values[last+1] = math.Inf(1)
	default:
		values[last+1] = math.NaN()
	}
	magnitude := nodes.Reshape(nodes.Abs(x), x.Shape().Size())
	code := nodes.SearchSorted(g.Const(array.Vector(limits...)), magnitude, nodes.SideLeft)
	y := nodes.Reshape(nodes.Gather(g.Const(array.Vector(values...).As(array.Float32)), 0, code), x.Shape()...)
	nan := x
	switch to {
	case proto.Float8E8M0:
		if how.overflows {
			y = nodes.Where(nodes.Less(nodes.Abs(x), nodes.Like(x, values[0])), nodes.Like(x, math.NaN()), y)
		}
		return nodes.Where(nodes.IsNaN(x), x, y)
	case proto.Float4E2M1: // It has no NaN.
		nan = nodes.Like(x, 0)
	}
	return nodes.Where(nodes.IsNaN(x), nan, nodes.Mul(y, nodes.Sign(x)))
}

func greatestRoundedTo(value, next float64, isEven bool, to proto.DataType, how rounding) float32 {
	middle, byMode := float32((value+next)/2), to == proto.Float8E8M0
	switch {
	case byMode && how.mode == "up":
		return float32(value)
	case byMode && how.mode == "down":
		return math.Nextafter32(float32(next), 0)
	case byMode || !isEven:
		return math.Nextafter32(middle, 0)
	}
	return middle
}
