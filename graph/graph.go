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

// String returns "training", "evaluation" or "unspecified".
func (m Mode) String() string {
	switch m {
	case Training:
		return "training"
	case Evaluation:
		return "evaluation"
	default:
		return "unspecified"
	}
}

// Graph is a computation under construction. Make one with [New] or
// [NewWithMode]; any other, nil included, acts as a graph that holds a fault.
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
	decoded     map[*Variable]*Node
	scalars     map[scalar]*Node
	substitutes map[*Variable]*Node
	assignments []Assignment
	assigned    map[*Variable]int // the place in assignments

	randomKey     *Node
	randomCounter int64
	keys          map[int64]*Variable // by seed; the graphs of a Func share them

	derivatives []derivative // taken in the open regions
	stepResults []*Node

	scope         string
	statement     string
	fullPrecision bool
	withoutLines  bool
	part          *part
	sources       map[source]*source
	inherited     *provenance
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
		decoded:  map[*Variable]*Node{},
		scalars:  map[scalar]*Node{},
		assigned: map[*Variable]int{},
		sources:  map[source]*source{},
	}
	g.sealedRewriter = sealed.New(rewriter{g})
	if mode > Evaluation {
		g.fail("", errors.Errorf("there is no mode %d", mode))
	}
	return g
}

// faultyGraph returns a new graph that holds a fault.
func faultyGraph(err error) *Graph {
	g := New()
	g.fail("", err)
	return g
}

// orFaulty stands in for a graph that New did not make.
func (g *Graph) orFaulty() *Graph {
	if g == nil || g.top == nil {
		return faultyGraph(errNoGraph)
	}
	return g
}

// Mode returns the mode that the graph was made with.
func (g *Graph) Mode() Mode { return g.orFaulty().mode }

// Err returns the graph's first fault, an *Error, or nil.
func (g *Graph) Err() error { return g.orFaulty().fault }

// Scope adds name to the dotted path that new nodes are labelled with, until
// the returned function is called:
//
//	defer g.Scope("encoder")()
func (g *Graph) Scope(name string) (leave func()) {
	g = g.orFaulty()
	outer := g.scope
	if outer != "" && name != "" {
		g.scope += "."
	}
	g.scope += name
	return func() { g.scope = outer }
}

// KeepFullPrecision exempts new nodes and their gradients from mixed precision,
// until the returned function is called:
//
//	defer g.KeepFullPrecision()()
func (g *Graph) KeepFullPrecision() (leave func()) {
	g = g.orFaulty()
	outer := g.fullPrecision
	g.fullPrecision = true
	return func() { g.fullPrecision = outer }
}

// OpenScope returns the dotted path that new nodes are labelled with.
func (g *Graph) OpenScope() string { return g.orFaulty().scope }

// Effects returns the nodes that run whether or not an output needs them, in
// the order they were built.
func (g *Graph) Effects() []*Node { return slices.Clone(g.orFaulty().top.effects) }

// SetRandomKey sets the node that later random ops draw from: an int64 vector
// of a seed and a step. The same key gives the same numbers.
func (g *Graph) SetRandomKey(key *Node) { g.orFaulty().randomKey = key }

// RandomKey returns the node given to SetRandomKey, or nil.
func (g *Graph) RandomKey() *Node { return g.orFaulty().randomKey }

// NextRandomStream returns a number that no other random op of g has. An op
// takes it as an operand, not an attribute, so that the turns of a loop match.
func (g *Graph) NextRandomStream() int64 {
	g = g.orFaulty()
	g.randomCounter++
	return g.randomCounter
}
