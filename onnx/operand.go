package onnx

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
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
