package nn

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// LengthMask returns bool [B, steps], true at the first lengths[b] steps of row
// b. A length outside [0, steps] fails the run.
func LengthMask(lengths *graph.Node, steps int) *graph.Node {
	if lengths.Rank() != 1 || !lengths.DType().IsInteger() {
		return graph.Fail("length_mask", errors.New("want one integer for each row"), lengths)
	}
	lengths = nodes.Cast(nodes.Unsqueeze(lengths, 1), array.Int64)
	fits := nodes.And(nodes.GreaterEqual(lengths, nodes.Like(lengths, 0)), nodes.LessEqual(lengths, nodes.Like(lengths, float64(steps))))
	nodes.Assert(fits, "a length is negative, or more than the batch has steps")
	return nodes.Less(countTo(lengths.Graph(), steps), lengths)
}

// countTo returns the int64 vector 0, 1, …, n-1.
func countTo(g *graph.Graph, n int) *graph.Node { return nodes.Range(g, array.Int64, 0, float64(n), 1) }

func (o RunOptions) checkLayout(rows, steps int) error {
	flags := graph.Type{DType: array.Bool, Shape: array.Shape{rows, steps}}
	switch {
	case o.Lengths != nil && o.Mask != nil:
		return errors.New("give Lengths or Mask, not both")
	case o.Lengths != nil && !o.Lengths.Shape().Equal(flags.Shape[:1]):
		return errors.Errorf("the lengths are %v: want %d integers", o.Lengths.Type(), rows)
	case o.Mask != nil && !o.Mask.Type().Equal(flags):
		return errors.Errorf("the mask is %v: want %v", o.Mask.Type(), flags)
	case o.Starts != nil && !o.Starts.Type().Equal(flags):
		return errors.Errorf("the starts are %v: want %v", o.Starts.Type(), flags)
	}
	return nil
}

// timeline says which steps are real, and where sequences start. Each field is
// bool [B, T, 1] or nil.
type timeline struct{ real, starts *graph.Node }

func timelineOf(x *graph.Node, o RunOptions) timeline {
	var line timeline
	if o.Lengths != nil {
		o.Mask = LengthMask(o.Lengths, x.Dim(1))
	}
	if o.Mask != nil {
		line.real = nodes.Unsqueeze(o.Mask, 2)
	}
	if o.Starts != nil {
		line.starts = nodes.Unsqueeze(o.Starts, 2)
	}
	return line
}

func (line timeline) clearPadding(x *graph.Node) *graph.Node {
	if line.real == nil {
		return x
	}
	return nodes.Where(line.real, x, nodes.Like(x, 0))
}

// resets marks the steps at which a direction enters a new sequence.
func (line timeline) resets(reverse bool) *graph.Node {
	starts := line.starts
	if starts == nil || !reverse {
		return starts
	}
	never := nodes.Zeros(starts.Graph(), array.Bool, starts.Dim(0), 1, 1)
	return nodes.Concat(1, nodes.Slice(starts, 1, 1, starts.Dim(1)), never)
}

// unroll runs a cell over every step of x, and returns its outputs and last state.
func (line timeline) unroll(step cellStep, x *graph.Node, state []*graph.Node, reverse bool) (*graph.Node, []*graph.Node) {
	resets, zero := line.resets(reverse), nodes.Like(x, 0)
	outputs := make([]*graph.Node, x.Dim(1))
	for turn := range outputs {
		t := turn
		if reverse {
			t = len(outputs) - 1 - turn
		}
		if resets != nil {
			reset := nodes.Index(resets, 1, t)
			for i := range state {
				state[i] = nodes.Where(reset, zero, state[i])
			}
		}
		next := step(nodes.Index(x, 1, t), state)
		if line.real != nil {
			isReal := nodes.Index(line.real, 1, t)
			for i := range next {
				next[i] = nodes.Where(isReal, next[i], state[i])
			}
		}
		state, outputs[t] = next, next[0]
	}
	return nodes.Stack(1, outputs...), state
}
