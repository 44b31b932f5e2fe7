package graph

import (
	"maps"
	"slices"

	"github.com/reprise-ml/reprise/array"
)

// What a Func and the compiler need to know of a graph that trains.

// AddStepResult notes a loss that an optimizer descends, or another result of its step.
func (w rewriter) AddStepResult(n *Node) { w.graph.stepResults = append(w.graph.stepResults, n) }

// StepResults returns what AddStepResult was given.
func (w rewriter) StepResults() []*Node { return w.graph.stepResults }

// Variables returns those that the graph reads, in no order.
func (w rewriter) Variables() []*Variable { return slices.Collect(maps.Keys(w.graph.reads)) }

// ShareKeys gives the graph the table of random keys that SharedKey keeps.
func (w rewriter) ShareKeys(bySeed map[int64]*Variable) { w.graph.keys = bySeed }

// SharedKey returns the random key of an earlier graph in place of a new one
// with the same seed, which would repeat its numbers.
func (w rewriter) SharedKey(key *Variable) *Variable {
	g, words := w.graph, array.Data[int64](key.Value())
	seed, step := words[0], words[1]
	earlier := g.keys[seed]
	if _, drawn := g.assigned[earlier]; earlier != nil && step == 0 && !drawn {
		return earlier
	}
	if earlier == nil && g.keys != nil {
		g.keys[seed] = key
	}
	return key
}
