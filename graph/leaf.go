package graph

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// Leaves have no operands and no rules: the executor supplies their values.
var (
	inputOp    = &Op{Name: "input"}
	variableOp = &Op{Name: "variable"}
	constantOp = &Op{Name: "constant"}
	paramOp    = &Op{Name: "parameter"}
)

type (
	inputName string
	constant  struct{ value *array.Array }
	// scalar identifies a constant by its bits, so that 0 and -0 stay apart.
	scalar struct {
		dtype array.DType
		bits  [8]byte
	}
)

// Input returns a node whose value each run is given under name.
func (g *Graph) Input(name string, dtype array.DType, shape ...int) *Node {
	g = g.orFaulty()
	t := Type{dtype, slices.Clone(shape)}
	switch err := t.check(); {
	case g.fault != nil:
		return g.invalid()
	case slices.Contains(shape, -1):
		return g.Fail("input", errors.Errorf("%q: shape %v has a negative axis; shapes are static, and a reprise.Func compiles for each", name, t.Shape))
	case err != nil:
		return g.Fail("input", errors.Wrapf(err, "%q", name))
	case g.inputs[name] != nil:
		return g.Fail("input", errors.Errorf("the graph already has an input named %q", name))
	}
	g.inputs[name] = g.leaf(inputOp, inputName(name), t)
	return g.inputs[name]
}

// Read returns the node for the value that v has at the start of a run. It is
// the same node each time, except under [Graph.Substitute].
func (g *Graph) Read(v *Variable) *Node {
	g = g.orFaulty()
	if n := g.substitutes[v]; n != nil {
		return n
	}
	stored := g.readStored(v)
	if !stored.Valid() || v.decode == nil {
		return stored
	}
	if g.decoded[v] == nil {
		g.decoded[v] = g.decode(v, stored)
	}
	return g.decoded[v]
}

// decode builds outside any open region, as a leaf does, so that all of the graph may use the result.
func (g *Graph) decode(v *Variable, stored *Node) *Node {
	open := g.open
	g.open = g.top
	defer func() { g.open = open }()
	if v.scales == nil {
		return v.decode(stored, nil)
	}
	return v.decode(stored, g.readStored(v.scales))
}

func (g *Graph) readStored(v *Variable) *Node {
	if v.value() == nil || g.fault != nil {
		return g.Fail("variable", errNoVariable)
	}
	if g.reads[v] == nil {
		g.reads[v] = g.leaf(variableOp, v, v.Type())
	}
	return g.reads[v]
}

// Const returns a node that holds a copy of a. Equal scalars share one node.
func (g *Graph) Const(a *array.Array) *Node {
	g = g.orFaulty()
	if a == nil || a.DType() == array.Invalid {
		return g.Fail("constant", errors.New("the array is nil"))
	}
	return g.constant(a.Clone())
}

func (g *Graph) constant(a *array.Array) *Node {
	if g.fault != nil {
		return g.invalid()
	}
	if a.Rank() > 0 || a.DType() == array.String {
		return g.leaf(constantOp, constant{a}, TypeOf(a))
	}
	key := scalar{dtype: a.DType()}
	copy(key.bits[:], a.Bytes())
	n := g.scalars[key]
	if n == nil {
		n = g.add(g.top, constantOp, constant{a}, nil, []Type{TypeOf(a)}, provenance{})
		g.scalars[key] = n
	}
	return n
}

func (g *Graph) leaf(op *Op, attrs Attrs, t Type) *Node {
	return g.add(g.top, op, attrs, nil, []Type{t}, g.provenance())
}

// InputName returns the name of an input node, and whether n is one.
func (n *Node) InputName() (string, bool) {
	name, ok := n.Attrs().(inputName)
	return string(name), ok
}

// Variable returns the variable that n reads, or nil.
func (n *Node) Variable() *Variable {
	if n.Op() != variableOp {
		return nil
	}
	v, _ := n.attrs.(*Variable)
	return v
}

// Constant returns the value of a constant node, or nil. Do not change it.
func (n *Node) Constant() *array.Array {
	c, _ := n.Attrs().(constant)
	return c.value
}
