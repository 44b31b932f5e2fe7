package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// ScanBody builds one turn of a Scan. It is given the states and one row of
// each sequence, and returns the next states and the turn's outputs.
type ScanBody = func(states, rows []*graph.Node) (next, outputs []*graph.Node)

// ScanOptions are the settings of Scan.
type ScanOptions struct {
	_ sealed.Growable

	// Turns is the number of turns when there are no sequences. With sequences
	// it must be 0 or their length.
	Turns int
	// Reverse visits the rows from the last to the first. The output of the turn
	// that reads row t is still row t.
	Reverse bool
}

// Scan runs body once per position of the first axis of the sequences. It
// returns the last states, and each output stacked along a new first axis.
//
// The body is built once. It may use outer nodes, which get gradients like any
// operand, and its random ops draw new numbers in each turn. The backward pass
// keeps the states of every turn and computes the rest of the body again.
//
// A state keeps its type and shape, and need not be a float. Nothing is kept of one
// that is only added to, as in Add(state, x). With no turns, the last states are the
// first.
func Scan(initial, sequences []*graph.Node, body ScanBody, options ScanOptions) (final, outputs []*graph.Node) {
	operands := slices.Concat(initial, sequences)
	g := graph.Of(operands...)
	if len(operands) == 0 {
		g = graph.New()
		g.Fail("Scan", errors.New("there is neither a state nor a sequence"))
	}
	turns, err := countTurns(sequences, options.Turns)
	if body == nil {
		err, body = errors.New("the body is nil"), func(states, _ []*graph.Node) (_, _ []*graph.Node) { return states, nil }
	}
	if graph.Check("Scan", operands...) && err != nil {
		g.Fail("Scan", err, operands...)
	}
	s := scan{graph: g, turns: turns, reverse: options.Reverse, initial: initial, sequences: sequences}
	return s.build(body)
}

func countTurns(sequences []*graph.Node, turns int) (int, error) {
	if turns < 0 {
		return 0, errors.Errorf("the number of turns is %d", turns)
	}
	for i, sequence := range sequences {
		if sequence.Rank() == 0 {
			return 0, errors.Errorf("sequence %d is a scalar, and has no rows", i)
		}
		if i == 0 && turns == 0 {
			turns = sequence.Dim(0)
		}
		if sequence.Dim(0) != turns {
			return 0, errors.Errorf("sequence %d has %d rows, and there are %d turns", i, sequence.Dim(0), turns)
		}
	}
	return turns, nil
}

// scan is a loop under construction.
type scan struct {
	graph              *graph.Graph
	turns              int
	reverse            bool
	initial, sequences []*graph.Node
}

func (s scan) build(body ScanBody) (final, outputs []*graph.Node) {
	g, carried := s.graph, len(s.initial)
	draft, captured, outputCount := s.draft(body)
	if draft == nil {
		failed := []*graph.Node{g.Fail("Scan", errors.New("the body is invalid"))}
		return slices.Repeat(failed, carried), slices.Repeat(failed, outputCount)
	}

	// Only now is it known which sequences the body reads, the keys among them.
	used := usedNodes(draft)
	operands, params := slices.Clone(s.initial), mathx.Below(carried)
	for i := range len(s.sequences) + 1 {
		// Apply finds the graph through an operand, so a loop without states keeps its first sequence.
		if used[carried+i] > 0 || carried+i == 0 {
			operands, params = append(operands, s.sequence(i)), append(params, carried+i)
		}
	}
	loop := attr.Loop{Turns: s.turns, Carried: carried, Sliced: len(params) - carried, Reverse: s.reverse}
	loop.Body, captured = g.Region(typesOf(pick(draft.Params(), params)), func(args []*graph.Node) []*graph.Node {
		c := newCopier(g, draft)
		c.bind(pick(draft.Params(), params), args)
		c.bind(draft.Params()[len(draft.Params())-len(captured):], captured)
		return c.copyAll(slices.Concat(draft.Results(), keptStates(draft, carried), partsOfStates(draft, carried), effectValues(draft)))
	})
	count := carried + outputCount
	if loop.Body != nil {
		count = len(loop.Body.Results())
	}
	results := applyRegions(g, loopOp, count, loop, slices.Concat(operands, captured))
	return results[:carried:carried], slices.Clip(results[carried : carried+outputCount])
}

