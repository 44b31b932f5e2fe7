// Package schedule orders the ops of a graph so that few bytes are live at once, and lays their
// values out in one arena. It knows only which values an op reads and writes, so it serves any
// tool's graphs.
//
// A value is live from the op that writes it through its last reader, inclusive, or to the end
// if it is an output. The peak of an order is the largest sum of live sizes at any op.
//
// Every function is deterministic, leaves its arguments unchanged, and takes near-linear time.
package schedule

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// A Graph is a list of ops over values, which are numbered from 0. A value has at most one
// writer. One that has none comes from outside, and takes no space.
type Graph struct {
	_ sealed.Growable

	Ops     []Op
	Sizes   []int64 // of each value, in bytes
	Outputs []int   // values that stay live to the end
}

// An Op runs after the writers of the values that it reads.
type Op struct {
	_ sealed.Growable

	Reads, Writes []int // values
	After         []int // other ops that must run first, such as the readers of what this op assigns
}

// ErrCycle is the cause of the error for a graph whose ops wait for each other.
var ErrCycle = errors.New("ops form a cycle")

// none stands for no op, buffer or position.
const none = -1

// writers checks the graph, and returns the op that writes each value, or none.
func (g Graph) writers() ([]int, error) {
	var total int64
	writer := make([]int, len(g.Sizes))
	for v, size := range g.Sizes {
		if size < 0 {
			return nil, errors.Errorf("schedule: value %d has the negative size %d", v, size)
		}
		if size > math.MaxInt64-total {
			return nil, errors.Errorf("schedule: the sizes up to value %d overflow 63 bits", v)
		}
		total += size
		writer[v] = none
	}
	if v, found := outOfRange(g.Outputs, len(g.Sizes)); found {
		return nil, errors.Errorf("schedule: value %d is an output, but there are sizes for %d values", v, len(g.Sizes))
	}
	for i, op := range g.Ops {
		for _, values := range [...][]int{op.Reads, op.Writes} {
			if v, found := outOfRange(values, len(g.Sizes)); found {
				return nil, errors.Errorf("schedule: op %d uses value %d, but there are sizes for %d values", i, v, len(g.Sizes))
			}
		}
		if j, found := outOfRange(op.After, len(g.Ops)); found {
			return nil, errors.Errorf("schedule: op %d must follow op %d, but there are %d ops", i, j, len(g.Ops))
		}
		for _, v := range op.Writes {
			if writer[v] != none {
				return nil, errors.Errorf("schedule: value %d is written by op %d and again by op %d; give each result its own value", v, writer[v], i)
			}
			writer[v] = i
		}
	}
	return writer, nil
}

// outOfRange returns the first index that is not in [0, n).
func outOfRange(indices []int, n int) (index int, found bool) {
	for _, i := range indices {
		if i < 0 || i >= n {
			return i, true
		}
	}
	return 0, false
}

// lists is a list of lists in two flat arrays.
type lists struct {
	bounds, items []int
}

func newLists(rows, items int) lists {
	return lists{bounds: make([]int, 1, rows+1), items: make([]int, 0, items)}
}

func (l *lists) row(i int) []int { return l.items[l.bounds[i]:l.bounds[i+1]] }
func (l *lists) endRow()         { l.bounds = append(l.bounds, len(l.items)) }

// transposed returns, for each number below n, the rows that hold it.
func (l *lists) transposed(n int) lists {
	t := lists{bounds: make([]int, n+1), items: make([]int, len(l.items))}
	for _, item := range l.items {
		t.bounds[item]++
	}
	for i := range n {
		t.bounds[i+1] += t.bounds[i]
	}
	for i := len(l.bounds) - 2; i >= 0; i-- {
		for _, item := range l.row(i) {
			t.bounds[item]--
			t.items[t.bounds[item]] = i
		}
	}
	return t
}

// A dag is a checked graph, reduced to what decides the order.
type dag struct {
	ops          int
	preds, succs lists   // distinct; preds are in operand order
	sizes        []int64 // of each value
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
		ops: n, sizes: g.Sizes, preds: newLists(n, 2*n), inputs: newLists(n, 2*n),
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
