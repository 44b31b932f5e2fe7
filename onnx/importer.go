package onnx

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// Importer builds the nodes of one operator.
type Importer struct {
	_ sealed.Growable

	// Build returns a node for each output. As with any builder, a fault sticks
	// to the graph: see Node.Fail.
	Build func(n *Node) []*graph.Node
	// Constants lists the inputs whose elements Build reads with Node.Constant.
	// The model is specialized on those of its own inputs that they depend on.
	Constants []int
}

func checkImporters(importers map[string]Importer) error {
	for name, importer := range importers {
		if importer.Build == nil {
			return errors.Errorf("the importer of %q has no Build function", name)
		}
	}
	return nil
}

func (i Importer) operator() *operator { return &operator{Importer: i} }

// Node is one application of an operator, as its importer sees it. An attribute
// of another type than the one asked for is a fault. Inputs have the types that
// they are computed in: see [Value].
type Node struct {
	step     *step
	builder  *builder
	operands []operand
	in       []*graph.Node // of the operands that are tensors
}

// Graph returns the graph to build in.
func (n *Node) Graph() *graph.Graph { return n.builder.graph }

// Opset returns the version of the operator's domain that the model uses.
func (n *Node) Opset() int { return n.step.opset }

// NumOutputs returns how many outputs the model takes. Build may return more.
func (n *Node) NumOutputs() int { return len(n.step.out) }

// Inputs returns the inputs, with nil for those that are left out.
func (n *Node) Inputs() []*graph.Node { return slices.Clone(n.in) }

// Input returns input i, or nil if it is left out.
func (n *Node) Input(i int) *graph.Node {
	if i < 0 || i >= len(n.in) {
		return nil
	}
	return n.in[i]
}

// Constant returns the elements of input i, or nil if it is left out. That they
// are not known at import is a fault; Model.Run avoids it by cutting the model. Do not change them.
func (n *Node) Constant(i int) *array.Array {
	in := n.Input(i)
	if in == nil {
		return nil
	}
	switch {
	case in.Constant() != nil:
	case n.step.operator.input(i).constant:
		n.Fail(errors.Wrapf(errNeedsRun, "the elements of input %d decide a shape, and are not known at import", i))
	default:
		n.failf("the elements of input %d are not known at import: Importer.Constants does not list it", i)
	}
	return in.Constant()
}

// Fail records a fault of this node in the graph, and returns an invalid node.
func (n *Node) Fail(err error) *graph.Node {
	given := slices.DeleteFunc(n.Inputs(), func(in *graph.Node) bool { return in == nil })
	return n.Graph().Fail(shown(n.step.String()), err, given...)
}

func (n *Node) failf(format string, args ...any) *graph.Node {
	return n.Fail(errors.Errorf(format, args...))
}

func (n *Node) failed() bool { return n.Graph().Err() != nil }

// Has reports whether the node has an attribute.
func (n *Node) Has(attribute string) bool { return n.step.attributes[attribute] != nil }

// Int returns an integer attribute, or otherwise if the node does not have it.
func (n *Node) Int(attribute string, otherwise int) int {
	return single(n, attribute, n.Ints(attribute), otherwise)
}

// Float returns a floating-point attribute, or otherwise if the node does not have it.
func (n *Node) Float(attribute string, otherwise float64) float64 {
	return single(n, attribute, n.Floats(attribute), otherwise)
}

// Text returns a string attribute, or otherwise if the node does not have it.
func (n *Node) Text(attribute, otherwise string) string {
	return single(n, attribute, n.Texts(attribute), otherwise)
}

// Ints returns a list of integers, or nil if the node does not have the attribute.
func (n *Node) Ints(attribute string) []int {
	return list(n, attribute, func(a *proto.Attribute) []int { return a.Ints })
}

// Floats returns a list of numbers, or nil if the node does not have the attribute.
func (n *Node) Floats(attribute string) []float64 {
	return list(n, attribute, func(a *proto.Attribute) []float64 { return a.Floats })
}

// Texts returns a list of strings, or nil if the node does not have the attribute.
func (n *Node) Texts(attribute string) []string {
	return list(n, attribute, func(a *proto.Attribute) []string { return a.Texts })
}

// Array returns a tensor attribute, or nil if the node does not have it. Do not change it.
func (n *Node) Array(attribute string) *array.Array {
	a := n.step.attributes[attribute]
	if a == nil {
		return nil
	}
	if a.Tensor == nil {
		n.failf("the attribute %s is not a tensor", attribute)
	}
	return n.builder.model.arrays[a.Tensor]
}

func list[T any](n *Node, attribute string, of func(*proto.Attribute) []T) []T {
	a := n.step.attributes[attribute]
	if a == nil {
		return nil
	}
	values := of(a)
	if len(values) != len(a.Ints)+len(a.Floats)+len(a.Texts) || a.Tensor != nil {
		n.failf("the attribute %s is not of type %T", attribute, *new(T))
	}
	return append([]T{}, values...)
}

func single[T any](n *Node, attribute string, values []T, otherwise T) T {
	if len(values) == 1 {
		return values[0]
	}
	if values != nil {
		n.failf("the attribute %s has %d values, and must have one", attribute, len(values))
	}
	return otherwise
}
