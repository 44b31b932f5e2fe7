package ir

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Builder makes the nodes of one region, and makes equal ones only once.
type Builder struct {
	Graph    *graph.Graph
	rewriter *Rewriter
	made     applications
}

// inner returns a builder for a region that is opened inside b's.
func (b *Builder) inner() *Builder {
	return &Builder{rewriter: b.rewriter, Graph: b.Graph}
}

// Copy applies the op of n to other operands, and returns the first output.
func (b *Builder) Copy(n *graph.Node, inputs ...*graph.Node) *graph.Node {
	key := application{op: n.Op(), attrs: n.Attrs(), fullPrecision: n.FullPrecision()}
	if len(inputs) > len(key.inputs) || n.HasEffect() || b.rewriter.KeepEqualNodes && len(inputs) > 0 && !IsView(n) {
		return sealed.Open(b.Graph).Copy(n, inputs...)
	}
	copy(key.inputs[:], inputs)
	return b.made.once(key, func() *graph.Node { return sealed.Open(b.Graph).Copy(n, inputs...) })
}

// Apply is graph.Apply that builds equal nodes once. It takes up to three operands.
func (b *Builder) Apply(op *graph.Op, attrs graph.Attrs, inputs ...*graph.Node) *graph.Node {
	key := application{op: op, attrs: attrs}
	copy(key.inputs[:len(inputs)], inputs)
	return b.made.once(key, func() *graph.Node { return graph.Apply(op, attrs, inputs...) })
}

// LoopSpec is the operands of a loop that differ from turn to turn.
type LoopSpec struct {
	Turns           int
	Reverse         bool
	Carried, Sliced []*graph.Node
	Tabled          [][]*graph.Node
}

// Loop builds a loop and returns its outputs. The body is given the carried,
// sliced and tabled parameters in that order, and may use outer nodes freely.
func (b *Builder) Loop(spec LoopSpec, body func(b *Builder, params []*graph.Node) []*graph.Node) []*graph.Node {
	if len(spec.Carried)+len(spec.Sliced)+len(spec.Tabled) == 0 { // An op finds its graph through an operand.
		spec.Sliced = []*graph.Node{nodes.Zeros(b.Graph, array.Bool, spec.Turns)}
	}
	types := TypesOf(spec.Carried)
	for _, whole := range spec.Sliced {
		types = append(types, graph.Type{DType: whole.DType(), Shape: whole.Shape()[1:]})
	}
	for _, table := range spec.Tabled {
		types = append(types, table[0].Type())
	}
	count := 0
	r, captured := b.Graph.Region(types, func(params []*graph.Node) []*graph.Node {
		results := body(b.inner(), params)
		if len(results) == 0 { // The loop is there for its effects, and an op needs an output.
			results = []*graph.Node{nodes.Zeros(b.Graph, array.Bool)}
		}
		count = len(results)
		return results
	})
	operands := slices.Concat(spec.Carried, spec.Sliced, slices.Concat(spec.Tabled...), captured)
	attrs := attr.Loop{Body: r, Turns: spec.Turns, Reverse: spec.Reverse, Carried: len(spec.Carried), Sliced: len(spec.Sliced), Tabled: len(spec.Tabled)}
	return graph.ApplyN(Loop, count, attrs, operands...)
}
