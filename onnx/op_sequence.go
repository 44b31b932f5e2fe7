package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// Sequences and optionals exist only while a graph is built: their operators pass nodes around.

func init() {
	register("", table{
		"ConcatFromSequence": generalOne("input_sequence", "axis new_axis", concatFromSequence),
		"Optional":           generalOne("input?", "type", optional),
		"OptionalGetElement": generalOne("input", "", optionalGetElement),
		"OptionalHasElement": generalOne("input?~", "", optionalHasElement),
		"SequenceAt":         generalOne("input_sequence position!", "", sequenceAt),
		"SequenceConstruct":  generalOne("inputs*", "", sequenceConstruct),
		"SequenceEmpty":      generalOne("", "dtype", sequenceEmpty),
		"SequenceErase":      generalOne("input_sequence position?!", "", sequenceErase),
		"SequenceInsert":     generalOne("input_sequence tensor position?!", "", sequenceInsert),
		"SequenceLength":     generalOne("input_sequence~", "", sequenceLength),
		"SequenceMap":        general("input_sequence additional_inputs?*", "body", sequenceMap).running("body"),
		"SplitToSequence":    generalOne("input split?!", "axis keepdims", splitToSequence),
	})
}

const maxSequenceLength = 1 << 16

func (n *Node) sequence() operand { return n.ofKind(n.operand(0), aSequence) }

// place returns the position in input i, which may count from the end and must be from 0 to last.
func (n *Node) place(i, length, last int) (position int, ok bool) {
	given := n.constantInt(i, last)
	if position = given; position < 0 {
		position += length
	}
	if position < 0 || position > last {
		n.failf("the position %d is outside a sequence of %d", given, length)
	}
	return position, !n.failed()
}

// element returns a tensor that is to join a sequence.
func (n *Node) element(v operand, elem proto.DataType) *graph.Node {
	if v.elem != elem {
		return n.failf("a sequence of %v cannot take %v", elem, v.elem)
	}
	return n.ofKind(v, aTensor).tensor()
}

func sequenceEmpty(n *Node) operand {
	return operand{kind: aSequence, elem: proto.DataType(n.Int("dtype", int(proto.TypeOf(array.Float32))))}
}

func sequenceConstruct(n *Node) operand {
	return operand{aSequence, n.elem(0), lists.Map(n.operands, func(v operand) *graph.Node { return n.element(v, n.elem(0)) })}
}

func sequenceInsert(n *Node) operand {
	s := n.sequence()
	if at, ok := n.place(2, len(s.parts), len(s.parts)); ok {
		s.parts = slices.Concat(s.parts[:at], []*graph.Node{n.element(n.operand(1), s.elem)}, s.parts[at:])
	}
	return s
}

func sequenceErase(n *Node) operand {
	s := n.sequence()
	if at, ok := n.place(1, len(s.parts), len(s.parts)-1); ok {
		s.parts = slices.Concat(s.parts[:at], s.parts[at+1:])
	}
	return s
}

func sequenceAt(n *Node) operand {
	s := n.sequence()
	if at, ok := n.place(1, len(s.parts), len(s.parts)-1); ok {
		return tensorOf(s.parts[at], s.elem)
	}
	return s
}

func sequenceLength(n *Node) operand {
	return plainTensor(n.Graph().Const(array.Scalar(int64(len(n.sequence().parts)))))
}

func concatFromSequence(n *Node) operand {
	n.require("axis")
	s, join := n.sequence(), nodes.Concat
	if n.flag("new_axis") {
		join = nodes.Stack
	}
	if len(s.parts) == 0 {
		return plainTensor(n.failf("the sequence is empty"))
	}
	return tensorOf(n.builder.folded(join(n.Int("axis", 0), s.parts...)), s.elem)
}

func splitToSequence(n *Node) operand {
	x := n.ofKind(n.operand(0), aTensor).tensor()
	axis := n.axis(n.Int("axis", 0), x.Rank())
	s, lengths := operand{kind: aSequence, elem: n.elem(0)}, n.constantInts(1)
	if n.Input(1).Rank() == 0 { // equal parts, of which the last may be shorter
		length := min(n.constantInt(1, 1), max(x.Dim(axis), 1))
		if length < 1 || x.Dim(axis)/length > maxSequenceLength {
			n.failf("the length of a part must be positive, and give at most %d parts", maxSequenceLength)
			return s
		}
		lengths = slices.Repeat([]int{length}, mathx.CeilDiv(x.Dim(axis), length))
		if rest := x.Dim(axis) % length; rest > 0 {
			lengths[len(lengths)-1] = rest
		}
	}
	if len(lengths) == 0 && x.Dim(axis) == 0 {
		return s
	}
	for _, part := range nodes.Split(x, axis, lengths...) {
		if n.Input(1) == nil && n.Int("keepdims", 1) == 0 {
			part = nodes.Squeeze(part, axis)
		}
		s.parts = append(s.parts, n.builder.folded(part))
	}
	return s
}

func sequenceMap(n *Node) []operand {
	body, length := n.block("body", len(n.operands), n.NumOutputs()), len(n.sequence().parts)
	if slices.ContainsFunc(n.operands, func(v operand) bool { return v.kind == aSequence && len(v.parts) != length }) {
		n.failf("the sequences differ in length")
	}
	if n.failed() {
		return nil
	}
	results := lists.Map(body.outputs, func(out port) operand { return operand{kind: aSequence, elem: out.Type} })
	for at := 0; at < length && !n.failed(); at++ {
		args := lists.Map(n.operands, func(v operand) operand {
			if v.kind == aSequence {
				return tensorOf(v.parts[at], v.elem)
			}
			return v
		})
		for i, v := range n.builder.call(body, args) {
			results[i].elem, results[i].parts = v.elem, append(results[i].parts, n.ofKind(v, aTensor).tensor())
		}
	}
	return results
}

func optional(n *Node) operand {
	if v := n.operand(0); v.kind != leftOut {
		return v
	}
	return operand{kind: emptyOptional}
}

func optionalHasElement(n *Node) operand {
	return plainTensor(n.Graph().Const(array.Scalar(optional(n).kind != emptyOptional)))
}

func optionalGetElement(n *Node) operand {
	if n.operand(0).kind == emptyOptional {
		n.failf("the optional is empty")
	}
	return n.operand(0)
}
