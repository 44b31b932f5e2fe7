package graph

import (
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// Inputs offers named values to a function that builds a graph for them. Only
// those that it asks for become inputs of the graph. Names that start with
// "reprise." are the library's own.
type Inputs struct {
	graph *Graph
	types map[string]Type
}

// Inputs offers values of the given types as inputs of g.
func (g *Graph) Inputs(types map[string]Type) Inputs { return Inputs{g.orFaulty(), types} }

// Graph returns the graph being built.
func (in Inputs) Graph() *Graph { return in.graph.orFaulty() }

// Has reports whether there is a value with this name.
func (in Inputs) Has(name string) bool {
	_, ok := in.types[name]
	return ok
}

// Get returns the input with this name: the same node each time. A name that
// is not on offer is a fault.
func (in Inputs) Get(name string) *Node {
	g := in.Graph()
	if n := g.inputs[name]; n != nil {
		return n
	}
	t, ok := in.types[name]
	if !ok {
		offered := slices.DeleteFunc(slices.Sorted(maps.Keys(in.types)), func(name string) bool { return strings.HasPrefix(name, "reprise.") })
		return g.Fail("input", errors.Errorf("there is no input named %q, only %q", name, offered))
	}
	return g.Input(name, t.DType, t.Shape...)
}