// draft makes a region of the body whose parameters are the states, the rows,
// and the turn's own random key.
func (s scan) draft(body ScanBody) (r *graph.Region, captured []*graph.Node, outputCount int) {
	g, types := s.graph, typesOf(s.initial)
	for _, sequence := range s.sequences {
		types = append(types, graph.Type{DType: sequence.DType(), Shape: sequence.Shape()[min(1, sequence.Rank()):]})
	}
	outerKey := g.RandomKey()
	defer g.SetRandomKey(outerKey)
	r, captured = g.Region(append(types, keyType), func(params []*graph.Node) []*graph.Node {
		if outerKey != nil {
			g.SetRandomKey(params[len(types)])
		}
		next, outputs := body(slices.Clone(params[:len(s.initial)]), slices.Clone(params[len(s.initial):len(types)]))
		if outputCount = len(outputs); len(next) != len(s.initial) {
			g.Fail("Scan", errors.Errorf("the body is given %d states and returns %d", len(s.initial), len(next)))
		} else {
			sealed.Open(g).CheckDerivatives(s.sources(params, next), attr.Flows)
		}
		return slices.Concat(next, outputs)
	})
	r, captured = hoist(g, r, captured, func(n *graph.Node) bool { return s.turns > 0 || isFixedView(n) })
	return r, captured, outputCount
}

// sources returns the nodes whose values each state and row takes in some turn.
func (s scan) sources(params, next []*graph.Node) map[*graph.Node][]*graph.Node {
	sources := map[*graph.Node][]*graph.Node{}
	for i, operand := range slices.Concat(s.initial, s.sequences) {
		if sources[params[i]] = []*graph.Node{operand}; i < len(next) && s.turns != 1 {
			sources[params[i]] = append(sources[params[i]], next[i])
		}
	}
	return sources
}

// sequence returns sequence i, and past the last one a random key for each turn.
func (s scan) sequence(i int) *graph.Node {
	if i < len(s.sequences) {
		return s.sequences[i]
	}
	return draw(s.graph, keyDistribution, array.Int64, slices.Concat([]int{s.turns}, keyType.Shape))
}

// keptStates returns the states whose value in each turn a backward pass may
// need. A running total is not one: keeping those would cost a copy of every
// weight's gradient per turn.
func keptStates(body *graph.Region, carried int) []*graph.Node {
	used := usedNodes(body)
	var kept []*graph.Node
	for i, state := range body.Params()[:carried] {
		first := body.Results()[i]
		for isAddition(first) && used[first.ID()] == 1 {
			first = first.Inputs()[0]
		}
		if isTotal := first == state && used[state.ID()] == 1; used[state.ID()] > 0 && !isTotal {
			kept = append(kept, state)
		}
	}
	return kept
}

// partsOfStates returns the small parts that a body reads of its states, also after
// it has changed them. With those kept, a backward pass needs no copy of a buffer per turn.
func partsOfStates(body *graph.Region, carried int) (parts []*graph.Node) {
	isState := make([]bool, len(body.Nodes()))
	for id, n := range body.Nodes() {
		switch {
		case id < carried:
			isState[id] = true
		case len(n.Inputs()) == 0 || !isState[n.Inputs()[0].ID()]:
		case attr.ReadsSmallPart(n):
			parts = append(parts, n)
		default:
			isState[id] = n.Op().InPlace || n.Op().View != nil
		}
	}
	return parts
}

// isAddition reports whether n adds to its first operand, which has its shape,
// and so has a gradient that reads neither.
func isAddition(n *graph.Node) bool {
	return (n.Op() == addOp || n.Op() == scatterAddOp || n.Op() == sliceAddOp) && n.Inputs()[0].Shape().Equal(n.Shape())
}
