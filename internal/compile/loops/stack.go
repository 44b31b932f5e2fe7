package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// rowRun is count rows of one node, step apart, or else a single ref.
type rowRun struct {
	ref
	count, step int
}

func runsOf(refs []ref) []rowRun {
	var runs []rowRun
	for _, v := range refs {
		if len(runs) > 0 && v.row != noRow {
			last := &runs[len(runs)-1]
			if last.node == v.node && last.row != noRow && last.count == 1 && v.row != last.row {
				last.count, last.step = 2, v.row-last.row
				continue
			}
			if last.node == v.node && last.count > 1 && v.row == last.row+last.count*last.step {
				last.count++
				continue
			}
		}
		runs = append(runs, rowRun{v, 1, 1})
	}
	return runs
}

// rows returns the run with a first axis of length count.
func (r rowRun) rows() *graph.Node {
	if r.row == noRow {
		return nodes.Unsqueeze(r.node, 0)
	}
	if r.step == 1 && r.count == r.node.Dim(0) {
		return r.node
	}
	end := r.row + r.count*r.step
	if end < 0 {
		end = -r.node.Dim(0) - 1 // before the first row, as a bound that counts from the end
	}
	return nodes.SliceStep(r.node, 0, r.row, end, r.step)
}

// stackOf stacks values along a new axis. Rows that lie together in a loop's
// output are taken as one block, and with no copy if there is only one.
func stackOf(axis int, refs []ref) *graph.Node {
	blocks := lists.Map(withoutShortReversals(runsOf(refs)), func(run rowRun) *graph.Node {
		if axis == 0 {
			return run.rows()
		}
		return nodes.MoveAxis(run.rows(), 0, axis)
	})
	if len(blocks) == 1 {
		return blocks[0]
	}
	return nodes.Concat(axis, blocks...)
}

// withoutShortReversals splits such runs into their rows. Those are views, and a reversal is a copy.
func withoutShortReversals(runs []rowRun) (split []rowRun) {
	const short = 8
	for _, run := range runs {
		if run.step > 0 || run.count > short || len(runs) == 1 {
			split = append(split, run)
			continue
		}
		for i := range run.count {
			split = append(split, rowRun{ref{run.node, run.row + i*run.step}, 1, 1})
		}
	}
	return split
}

// refTo recognizes a node that is a row of another.
func refTo(n *graph.Node) ref {
	if part, ok := n.Attrs().(attr.Slice); ok && part.Drop && part.Axis == 0 {
		if row, ok := attr.ConstantIndex(n.Inputs()[1]); ok {
			return ref{n.Inputs()[0], row}
		}
	}
	return ref{n, noRow}
}

// restack builds n if it stacks values that loops have stacked already, and otherwise returns nil.
func (r *replayer) restack(n *graph.Node) (stack *graph.Node) {
	joined, ok := n.Attrs().(attr.Concat)
	if !ok || !joined.NewAxis {
		return nil
	}
	refs := lists.Map(n.Inputs(), r.refOf)
	if slices.ContainsFunc(refs, func(v ref) bool { return v.row != noRow }) {
		sealed.Open(r.Graph).BuildFor(n, func() { stack = stackOf(joined.Axis, refs) })
	}
	return stack
}
