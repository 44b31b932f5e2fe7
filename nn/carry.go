package nn

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Carry holds state from one batch to the next, as truncated backpropagation
// through time needs. No gradient passes through it. Training and evaluation
// each have their own, so validating does not disturb a run.
type Carry struct {
	Scope
	Training   *graph.Variable `nn:",carried"`
	Evaluation *graph.Variable `nn:",carried"`
}

// NewCarry returns zero state of the given shape for each of up to rows rows.
func NewCarry(rows int, shape ...int) *Carry {
	c := &Carry{}
	shape = append([]int{rows}, shape...)
	c.Training, c.Evaluation = c.buffer(0, shape...), c.buffer(0, shape...)
	return c
}

// buffer is constant for a variable that is never trained.
func (s *Scope) buffer(value float64, shape ...int) *graph.Variable {
	v := s.constant(value, shape...)
	if v != nil {
		v.SetTrainable(false)
	}
	return v
}

// Load returns the state of the first rows rows, as the last run left it.
func (c *Carry) Load(g *graph.Graph, rows int) *graph.Node {
	defer c.Enter(g)()
	return nodes.Slice(c.read(g, rows), 0, 0, rows)
}

// Store keeps state for the next run. Rows beyond its own stay as they are.
func (c *Carry) Store(state *graph.Node) {
	g, rows := state.Graph(), state.Dim(0)
	defer c.Enter(g)()
	old := c.read(g, rows)
	if all := old.Dim(0); rows < all {
		state = nodes.Concat(0, state, nodes.Slice(old, 0, rows, all))
	}
	g.Assign(old.Variable(), state)
}

// read returns all of the state for the graph's mode.
func (c *Carry) read(g *graph.Graph, rows int) *graph.Node {
	var state *graph.Node
	switch g.Mode() {
	case graph.Training:
		state = g.Read(c.Training)
	case graph.Evaluation:
		state = g.Read(c.Evaluation)
	default:
		return g.Fail("carry", errNoMode)
	}
	if rows > state.Dim(0) {
		return g.Fail("carry", errors.Errorf("the batch has %d rows, but the carry was made for %d", rows, state.Dim(0)))
	}
	return state
}
