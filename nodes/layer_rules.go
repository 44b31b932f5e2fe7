package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// What the fused ops share: softmax, the norms, attention, convolution and pooling.

// floatOperands refuses operands that are not all of one floating-point type.
func floatOperands(in ...graph.Type) error {
	if !in[0].DType.IsFloat() {
		return errors.Errorf("the element type must be float32 or float64, not %v; Cast the operand", in[0].DType)
	}
	return sameDType(in)
}

// floatsLikeFirst is the shape rule of an op on floats whose output has the type of operand 0.
func floatsLikeFirst(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
	return []graph.Type{in[0]}, floatOperands(in...)
}

// forwardByFloat returns the Prepare that picks by the element type of operand 0.
func forwardByFloat(f32, f64 forward) func(*graph.Call) forward {
	return prepareFor(f32, f64, nil, nil, nil)
}

// computedIn returns the type of an op's result, given an operand that mixed precision may have made narrow.
func computedIn(dtype array.DType) array.DType {
	if dtype == array.BFloat16 {
		return array.Float32
	}
	return dtype
}

// batchLeading returns the batching rule of an op whose first count operands
// may have any leading axes. The others must be the same in every turn.
func batchLeading(count int) func(*graph.Batch) []*graph.Node {
	return func(b *graph.Batch) []*graph.Node {
		in := slices.Clone(b.In)
		for i := range in {
			if i < count {
				in[i] = stacked(b, i)
			} else if b.Stacked[i] {
				return nil
			}
		}
		return graph.ApplyN(b.Node.Op(), len(b.Node.Outputs()), b.Node.Attrs(), in...)
	}
}

// given returns the operands without the optional ones that are nil.
func given(required []*graph.Node, optional ...*graph.Node) []*graph.Node {
	return slices.Concat(required, slices.DeleteFunc(optional, func(n *graph.Node) bool { return n == nil }))
}

// orFull returns an optional operand, or v in its place. An operand that is not
// of the given shape and the element type of x is a fault.
func orFull(op, role string, operand, x *graph.Node, v float64, shape ...int) *graph.Node {
	if operand == nil {
		return BroadcastTo(Like(x, v), shape...)
	}
	if want := (graph.Type{DType: x.DType(), Shape: shape}); !operand.Type().Equal(want) {
		return graph.Fail(op, errors.Errorf("the %s must be %v, not %v", role, want, operand.Type()), x, operand)
	}
	return operand
}

// clearOutputs is the Forward of a sum of nothing. Outputs that are not floats must be empty.
func clearOutputs(c *graph.Call) error {
	for _, out := range c.Out {
		switch out.DType {
		case array.Float32:
			clear(graph.Data[float32](out))
		case array.Float64:
			clear(graph.Data[float64](out))
		}
	}
	return nil
}

// Ops over images work with the channels last. Both moves are views.

func channelsLast(x *graph.Node) *graph.Node  { return MoveAxis(x, 1, -1) }
func channelsFirst(x *graph.Node) *graph.Node { return MoveAxis(x, -1, 1) }

func lastLength(t graph.Type) int { return t.Shape[len(t.Shape)-1] }
