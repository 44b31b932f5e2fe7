package compile

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// builder makes the nodes of one region, and makes equal ones only once.
type builder struct {
	*compiler
	g    *graph.Graph
	made map[application]*graph.Node
}

type application struct {
	op     *graph.Op
	attrs  graph.Attrs
	inputs [3]*graph.Node
}

// inner returns a builder for a region that is opened inside b's.
func (b *builder) inner() *builder {
	return &builder{compiler: b.compiler, g: b.g, made: map[application]*graph.Node{}}
}

// copy applies the op of n to other operands, and returns the first output.
func (b *builder) copy(n *graph.Node, inputs ...*graph.Node) *graph.Node {
	key := application{op: n.Op(), attrs: n.Attrs()}
	if len(inputs) > len(key.inputs) || n.HasEffect() || b.recomputing && len(inputs) > 0 && !isView(n) {
		return sealed.Open(b.g).Copy(n, inputs...)
	}
	copy(key.inputs[:], inputs)
	made := b.made[key]
	if made == nil {
		made = sealed.Open(b.g).Copy(n, inputs...)
		b.made[key] = made
	}
	return made
}

// loopSpec is the operands of a loop that differ from turn to turn.
type loopSpec struct {
	turns           int
	reverse         bool
	carried, sliced []*graph.Node
	tabled          [][]*graph.Node
}

// loop builds a loop and returns its outputs. The body is given the carried,
// sliced and tabled parameters in that order, and may use outer nodes freely.
func (b *builder) loop(spec loopSpec, body func(b *builder, params []*graph.Node) []*graph.Node) []*graph.Node {
	types := typesOf(spec.carried)
	for _, whole := range spec.sliced {
		types = append(types, graph.Type{DType: whole.DType(), Shape: whole.Shape()[1:]})
	}
	for _, table := range spec.tabled {
		types = append(types, table[0].Type())
	}
	count := 0
	r, captured := b.g.Region(types, func(params []*graph.Node) []*graph.Node {
		results := body(b.inner(), params)
		count = len(results)
		return results
	})
	operands := slices.Concat(spec.carried, spec.sliced, slices.Concat(spec.tabled...), captured)
	attrs := attr.Loop{Body: r, Turns: spec.turns, Reverse: spec.reverse, Carried: len(spec.carried), Sliced: len(spec.sliced), Tabled: len(spec.tabled)}
	return graph.ApplyN(loopOp, count, attrs, operands...)
}
