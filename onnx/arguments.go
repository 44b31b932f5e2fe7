package onnx

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// After a fault these helpers return values that are safe to index with.

func (n *Node) flag(attribute string) bool { return n.Int(attribute, 0) != 0 }

func (n *Node) require(attribute string) {
	if !n.Has(attribute) {
		n.failf("the attribute %s is missing", attribute)
	}
}

// expect is a fault unless a condition holds. It reports whether there has been no fault at all.
func (n *Node) expect(condition bool, format string, args ...any) bool {
	if !condition {
		n.failf(format, args...)
	}
	return !n.failed()
}

// lack refuses a valid node for a form that is not supported.
func (n *Node) lack(what string) *graph.Node {
	return n.Fail(errors.WithStack(&UnsupportedError{Lacks: []string{n.step.Type + " " + what}}))
}

// count returns a small integer attribute that must be positive. If otherwise is 0, it must be there.
func (n *Node) count(attribute string, otherwise int) int {
	value := n.Int(attribute, otherwise)
	if !n.expect(value >= 1 && value <= maxWindowSetting, "the attribute %s must be from 1 to %d", attribute, maxWindowSetting) {
		return 1
	}
	return value
}

// hasRoom reports whether the importer may make a table of float64 in a shape.
func (n *Node) hasRoom(shape ...int) bool {
	if limit := n.builder.model.options.MaxBytes; array.Shape(shape).Check() != nil || int64(array.Shape(shape).Size()) > limit/8 {
		n.Fail(proto.TooLargef("it needs a table of shape %v, and Options.MaxBytes is %d", shape, limit))
	}
	return !n.failed()
}

// constantFloats returns the numbers of input i, or nil if it is left out.
func (n *Node) constantFloats(i int) []float64 {
	if a := n.Constant(i); a != nil && n.expect(a.DType().IsNumber(), "input %d must hold numbers", i) {
		return a.Float64s()
	}
	return nil
}

// typed builds a value for the element type that an attribute may name, and converts it to that.
func (n *Node) typed(attribute string, otherwise array.DType, build func(array.DType) *graph.Node) *graph.Node {
	if n.Has(attribute) {
		named := proto.DataType(n.Int(attribute, 0))
		if otherwise = named.DType(); otherwise == array.Invalid {
			return n.lack("of type " + named.String())
		}
	}
	return cast(build(otherwise), otherwise)
}

// choice returns a string attribute that must be one of some words. The first is the default.
func (n *Node) choice(attribute string, words ...string) string {
	word := n.Text(attribute, words[0])
	if !slices.Contains(words, word) {
		n.failf("the attribute %s is %.100q, and must be one of %q", attribute, word, words)
		return words[0]
	}
	return word
}

// constantInts returns the integers of input i, or nil if it is left out.
func (n *Node) constantInts(i int) []int {
	a := n.Constant(i)
	switch {
	case a == nil:
		return nil
	case a.DType() == array.Int64:
		return mathx.As[int](array.Data[int64](a))
	case a.DType() == array.Int32:
		return mathx.As[int](array.Data[int32](a))
	}
	n.failf("input %d must hold int32 or int64", i)
	return nil
}

// constantInt returns the one integer of input i, or otherwise if it is left out.
func (n *Node) constantInt(i, otherwise int) int {
	if n.Input(i) == nil || !n.scalar(i).Valid() {
		return otherwise
	}
	if values := n.constantInts(i); len(values) == 1 {
		return values[0]
	}
	return otherwise
}

// constantFloat returns the one number or bool of input i, or otherwise if it is left out.
func (n *Node) constantFloat(i int, otherwise float64) float64 {
	a := n.Constant(i)
	if a == nil || !n.scalar(i).Valid() {
		return otherwise
	}
	if a.DType() == array.String {
		n.failf("input %d must be a number", i)
		return otherwise
	}
	return a.Float(0)
}

// scalar returns input i without its axes, or nil if it is left out.
func (n *Node) scalar(i int) *graph.Node {
	switch in := n.Input(i); {
	case in == nil || in.Rank() == 0:
		return in
	case in.Shape().Size() != 1:
		return n.failf("input %d must have one element", i)
	default:
		return nodes.Reshape(in)
	}
}

// setting returns a list that older opsets give as an attribute and newer ones as input i, or nil.
func (n *Node) setting(attribute string, i int) []int {
	if n.Has(attribute) {
		return n.Ints(attribute)
	}
	return n.constantInts(i)
}

// axis turns an axis that may count from the end into one from 0 to count-1.
func (n *Node) axis(axis, count int) int {
	if axis < -count || axis >= count {
		n.failf("the axis %d is not from %d to %d", axis, -count, count-1)
		return 0
	}
	return (axis + count) % count
}

// axes is axis for a list without repeats. A nil list stands for the first otherwise axes.
func (n *Node) axes(axes []int, count, otherwise int) []int {
	if axes == nil {
		axes = mathx.Below(otherwise)
	}
	var resolved []int
	for _, axis := range axes {
		if axis = n.axis(axis, count); slices.Contains(resolved, axis) {
			n.failf("the axis %d is repeated", axis)
		}
		if n.failed() {
			return nil
		}
		resolved = append(resolved, axis)
	}
	return resolved
}
