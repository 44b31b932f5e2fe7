package schedule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// A dag is a checked graph, reduced to what decides the order.
type dag struct {
	ops          int
	preds, succs lists   // distinct; preds are in operand order
	sizes        []int64 // of each value
	writer       []int   // of each value, or none
	// inputs are the distinct values that an op could be the one to free: those that are
	// written here, take space and are not outputs. readers is the reverse.
	inputs, readers lists
	written         []int64 // the bytes that each op writes
	kept            []int64 // the part of those that outlives the op
	depth           []int   // the length of the longest path to each op
}

func newDAG(g Graph) (*dag, error) {
	writer, err := g.writers()
	if err != nil {
		return nil, err
	}
	isOutput := make([]bool, len(g.Sizes))
	for _, v := range g.Outputs {
		isOutput[v] = true
	}
	n := len(g.Ops)
	d := &dag{
		ops: n, sizes: g.Sizes, writer: writer, preds: newLists(n, 2*n), inputs: newLists(n, 2*n),
		written: make([]int64, n), kept: make([]int64, n),
	}
	lastSucc, lastReader := slices.Repeat([]int{none}, n), slices.Repeat([]int{none}, len(g.Sizes))
	addPred := func(op, pred int) {
		if pred != none && lastSucc[pred] != op {
			lastSucc[pred] = op
			d.preds.items = append(d.preds.items, pred)
		}
	}
	for i, op := range g.Ops {
		for _, v := range op.Reads {
			addPred(i, writer[v])
			if writer[v] != none && g.Sizes[v] > 0 && !isOutput[v] && lastReader[v] != i {
				lastReader[v] = i
				d.inputs.items = append(d.inputs.items, v)
			}
		}
		for _, pred := range op.After {
			addPred(i, pred)
		}
		d.preds.endRow()
		d.inputs.endRow()
	}
	for v, op := range writer {
		if op == none {
			continue
		}
		d.written[op] += g.Sizes[v]
		if isOutput[v] || lastReader[v] != none {
			d.kept[op] += g.Sizes[v]
		}
	}
	d.succs, d.readers = d.preds.transposed(n), d.inputs.transposed(len(g.Sizes))
	if err := d.measureDepths(); err != nil {
		return nil, err
	}
	return d, nil
}

// measureDepths fills depth, and so finds any cycle.
func (d *dag) measureDepths() error {
	d.depth = make([]int, d.ops)
	waiting, ready := make([]int, d.ops), make([]int, 0, d.ops)
	for op := range d.ops {
		if waiting[op] = len(d.preds.row(op)); waiting[op] == 0 {
			ready = append(ready, op)
		}
	}
	for i := 0; i < len(ready); i++ {
		for _, succ := range d.succs.row(ready[i]) {
			d.depth[succ] = max(d.depth[succ], d.depth[ready[i]]+1)
			if waiting[succ]--; waiting[succ] == 0 {
				ready = append(ready, succ)
			}
		}
	}
	if len(ready) < d.ops {
		return d.cycleError(waiting)
	}
	return nil
}

// cycleError names one cycle among the ops that are still waiting.
func (d *dag) cycleError(waiting []int) error {
	stuckPred := func(op int) int {
		preds := d.preds.row(op)
		return preds[slices.IndexFunc(preds, func(pred int) bool { return waiting[pred] > 0 })]
	}
	first := slices.IndexFunc(waiting, func(count int) bool { return count > 0 })
	for seen := make([]bool, d.ops); !seen[first]; first = stuckPred(first) {
		seen[first] = true
	}
	const maxShown = 10
	var path strings.Builder
	for op, shown := stuckPred(first), 0; op != first; op, shown = stuckPred(op), shown+1 {
		if shown == maxShown {
			path.WriteString("..., which waits for ")
			break
		}
		fmt.Fprintf(&path, "%d, which waits for ", op)
	}
	return errors.Wrapf(ErrCycle, "schedule: op %d waits for %s%d", first, path.String(), first)
}
