package onnx

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// A cubic holds the coefficients of 1, x, x² and x³.
type cubic [4]float64

// geluForms are the functions x/2 · (1 + squash(inner(x))).
var geluForms = []struct {
	squash string
	inner  cubic
	fused  func(*graph.Node) *graph.Node
}{
	{"Erf", cubic{1: 1 / math.Sqrt2}, nodes.GELU},
	{"Tanh", cubic{1: math.Sqrt2 / math.SqrtPi, 3: 0.044715 * math.Sqrt2 / math.SqrtPi}, nodes.GELUTanh},
}

// gelu finds either form of GELU, wherever its half stands and however its polynomial is spelled.
func (r *recognizer) gelu(y *graph.Node) *graph.Node {
	product, outer := r.unscaled(y)
	for linear, gate := range r.eitherWay(product, "Mul") {
		sum, middle := r.unscaled(gate)
		squashed, offset := r.withNumber(sum, "Add")
		if offset != 1 {
			continue
		}
		for x, inner := range r.scalings(linear) {
			if outer*middle*inner != 0.5 {
				continue
			}
			if fused := r.geluOf(x, squashed); fused != nil {
				return fused
			}
		}
	}
	return nil
}

func (r *recognizer) geluOf(x, squashed *graph.Node) *graph.Node {
	const deepest = 6
	for _, form := range geluForms {
		inner, ok := r.polynomial(r.operand(squashed, form.squash), x, deepest)
		if ok && slices.EqualFunc(inner[:], form.inner[:], func(got, want float64) bool { return isClose(got, want, x.DType()) }) {
			return form.fused(x)
		}
	}
	return nil
}

// polynomial returns y as a cubic in x, if it is one within some levels of nodes.
func (r *recognizer) polynomial(y, x *graph.Node, levels int) (cubic, bool) {
	if y == x {
		return cubic{1: 1}, true
	}
	if value, ok := number(y); ok {
		return cubic{value}, true
	}
	n := r.producers[y]
	if n == nil || levels == 0 || len(n.in) != 2 {
		return cubic{}, false
	}
	a, okA := r.polynomial(n.in[0], x, levels-1)
	b, okB := r.polynomial(n.in[1], x, levels-1)
	switch operator := n.step.Type; {
	case !okA || !okB:
		return cubic{}, false
	case operator == "Add":
		return cubic{a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]}, true
	case operator == "Mul":
		return a.times(b)
	case operator == "Div" && b == cubic{b[0]}:
		return a.times(cubic{1 / b[0]})
	case operator == "Pow" && a == cubic{1: 1} && b == cubic{2}:
		return cubic{2: 1}, true
	case operator == "Pow" && a == cubic{1: 1} && b == cubic{3}:
		return cubic{3: 1}, true
	}
	return cubic{}, false
}

// times reports false if the product is of a higher degree.
func (a cubic) times(b cubic) (product cubic, ok bool) {
	for i := range a {
		for j := range b {
			if term := a[i] * b[j]; i+j < len(product) {
				product[i+j] += term
			} else if term != 0 {
				return cubic{}, false
			}
		}
	}
	return product, true
}
