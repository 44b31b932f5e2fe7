package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// A kind is what a value of a model is.
type kind int

const (
	leftOut kind = iota
	aTensor
	aSequence
	emptyOptional // one that is not empty is just what it holds
)

func (k kind) String() string {
	return [...]string{"nothing", "a tensor", "a sequence", "an empty optional"}[k]
}

// A datum is what a value holds, as nodes or as arrays.
type datum[T any] struct {
	kind  kind
	elem  proto.DataType // which the parts hold in the type that it is computed in
	parts []T            // one for a tensor
}

// An operand is a value while a graph is built.
type operand = datum[*graph.Node]

func tensorOf(x *graph.Node, elem proto.DataType) operand {
	return operand{aTensor, elem, []*graph.Node{x}}
}

// plainTensor is tensorOf for a node whose element type is the model's too.
func plainTensor(x *graph.Node) operand { return tensorOf(x, proto.TypeOf(x.DType())) }

// tensor returns the one part of a tensor, or else the zero value.
func (d datum[T]) tensor() (part T) {
	if d.kind == aTensor {
		part = d.parts[0]
	}
	return part
}

// widened returns x in the type that it is computed in. Weights of small integers stay int8 until then.
func (b *builder) widened(x *graph.Node) *graph.Node {
	if x.DType() != array.Int8 {
		return x
	}
	if a := x.Constant(); a != nil && a.Size() <= smallWork {
		return b.folder.shared(b.graph.Const(a.As(array.Int32)))
	}
	return cast(x, array.Int32)
}

func mapParts[T, U any](d datum[T], f func(T) U) datum[U] {
	return datum[U]{d.kind, d.elem, lists.Map(d.parts, f)}
}

// partsOf lists the nodes of some values.
func partsOf(values []operand) []*graph.Node {
	var parts []*graph.Node
	for _, v := range values {
		parts = append(parts, v.parts...)
	}
	return parts
}

// withParts undoes partsOf: it returns values like some others, made of these nodes.
func withParts(like []operand, parts []*graph.Node) []operand {
	values := slices.Clone(like)
	for i, v := range like {
		count := min(len(v.parts), len(parts)) // fewer after a fault
		values[i].parts, parts = parts[:count:count], parts[count:]
	}
	return values
}

// alike reports whether two lists of values differ in their elements alone.
func alike(a, b []operand) bool {
	return slices.EqualFunc(a, b, func(v, w operand) bool {
		return v.kind == w.kind && v.elem == w.elem && slices.EqualFunc(v.parts, w.parts, func(x, y *graph.Node) bool { return x.Type().Equal(y.Type()) })
	})
}

func isConstant(v operand) bool {
	return lists.Every(v.parts, func(x *graph.Node) bool { return x.Constant() != nil })
}

// operand returns input i, whatever it is.
func (n *Node) operand(i int) operand {
	if i < 0 || i >= len(n.operands) {
		return operand{}
	}
	return n.operands[i]
}

// ofKind returns a value that must be of a kind. After a fault it is a tensor or a sequence of one invalid node.
func (n *Node) ofKind(v operand, want kind) operand {
	if v.kind != want || n.failed() {
		return operand{want, v.elem, []*graph.Node{n.failf("%v is given in place of %v", v.kind, want)}}
	}
	return v
}
