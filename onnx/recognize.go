package onnx

import (
	"iter"
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// A recognizer finds fused ops that were exported in pieces. At the last piece
// it looks back through the nodes that led there, and builds the fused op beside
// them. Pieces that nothing else uses are then never computed.
type recognizer struct {
	producers map[*graph.Node]*Node
	norms     map[*graph.Node]rowNorm // those that may still take a weight or a bias
}

func newRecognizer() *recognizer {
	return &recognizer{producers: map[*graph.Node]*Node{}, norms: map[*graph.Node]rowNorm{}}
}

// see returns the node to use for y, the first output of n.
func (r *recognizer) see(n *Node, y *graph.Node) *graph.Node {
	if !n.step.operator.builtIn || y.Constant() != nil || slices.Contains(n.in, y) {
		return y
	}
	r.producers[y] = n
	if !y.DType().IsFloat() || y.Shape().Size() == 0 {
		return y
	}
	for _, find := range []func(*graph.Node) *graph.Node{r.gelu, r.norm, r.normFactor, r.attention} {
		// A constant with many axes can give a result more of them than the fused op's.
		if fused := find(y); fused != nil && fused.Type().Equal(y.Type()) {
			return fused
		}
	}
	return y
}

// operands returns the inputs of the operator that made y, or nil if it is another.
func (r *recognizer) operands(y *graph.Node, operator string) []*graph.Node {
	if n := r.producers[y]; n != nil && n.step.Type == operator {
		return n.in
	}
	return nil
}

// operand is operands for an operator with one input that matters. It returns nil for a nil y.
func (r *recognizer) operand(y *graph.Node, operator string) *graph.Node {
	if in := r.operands(y, operator); in != nil {
		return in[0]
	}
	return nil
}

// eitherWay yields the two inputs of a commutative operator that made y, in both orders.
func (r *recognizer) eitherWay(y *graph.Node, operator string) iter.Seq2[*graph.Node, *graph.Node] {
	return func(yield func(a, b *graph.Node) bool) {
		if in := r.operands(y, operator); in != nil && yield(in[0], in[1]) {
			yield(in[1], in[0])
		}
	}
}

// withNumber splits the result of a commutative operator into a node and a constant number.
func (r *recognizer) withNumber(y *graph.Node, operator string) (*graph.Node, float64) {
	for x, other := range r.eitherWay(y, operator) {
		if value, ok := number(other); ok && x.Shape().Equal(y.Shape()) {
			return x, value
		}
	}
	return nil, 0
}

// base returns x if y is the result of an operator on x and a given number, such as Pow(x, 2).
func (r *recognizer) base(y *graph.Node, operator string, second float64) *graph.Node {
	if in := r.operands(y, operator); in != nil && isNumber(in[1], second) && in[0].Shape().Equal(y.Shape()) {
		return in[0]
	}
	return nil
}

func isNumber(x *graph.Node, want float64) bool {
	value, ok := number(x)
	return ok && value == want
}

// maxScalings bounds how far back a factor is followed.
const maxScalings = 3

// scalings yields y and the nodes that it is a multiple of, each with its factor.
func (r *recognizer) scalings(y *graph.Node) iter.Seq2[*graph.Node, float64] {
	return func(yield func(*graph.Node, float64) bool) {
		x, factor := y, 1.0
		for i := 0; x != nil && i <= maxScalings && yield(x, factor); i++ {
			inner, by := r.withNumber(x, "Mul")
			if in := r.operands(x, "Div"); in != nil && in[0].Shape().Equal(x.Shape()) {
				if divisor, ok := number(in[1]); ok {
					inner, by = in[0], 1/divisor
				}
			}
			x, factor = inner, factor*by
		}
	}
}

// unscaled returns the last of the scalings of y.
func (r *recognizer) unscaled(y *graph.Node) (x *graph.Node, factor float64) {
	for x, factor = range r.scalings(y) {
		continue
	}
	return x, factor
}

// isClose reports whether a constant of a formula is the wanted one, as far as its type can tell.
func isClose(got, want float64, dtype array.DType) bool {
	tolerance := 1e-14
	if dtype == array.Float32 {
		tolerance = 1e-6
	}
	return math.Abs(got-want) <= tolerance*math.Abs(want)
}
