package nodes

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// WhileOptions are the settings of While.
type WhileOptions struct {
	_ sealed.Growable

	// MaxTurns bounds the loop, which lets it be differentiated. The run fails if the
	// condition still holds after that many turns. Each turn that is left over costs
	// a copy of the states. Zero means no bound.
	MaxTurns int
}

// While replaces the states by what body makes of them, for as long as condition
// gives the bool scalar true, and returns the last ones. Both functions follow the
// rules of a Scan's body. Cancelling a run's context ends an endless loop.
func While(
	initial []*graph.Node, condition func(states []*graph.Node) *graph.Node, body func(states []*graph.Node) []*graph.Node, options WhileOptions,
) []*graph.Node {
	g := graph.Of(initial...)
	fail := func(err error) []*graph.Node {
		return slices.Repeat([]*graph.Node{g.Fail("While", err, initial...)}, max(len(initial), 1))
	}
	switch {
	case len(initial) == 0:
		g = graph.New()
		return fail(errors.New("there is no state"))
	case condition == nil || body == nil:
		return fail(errNilFunction)
	case options.MaxTurns < 0:
		return fail(errors.Errorf("MaxTurns is %d", options.MaxTurns))
	}
	// The loop's own first state says whether it goes on.
	tested := func(states []*graph.Node) []*graph.Node {
		if len(states) != len(initial) {
			states = fail(errors.Errorf("the body is given %d states and returns %d", len(initial), len(states)))
		}
		goesOn := condition(slices.Clone(states))
		if !goesOn.Type().Equal(graph.Type{DType: array.Bool}) {
			goesOn = g.Fail("While", errors.New("the condition must be a bool scalar; use Any or All"), goesOn)
		}
		return slices.Concat([]*graph.Node{goesOn}, states)
	}
	turn := func(states []*graph.Node) []*graph.Node { return tested(body(slices.Clone(states[1:]))) }
	if options.MaxTurns == 0 {
		return unboundedLoop(g, tested(initial), turn)[1:]
	}
	final, _ := Scan(tested(initial), nil, func(states, _ []*graph.Node) (next, _ []*graph.Node) {
		return Cond(states[0], func() []*graph.Node { return turn(states) }, func() []*graph.Node { return states }), nil
	}, ScanOptions{Turns: options.MaxTurns})
	ended := Assert(Not(final[0]), fmt.Sprintf("a While has not ended within its MaxTurns of %d", options.MaxTurns))
	return lists.Map(final[1:], func(state *graph.Node) *graph.Node { return After(state, ended) })
}

// unboundedLoop carries a random key as one more state, if a turn draws from it.
func unboundedLoop(g *graph.Graph, initial []*graph.Node, turn func([]*graph.Node) []*graph.Node) []*graph.Node {
	count := len(initial)
	draft, captured, _ := scan{graph: g, initial: initial}.draft(func(states, _ []*graph.Node) (next, _ []*graph.Node) { return turn(states), nil })
	if draft == nil {
		return slices.Repeat([]*graph.Node{invalid(initial...)}, count)
	}
	newKey := func() *graph.Node { return draw(g, keyDistribution, array.Int64, keyType.Shape) }
	if usedNodes(draft)[count] > 0 {
		initial = append(initial, newKey())
	}
	body, captured := g.Region(typesOf(initial), func(states []*graph.Node) []*graph.Node {
		c := newCopier(g, draft)
		c.bind(draft.Params()[:len(states)], states)
		c.bind(draft.Params()[count+1:], captured)
		if len(states) == count {
			return c.copyAll(draft.Results())
		}
		defer g.SetRandomKey(g.RandomKey())
		g.SetRandomKey(states[count])
		return append(c.copyAll(draft.Results()), newKey())
	})
	return applyRegions(g, whileOp, len(initial), attr.While{Body: body}, slices.Concat(initial, captured))[:count:count]
}

var whileOp = graph.Register(graph.Op{
	Name:    "while",
	Storage: true,
	Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
		results, err := resultTypes(attrs.(attr.While).Body, in)
		for i, t := range results {
			if !t.Equal(in[i]) {
				return nil, errors.Errorf("state %d enters the body as %v and leaves it as %v", i-1, in[i], t)
			}
		}
		return results, err
	},
	Backward: func(b *graph.Backward) []*graph.Node {
		b.In[0].Graph().Fail("While", errors.New("a loop without a bound has no gradient; set WhileOptions.MaxTurns, or put StopGradient around its results"))
		return make([]*graph.Node, len(b.In))
	},
})
