package precision

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
)

// uses says how a float32 value is read, directly or through views and loops.
type uses uint8

const (
	// wide is a reader that needs float32, and wideLater one in the backward pass.
	wide uses = 1 << iota
	wideLater
	// multiplied is a product that rounds the value anyway, and multipliedLater one in the backward pass.
	multiplied
	multipliedLater
	// convolved is a convolution, which reads each element several times.
	convolved
	// roughlyLater is a reader in the backward pass that bfloat16 is exact enough for.
	roughlyLater
	// hidden marks a value that a product of the forward pass depends on. A loss's values are not.
	hidden

	flexible = multiplied | multipliedLater | convolved | roughlyLater
)

// rounded lists the ops that round operands, by how many of the first they round.
var rounded = map[*graph.Op]int{
	ir.MatMul: 2, conv: 2, convTranspose: 2, convWeightGrad: 2, ir.BuiltIn("attention"): 3, ir.BuiltIn("attention_grad"): 4,
}

var conv, convTranspose, convWeightGrad = ir.BuiltIn("conv"), ir.BuiltIn("conv_transpose"), ir.BuiltIn("conv_weight_grad")

// rough lists, for ops of a backward pass, the operands that may be read rounded.
// A layer norm's input is not: its mean may be large beside its spread.
var rough = map[*graph.Op][]int{
	ir.Mul: {0, 1}, ir.Sum: {0}, ir.BuiltIn("group_norm_grad"): {0}, ir.BuiltIn("relu_grad"): {1}, ir.BuiltIn("sigmoid_grad"): {1},
	ir.BuiltIn("tanh_grad"): {1}, ir.BuiltIn("gelu_grad"): {1}, ir.BuiltIn("gelu_tanh_grad"): {1},
}

// narrowed returns the attributes with which n rounds its operands, or nil if it is to stay as it is.
func narrowed(n *graph.Node) graph.Attrs {
	if rounded[n.Op()] == 0 || n.DType() != array.Float32 || n.FullPrecision() {
		return nil
	}
	if attrs := n.Attrs().(attr.Narrowable).Narrowed(n); attrs != n.Attrs() {
		return attrs
	}
	return nil
}

func isBackward(n *graph.Node) bool { return n.Origin() != nil }

// onlyMoves reports whether n holds nothing but elements of its float operands.
func onlyMoves(n *graph.Node) bool {
	return n.Op().Storage && (n.Op().View != nil || n.Op() == ir.Concat)
}

// usesOf returns those of each node of a region, given those of its results.
func usesOf(r *graph.Region, results []uses) []uses {
	all := make([]uses, len(r.Nodes()))
	for i, n := range r.Results() {
		all[n.ID()] |= results[i]
	}
	for _, n := range slices.Backward(r.Nodes()) {
		if n.Index() > 0 {
			continue
		}
		if loop, ok := n.Attrs().(attr.Loop); ok {
			params := usesOf(loop.Body, usesOfResults(n, all))
			for p := range loop.Body.Params() {
				if p < loop.Carried {
					params[p] = params[p]&hidden | exactUse(n)
				}
				for operand, end := loop.Operands(p); operand < end; operand++ {
					all[n.Inputs()[operand].ID()] |= params[p]
				}
			}
			continue
		}
		outputs := union(ir.LookUp(all, n.Outputs()))
		for k, in := range n.Inputs() {
			all[in.ID()] |= useBy(n, k, outputs)
		}
	}
	return all
}

func union(list []uses) (all uses) {
	for _, u := range list {
		all |= u
	}
	return all
}

// usesOfResults returns those of the results of a loop's body. A state is never narrow.
func usesOfResults(n *graph.Node, all []uses) []uses {
	loop, results := n.Attrs().(attr.Loop), ir.LookUp(all, n.Outputs())
	state := union(results)&hidden | exactUse(n)
	if !isBackward(n) && slices.ContainsFunc(loop.Body.Nodes(), func(inner *graph.Node) bool { return narrowed(inner) != nil }) {
		state |= hidden
	}
	for i := range loop.Carried {
		results[i] = state
	}
	return results
}

func exactUse(n *graph.Node) uses {
	if isBackward(n) {
		return wideLater
	}
	return wide
}

// useBy returns how n uses operand k, given how its own outputs are used.
func useBy(n *graph.Node, k int, outputs uses) uses {
	switch {
	case onlyMoves(n):
		return outputs
	case k < rounded[n.Op()] && narrowed(n) != nil:
		use := multiplied | hidden
		if isBackward(n) {
			use = multipliedLater
		}
		if op := n.Op(); op == convWeightGrad || k == 0 && (op == conv || op == convTranspose) {
			use |= convolved
		}
		return use
	case isBackward(n) && !n.FullPrecision() && slices.Contains(rough[n.Op()], k):
		return roughlyLater
	default:
		return outputs&hidden | exactUse(n)
	}
}

// Smaller values save too little for the op that converts them.
const minNarrowElements = 256

// gainsByNarrowing reports whether a computed value should also be made in bfloat16.
func gainsByNarrowing(n *graph.Node, u uses) bool {
	switch {
	case n.DType() != array.Float32 || n.Shape().Size() < minNarrowElements:
		return false
	case u&convolved != 0: // A gradient is not kept, and would not repay a pass of its own.
		return !isBackward(n) || ir.Fusable(n)
	case u&wideLater != 0:
		return false
	case isBackward(n): // A gradient that is then never stored as float32.
		return u&multipliedLater != 0 && u&wide == 0 && ir.Fusable(n)
	default: // An activation that is then not kept as float32.
		return u&multipliedLater != 0 || u&roughlyLater != 0 && u&hidden != 0
	}
}
