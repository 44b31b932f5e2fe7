// Package export writes graphs as ONNX.
//
// The compiler's passes give a region, whose ops are translated by name into a
// program of ONNX operators. Shapes are static there, so an axis is made free by
// translating the same function at several lengths: the programs may differ only
// in their constants, and those that do are computed from the lengths of the inputs.
package export

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// A value is a leaf, a parameter of a block, or an output of a node.
type value struct {
	id       int
	producer *node

	// A leaf has one of these. Each use of a literal has a value of its own,
	// since two that are equal at one length need not be so at another.
	literal  *array.Array
	variable *graph.Variable
	input    string
}

// A node applies an operator, or a function of the program.
type node struct {
	op         proto.Operator
	calls      *block
	in, out    []*value
	attributes []*proto.Message
	subgraphs  []subgraph
	// relies lists lengths for which alone the attributes are right.
	relies []int
	order  []int // of a Transpose
	source *graph.Node
}

type subgraph struct {
	attribute string
	*block
}

// A block is the main graph, a function or a subgraph.
type block struct {
	params, results []*port
	nodes           []*node
}

// A port is a parameter or a result of a block.
type port struct {
	*value
	graph.Type
}

// A program is a translated graph.
type program struct {
	main      *block
	functions []*block // callees first
}

// with gives attributes to the node that has just made v.
func (v *value) with(attributes ...*proto.Message) *value {
	v.producer.attributes = append(v.producer.attributes, attributes...)
	return v
}

// prune drops the nodes that neither the results nor the live values need, and adds to those.
func (b *block) prune(live map[*value]bool) {
	for _, result := range b.results {
		live[result.value] = true
	}
	isDead := func(n *node) bool { return !slices.ContainsFunc(n.out, func(v *value) bool { return live[v] }) }
	for _, n := range slices.Backward(b.nodes) {
		if isDead(n) {
			continue
		}
		for _, in := range n.in {
			live[in] = true
		}
		for _, inner := range n.subgraphs {
			inner.prune(live)
		}
	}
	b.nodes = slices.DeleteFunc(b.nodes, isDead)
}

// An outline lists the parts of a program in a fixed order.
type outline struct {
	nodes    []*node
	ports    []*port
	literals []*value
	readers  []*graph.Node // of each literal, if any
}

func (p *program) outline() *outline {
	o := &outline{}
	for _, b := range append(slices.Clone(p.functions), p.main) {
		o.add(b)
	}
	return o
}

func (o *outline) add(b *block) {
	o.ports = append(append(o.ports, b.params...), b.results...)
	for _, n := range b.nodes {
		o.nodes = append(o.nodes, n)
		for _, in := range n.in {
			if in != nil && in.literal != nil {
				o.literals, o.readers = append(o.literals, in), append(o.readers, n.source)
			}
		}
		for _, inner := range n.subgraphs {
			o.add(inner.block)
		}
	}
}
