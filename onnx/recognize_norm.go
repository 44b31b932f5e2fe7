package onnx

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/graph"
)

// norm finds d / √(mean(d²) + ε): a layer norm if d is x − mean(x), and else an RMS norm.
func (r *recognizer) norm(y *graph.Node) *graph.Node {
	d, spread := r.overRoot(y)
	meanSquare, epsilon := r.withNumber(spread, "Add")
	square, axes := r.rowMean(meanSquare)
	root := r.rootOfSquare(square)
	if root == nil || !(epsilon >= 0) || math.IsInf(epsilon, 0) {
		return nil
	}
	found := rowNorm{x: d, axes: axes, epsilon: epsilon}
	// The variance may have a difference of its own.
	if x := r.uncentered(d, axes); x != nil && x == r.uncentered(root, axes) {
		found.x, found.centered = x, true
	} else if root != d {
		return nil
	}
	return r.buildNorm(found)
}

// normFactor finds the weight or the bias of a norm that has been recognized.
func (r *recognizer) normFactor(y *graph.Node) *graph.Node {
	for normalized, weight := range r.eitherWay(y, "Mul") {
		if found, ok := r.norms[normalized]; ok && found.weight == nil && found.fits(weight) {
			found.weight = weight
			return r.buildNorm(found)
		}
	}
	for normalized, bias := range r.eitherWay(y, "Add") {
		if found, ok := r.norms[normalized]; ok && found.centered && found.fits(bias) {
			found.bias = bias
			return found.build()
		}
	}
	return nil
}

func (r *recognizer) buildNorm(found rowNorm) *graph.Node {
	y := found.build()
	r.norms[y] = found
	return y
}

// overRoot returns a and b if y is a / √b in any spelling, and else nils.
func (r *recognizer) overRoot(y *graph.Node) (a, b *graph.Node) {
	if in := r.operands(y, "Div"); in != nil {
		return in[0], r.underRoot(in[1])
	}
	for a, inverse := range r.eitherWay(y, "Mul") {
		if b := r.base(inverse, "Pow", -0.5); b != nil {
			return a, b
		}
		root := r.operand(inverse, "Reciprocal")
		if in := r.operands(inverse, "Div"); in != nil && isNumber(in[0], 1) {
			root = in[1]
		}
		if b := r.underRoot(root); b != nil {
			return a, b
		}
	}
	return nil, nil
}

func (r *recognizer) underRoot(y *graph.Node) *graph.Node {
	if x := r.operand(y, "Sqrt"); x != nil {
		return x
	}
	return r.base(y, "Pow", 0.5)
}

func (r *recognizer) rootOfSquare(y *graph.Node) *graph.Node {
	if in := r.operands(y, "Mul"); in != nil && in[0] == in[1] {
		return in[0]
	}
	return r.base(y, "Pow", 2)
}

// rowMean returns x and a count if y is the mean of that many last axes of x, which it keeps.
// The shapes tell: along an axis of length 1 it does not matter whether a mean is taken.
func (r *recognizer) rowMean(y *graph.Node) (x *graph.Node, axes int) {
	if x = r.operand(y, "ReduceMean"); x == nil || x.Rank() != y.Rank() {
		return nil, 0
	}
	kept := 0
	for kept < x.Rank()-1 && x.Dim(kept) == y.Dim(kept) {
		kept++
	}
	if axes = x.Rank() - kept; axes == 0 || !slices.Equal(y.Shape()[kept:], ones(axes)) {
		return nil, 0
	}
	return x, axes
}

// uncentered returns x if y is x less the mean of its last axes.
func (r *recognizer) uncentered(y *graph.Node, axes int) *graph.Node {
	if in := r.operands(y, "Sub"); in != nil {
		if x, count := r.rowMean(in[1]); x == in[0] && count == axes {
			return x
		}
	}
	return nil
}
