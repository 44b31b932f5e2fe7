package schedule

import (
	"cmp"
	"slices"
)

// Order returns the indices of the ops in an order that honours every dependency and has a low
// peak. If the given order is valid, it is returned unless another has a strictly lower peak.
//
// Repetition outranks the peak. Order tries a few rules that treat every part of the graph alike,
// and takes one result whole, so repeated structure keeps one order from copy to copy. It passes
// over a result that saves a little memory but repeats markedly less than another. Within a rule,
// ties are broken by depth, then by operand position, then by the given order.
//
// The rules are: the given order, repaired if it cannot run; the same with sources put
// off until needed; depth first; and breadth first. The last three also run any chain
// of ops as soon as it frees more than it keeps. The result need not be the optimum.
// The tests hold it to the best known peak, from shuffled input, on a binary fan-out
// and fan-in of depth D (D + 2) and on an N×N grid with one cheap column (7N − 2).
func Order(g Graph) ([]int, error) {
	d, err := newDAG(g)
	if err != nil {
		return nil, err
	}
	given := make([]int, d.ops)
	for op := range given {
		given[op] = op
	}
	earliestFirst, deepestFirst := d.sortedPreds(cmp.Compare[int]), d.sortedPreds(d.deeperFirst)
	deferred := d.deferrable()
	w := newWalker(d)

	// From the least change to the most, so that a tie goes to the lesser change.
	asGiven := w.walk(given, earliestFirst, lazy)
	tidied := w.walk(without(asGiven.order, deferred), earliestFirst, eager)
	depthFirst := w.walk(d.byDepth(d.sinks()), deepestFirst, eager)
	breadthFirst := w.walk(d.byDepth(without(depthFirst.order, deferred)), deepestFirst, eager)

	candidates := []candidate{asGiven}
	givenIsValid := slices.Equal(asGiven.order, given)
	for _, c := range [...]candidate{tidied, depthFirst, breadthFirst} {
		if c.peak < asGiven.peak || !givenIsValid {
			candidates = append(candidates, c)
		}
	}
	return d.choose(candidates).order, nil
}

func (d *dag) deeperFirst(a, b int) int { return cmp.Compare(d.depth[b], d.depth[a]) }

// sortedPreds returns the predecessors of each op, stably sorted.
func (d *dag) sortedPreds(compare func(a, b int) int) lists {
	sorted := lists{bounds: d.preds.bounds, items: slices.Clone(d.preds.items)}
	for op := range d.ops {
		slices.SortStableFunc(sorted.row(op), compare)
	}
	return sorted
}

// sinks returns the ops that nothing waits for.
func (d *dag) sinks() []int {
	var sinks []int
	for op := range d.ops {
		if len(d.succs.row(op)) == 0 {
			sinks = append(sinks, op)
		}
	}
	return sinks
}

// byDepth returns the ops stably sorted by depth.
func (d *dag) byDepth(ops []int) []int { return sortedBy(ops, d.depth) }

// sortedBy returns some ops stably sorted by a table of keys, each less than its length.
func sortedBy(ops, keys []int) []int {
	rows := newLists(len(ops), len(ops))
	for _, op := range ops {
		rows.items = append(rows.items, keys[op])
		rows.endRow()
	}
	sorted := rows.transposed(len(keys)).items
	for i, index := range sorted {
		sorted[i] = ops[index]
	}
	return sorted
}

// deferrable marks the ops that may as well wait until they are needed: those that start from
// outside values alone, and the unbranched chains after them for as long as the data does not
// shrink.
func (d *dag) deferrable() []bool {
	deferred := make([]bool, d.ops)
	for op := range d.ops {
		if d.depth[op] > 0 {
			continue
		}
		for at := op; len(d.succs.row(at)) > 0; {
			deferred[at] = true
			succs := d.succs.row(at)
			if len(succs) > 1 || len(d.preds.row(succs[0])) > 1 || d.kept[succs[0]] < d.kept[at] {
				break
			}
			at = succs[0]
		}
	}
	return deferred
}

func without(ops []int, dropped []bool) []int {
	return slices.DeleteFunc(slices.Clone(ops), func(op int) bool { return dropped[op] })
}
