package onnx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// Importers see only the element types that have arithmetic. The builder follows which type of
// the model each node stands for, and wraps the integers that have left their range.

const (
	// These operators move the elements of input 0, also if they are stored as int8.
	movers = "Flatten Gather Identity Reshape Slice Squeeze Transpose Unsqueeze "
	// The results of these are elements of their inputs or attributes.
	choosers = movers + "Compress Concat Constant ConstantOfShape DepthToSpace Expand GatherElements GatherND OneHot Pad SpaceToDepth Split Tile Trilu Where "
	// These are right for the bits of any uint64.
	signless = choosers + "Add BitCast BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike Equal Mul Shape Size Sub "
)

// firstPlainOutputs says from which output on an operator gives positions, counts or statistics.
var firstPlainOutputs = map[string]int{
	"ArgMax": 0, "ArgMin": 0, "Multinomial": 0, "NonZero": 0, "Shape": 0, "Size": 0,
	"LayerNormalization": 1, "MaxPool": 1, "TopK": 1, "Unique": 1,
}

func (s *step) isAmong(operators string) bool {
	return s.operator.builtIn && s.Domain == "" && strings.Contains(" "+operators, " "+s.Type+" ")
}

// elem returns the model's element type of input i, or 0 if it is left out.
func (n *Node) elem(i int) proto.DataType { return n.operand(i).elem }

// typesAskedFor lists the element types that the attributes of a step name or hold.
func (s *step) typesAskedFor() (types []proto.DataType) {
	for _, name := range []string{"to", "dtype", "output_dtype", "output_datatype", "value", "sparse_value"} {
		switch a := s.attributes[name]; {
		case a == nil:
		case a.Tensor != nil:
			types = append(types, a.Tensor.Type)
		case len(a.Ints) == 1 && name != "value":
			types = append(types, proto.DataType(a.Ints[0]))
		}
	}
	return types
}

// resultType returns the model's element type of output i: the first that fits y among
// those that the attributes ask for and those of the inputs.
func (n *Node) resultType(i int, y *graph.Node) proto.DataType {
	s, dtype := n.step, proto.TypeOf(y.DType()).DType()
	candidates := s.typesAskedFor()
	switch first, listed := firstPlainOutputs[s.Type]; {
	case s.operator.resultType != nil:
		candidates = []proto.DataType{s.operator.resultType(n, i)}
	case !s.operator.builtIn || s.Domain == "ai.onnx.ml" || listed && i >= first:
		candidates = nil
	case s.is("OneHot"):
		candidates = []proto.DataType{n.elem(2)}
	default:
		for k := range n.operands {
			candidates = append(candidates, n.elem(k))
		}
	}
	if at := slices.IndexFunc(candidates, func(t proto.DataType) bool { return t.DType() == dtype }); at >= 0 {
		return candidates[at]
	}
	return proto.TypeOf(y.DType())
}

func isNarrowInteger(t proto.DataType) bool {
	return t.IsWidened() && t.DType().IsInteger() && t != proto.Uint64
}

// fitted brings output i into the range of its type. Floats keep their precision until a Cast or the model's end.
func (n *Node) fitted(i int, y *graph.Node) *graph.Node {
	switch t := n.resultType(i, y); {
	case !isNarrowInteger(t) || n.step.operator.resultType != nil || n.step.isAmong(choosers):
		return y
	case n.step.isAmong("Clip Max MaxPool Min ReduceMax ReduceMin Relu TopK "):
		return saturated(y, t) // which changes only the extreme of no elements
	default:
		return wrapped(y, t)
	}
}

func saturated(x *graph.Node, t proto.DataType) *graph.Node {
	low, high := t.Range()
	return nodes.Clip(x, nodes.Like(x, low), nodes.Like(x, high))
}

// wrapped keeps the low bits of int32 or int64.
func wrapped(x *graph.Node, t proto.DataType) *graph.Node {
	low, high := t.Range()
	return nodes.Shift(nodes.Mod(nodes.Shift(x, -low), nodes.Like(x, high-low+1)), low)
}

// guardUint64 fails the run where an operator would take the top bit of a uint64 for a sign.
func (n *Node) guardUint64() {
	for i, x := range n.in {
		if x != nil && n.elem(i) == proto.Uint64 && !n.step.isAmong(signless) {
			nodes.Assert(nodes.GreaterEqual(x, nodes.Like(x, 0)), fmt.Sprintf("%s does not support a uint64 of 2⁶³ or more", shown(n.step.String())))
		}
	}
}

// admitted returns an input of the model as it is computed with. It may be given in that type, or in the declared one.
func admitted(name string, x *graph.Node, declared proto.DataType) *graph.Node {
	switch {
	case !declared.IsWidened():
		return x
	case x.DType().IsStorage():
		return cast(x, declared.DType())
	case x.DType() == array.Float32:
		return rounded(x, declared, nearest)
	case isNarrowInteger(declared):
		nodes.Assert(nodes.Equal(x, saturated(x, declared)), fmt.Sprintf("the input %q must be within the range of %v", shown(name), declared))
	}
	return x
}
