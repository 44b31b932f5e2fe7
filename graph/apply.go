package graph

import (
	"slices"

	"github.com/pkg/errors"
)

var (
	errNilNode     = errors.New("an operand is a nil node")
	errForeignNode = errors.New("the operands belong to different graphs; a Variable can be shared, a Node cannot")
	errEscapedNode = errors.New("an operand was built inside a loop body or a branch that has ended; return it from there")
	errNoGraph     = errors.New("the graph is nil, or was not made by graph.New")
	errNoVariable  = errors.New("the variable is nil, or was not made by NewVariable")
)

// Apply builds a node for an op with one output and at least one operand.
// The attributes may be nil.
func Apply(op *Op, attrs Attrs, inputs ...*Node) *Node {
	g := Of(inputs...)
	if n := g.apply(op, 1, attrs, inputs); n != nil {
		return n
	}
	return g.invalid()
}

// maxOutputs bounds the nodes that a failed ApplyN returns.
const maxOutputs = 1 << 20

// ApplyN is Apply for an op with count outputs. It returns that many nodes,
// also after a fault, unless the count itself is absurd.
func ApplyN(op *Op, count int, attrs Attrs, inputs ...*Node) []*Node {
	g := Of(inputs...)
	if n := g.apply(op, count, attrs, inputs); n != nil {
		return slices.Clone(n.Outputs())
	}
	if count > maxOutputs {
		count = 1
	}
	return slices.Repeat([]*Node{g.invalid()}, max(count, 0))
}

// Fail records a fault that a builder called op found in its arguments, and
// returns an invalid node. An earlier fault, or a nil operand, takes precedence.
func Fail(op string, err error, inputs ...*Node) *Node {
	return Of(inputs...).Fail(op, err, inputs...)
}

// Fail is the function Fail for a builder that may have no operands.
func (g *Graph) Fail(op string, err error, inputs ...*Node) *Node {
	g = g.orFaulty()
	if g.accept(op, inputs) {
		g.fail(op, err, inputs...)
	}
	return g.invalid()
}

// Of returns the graph of the first node that has one, or else a new graph
// that holds a fault.
func Of(nodes ...*Node) *Graph {
	for _, n := range nodes {
		if n != nil && n.graph != nil {
			return n.graph
		}
	}
	return nilNode.Graph()
}

// Check reports whether the nodes can be operands here: all valid, of one
// graph without a fault, and not from a finished region. If not, it records
// the fault under the name op.
func Check(op string, nodes ...*Node) bool { return Of(nodes...).accept(op, nodes) }

// apply returns the first output, or nil after a fault.
func (g *Graph) apply(op *Op, count int, attrs Attrs, inputs []*Node) *Node {
	if op == nil || !op.registered {
		g.Fail("apply", errors.New("the op is not a result of Register"), inputs...)
		return nil
	}
	if !g.accept(op.Name, inputs) {
		return nil
	}
	types, err := g.inferTypes(op, attrs, inputs)
	if err == nil && (len(types) != count || count == 0) {
		err = errors.Errorf("the op has %d outputs, and was applied for %d", len(types), count)
	}
	if err != nil {
		g.fail(op.Name, err, inputs...)
		return nil
	}
	return g.add(g.open, op, attrs, inputs, types, g.provenance())
}

// isComparable looks attrs up in a map, which panics if it is not. Reflection would allocate for each node.
func isComparable(attrs Attrs) (ok bool) {
	defer func() { ok = recover() == nil }()
	_ = map[Attrs]bool(nil)[attrs]
	return true
}

func (g *Graph) inferTypes(op *Op, attrs Attrs, inputs []*Node) (types []Type, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = errors.Errorf("the shape rule panicked: %v", r)
		}
	}()
	if !isComparable(attrs) {
		return nil, errors.Errorf("attributes of type %T are not comparable; use Ints for a list", attrs)
	}
	g.types = g.types[:0]
	for _, in := range inputs {
		if in.typ.DType.IsStorage() && !op.Storage {
			return nil, errors.Errorf("%v is a type for storage, which this op does not read; Cast the operand", in.typ.DType)
		}
		g.types = append(g.types, in.typ)
	}
	if types, err = op.Shape(g.types, attrs); err != nil {
		return nil, err
	}
	for _, t := range types {
		if err := t.check(); err != nil {
			return nil, err
		}
	}
	return types, nil
}

// accept reports whether inputs can be operands in g, and records why not.
func (g *Graph) accept(op string, inputs []*Node) bool {
	for _, in := range inputs {
		switch {
		case g.fault != nil:
		case in == nil || in.graph == nil:
			g.fail(op, errNilNode, inputs...)
		case in.graph.fault != nil:
			g.fault = in.graph.fault
		case in.graph != g:
			g.fail(op, errForeignNode, inputs...)
		case in.region.closed:
			g.fail(op, errEscapedNode, inputs...)
		}
	}
	return g.fault == nil
}

func (g *Graph) invalid() *Node { return &Node{graph: g} }

// add appends one node per type to a region, and returns the first.
func (g *Graph) add(r *Region, op *Op, attrs Attrs, inputs []*Node, types []Type, from provenance) *Node {
	var first *Node
	var siblings *[]*Node
	if len(types) > 1 {
		siblings = new([]*Node)
	}
	own := slices.Clone(inputs)
	for _, t := range types {
		n := g.allocate()
		*n = Node{graph: g, region: r, op: op, attrs: attrs, inputs: own, siblings: siblings, typ: t, id: g.nextID, provenance: from}
		g.nextID++
		if r != g.top {
			r.nodes = append(r.nodes, n)
		}
		if siblings != nil {
			*siblings = append(*siblings, n)
		}
		if first == nil {
			first = n
		}
	}
	if first.HasEffect() {
		r.effects = append(r.effects, first)
	}
	return first
}

func (g *Graph) allocate() *Node {
	if len(g.spare) == 0 {
		g.spare = make([]Node, min(8+g.nextID/4, 512))
	}
	n := &g.spare[0]
	g.spare = g.spare[1:]
	return n
}
