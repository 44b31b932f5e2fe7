// Package graph is the intermediate representation: graphs of nodes, the ops
// that nodes apply, and the variables that outlive graphs.
//
// Building never panics and returns no errors. The first fault sticks to the
// graph, every later op returns an invalid node, and compiling reports that
// fault with the user's file and line. A node's type and shape are known as
// soon as it is built, and never change.
//
// One goroutine at a time may build a graph. Variables are safe to share.
package graph

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Mode says what a graph is for. Layers that differ between training and
// evaluation refuse a graph whose mode is Unspecified.
type Mode uint8

// The modes.
const (
	Unspecified Mode = iota
	Training
	Evaluation
)

// Graph is a computation under construction.
type Graph struct {
	sealedRewriter

	mode  Mode
	fault error

	top, open *Region // open is where new nodes go
	nextID    int
	spare     []Node // nodes are allocated in blocks
	types     []Type // reused for the argument of shape rules

	inputs      map[string]*Node
	reads       map[*Variable]*Node
	scalars     map[scalar]*Node
	assignments []Assignment
	assigned    map[*Variable]bool

	randomKey     *Node
	randomCounter int64

	scope     string
	sources   map[source]*source
	inherited *provenance
}

// New returns an empty graph whose mode is Unspecified.
func New() *Graph { return NewWithMode(Unspecified) }

// NewWithMode returns an empty graph for training or for evaluation.
func NewWithMode(mode Mode) *Graph {
	top := &Region{}
	g := &Graph{
		mode:     mode,
		top:      top,
		open:     top,
		inputs:   map[string]*Node{},
		reads:    map[*Variable]*Node{},
		scalars:  map[scalar]*Node{},
		assigned: map[*Variable]bool{},
		sources:  map[source]*source{},
	}
	g.sealedRewriter = sealed.New(rewriter{g})
	return g
}

// Mode returns the mode that the graph was made with.
func (g *Graph) Mode() Mode { return g.mode }

// Err returns the graph's first fault, an *Error, or nil.
func (g *Graph) Err() error { return g.fault }

// Scope adds name to the dotted path that new nodes are labelled with, until
// the returned function is called:
//
//	defer g.Scope("encoder")()
func (g *Graph) Scope(name string) (leave func()) {
	outer := g.scope
	if outer != "" && name != "" {
		g.scope += "."
	}
	g.scope += name
	return func() { g.scope = outer }
}

// OpenScope returns the dotted path that new nodes are labelled with.
func (g *Graph) OpenScope() string { return g.scope }

// Assignment is a value that a successful run stores in a variable.
type Assignment struct {
	Variable *Variable
	Value    *Node
}

// Assign stores value in v at the end of each successful run of any program
// compiled from g. Throughout the run, v reads as it was at the start.
func (g *Graph) Assign(v *Variable, value *Node) {
	switch {
	case !g.accept("assign", []*Node{value}):
	case v.value() == nil:
		g.fail("assign", errNoVariable, value)
	case g.open != g.top:
		g.fail("assign", errors.New("a loop body or a branch cannot assign: return the value and assign it outside"), value)
	case !v.Type().Equal(value.typ):
		g.fail("assign", errors.Errorf("variable %s holds %v", v, v.Type()), value)
	case g.assigned[v]:
		g.fail("assign", errors.Errorf("variable %s is already assigned in this graph", v), value)
	default:
		g.assigned[v] = true
		g.assignments = append(g.assignments, Assignment{v, value})
	}
}

// Assignments returns the graph's assignments in the order they were made.
func (g *Graph) Assignments() []Assignment { return slices.Clone(g.assignments) }

// Effects returns the nodes that run whether or not an output needs them, in
// the order they were built.
func (g *Graph) Effects() []*Node { return slices.Clone(g.top.effects) }

// SetRandomKey sets the node that later random ops draw from: an int64 vector
// of a seed and a step. The same key gives the same numbers.
func (g *Graph) SetRandomKey(key *Node) { g.randomKey = key }

// RandomKey returns the node given to SetRandomKey, or nil.
func (g *Graph) RandomKey() *Node { return g.randomKey }

// NextRandomStream returns a number that no other random op of g has. An op
// takes it as an operand, not an attribute, so that the turns of a loop match.
func (g *Graph) NextRandomStream() int64 {
	g.randomCounter++
	return g.randomCounter
}
