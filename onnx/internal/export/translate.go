package export

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// Lacks is the error that lists what ONNX has no form for.
type Lacks []string

func (l Lacks) Error() string { return fmt.Sprint([]string(l)) }

// A translation writes one application of an op, and returns its outputs.
type translation func(c call) []*value

// translations is filled by the files of each family of ops.
var translations = map[string]translation{}

func translateBy(table map[string]func(c call) *value) {
	for name, f := range table {
		translations[name] = func(c call) []*value { return []*value{f(c)} }
	}
}

// A translator is the state of one translation.
type translator struct {
	program
	open      *block
	lastID    int
	functions map[*graph.Region]*block
	lacks     map[string]bool
	err       error
	depth     int // of decompositions
}

// A call is an application that is being translated, with its translated operands.
type call struct {
	*translator
	n  *graph.Node
	in []*value
}

// translate takes a region, and the input or variable behind each of its parameters.
func translate(main *graph.Region, leaves []*graph.Node) (*program, error) {
	t := &translator{functions: map[*graph.Region]*block{}, lacks: map[string]bool{}}
	args := lists.Map(leaves, func(leaf *graph.Node) *value {
		v := t.newValue()
		v.variable = leaf.Variable()
		v.input, _ = leaf.InputName()
		return v
	})
	t.main = t.block(nil, ir.TypesOf(main.Results()), func([]*value) []*value { return t.inline(main, args) })
	if len(t.lacks) > 0 {
		return nil, Lacks(slices.Sorted(maps.Keys(t.lacks)))
	}
	t.main.prune(map[*value]bool{})
	return &t.program, t.err
}

func (t *translator) newValue() *value {
	t.lastID++
	return &value{id: t.lastID}
}

// block makes a block of the nodes that build adds.
func (t *translator) block(params, results []graph.Type, build func(params []*value) []*value) *block {
	b, outer := &block{}, t.open
	t.open = b
	for _, typ := range params {
		b.params = append(b.params, &port{t.newValue(), typ})
	}
	for i, v := range build(lists.Map(b.params, func(p *port) *value { return p.value })) {
		// ONNX wants each result to come from a node of the block, and to have a name of its own.
		b.results = append(b.results, &port{call{translator: t}.op("Identity", v), results[i]})
	}
	t.open = outer
	return b
}

// inline adds the nodes of a region to the open block.
func (t *translator) inline(r *graph.Region, args []*value) []*value {
	made := make([]*value, len(r.Nodes()))
	copy(made, args)
	read := func(n *graph.Node) *value {
		if a := n.Constant(); a != nil {
			return t.literal(a)
		}
		return made[n.ID()]
	}
	for _, n := range r.Nodes()[len(args):] {
		if n.Index() == 0 && n.Constant() == nil {
			copy(made[n.ID():], call{t, n, lists.Map(n.Inputs(), read)}.translate())
		}
	}
	return lists.Map(r.Results(), read)
}

func (c call) translate() []*value {
	op := c.n.Op()
	switch f := translations[op.Name]; {
	case op != graph.Lookup(op.Name): // The compiler has merged applications whose attributes differ.
		return c.refuse("op %s with changing attributes", op.Name)
	case f != nil:
		return f(c)
	case op.Decompose != nil:
		return c.decompose()
	}
	return c.refuse("op %s, which has neither an ONNX operator nor a Decompose rule", op.Name)
}

// refuse notes what is lacking, and stands in for the outputs so that the rest is looked at too.
func (c call) refuse(format string, args ...any) []*value {
	c.lacks[fmt.Sprintf(format, args...)] = true
	return c.add(proto.Operator{}, len(c.n.Outputs()), nil).out
}

func (c call) decompose() []*value {
	const deepest = 64
	op, g := c.n.Op(), graph.NewWithMode(graph.Evaluation)
	r, captured := g.Region(ir.TypesOf(c.n.Inputs()), func(in []*graph.Node) []*graph.Node {
		for i, operand := range c.n.Inputs() {
			if a := operand.Constant(); a != nil { // A rule may read it.
				in[i] = g.Const(a)
			}
		}
		return op.Decompose(in, c.n.Attrs())
	})
	switch {
	case c.err != nil:
	case r == nil:
		c.err = g.Err()
	case c.depth == deepest:
		c.err = errors.Errorf("%s: Decompose applies the op itself", op.Name)
	case len(captured) > 0 || !slices.EqualFunc(r.Results(), c.n.Outputs(), ir.SameType):
		c.err = errors.Errorf("%s: Decompose must give %v from its operands alone", op.Name, ir.TypesOf(c.n.Outputs()))
	default:
		c.depth++
		defer func() { c.depth-- }()
		return c.inline(r, c.in)
	}
	return c.add(proto.Operator{}, len(c.n.Outputs()), nil).out
}
