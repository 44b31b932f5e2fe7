package schedule

import (
	"cmp"
	"slices"
)

const (
	// window is the number of successive ops that variety looks at together.
	window = 4
	// Any order may have this much variety: it outlines into a few small bodies.
	freeVariety = 64
	// varietyMargin is how much more varied than the most repetitive order another may be.
	varietyMargin = 1.25
)

// choose returns the first candidate with the lowest peak, among those that repeat about as well
// as the most repetitive one. A candidate is allowed more variety in proportion as its peak is
// lower, so that a large saving is not given up for a slightly longer program.
func (d *dag) choose(candidates []candidate) candidate {
	byPeak := func(a, b candidate) int { return cmp.Compare(a.peak, b.peak) }
	if len(candidates) == 1 || d.ops <= freeVariety {
		return slices.MinFunc(candidates, byPeak)
	}
	varieties := make([]int, len(candidates))
	for i, c := range candidates {
		varieties[i] = d.variety(c.order)
	}
	least := slices.Min(varieties)
	allowance := varietyMargin * float64(least) * float64(candidates[slices.Index(varieties, least)].peak)
	var repetitive []candidate
	for i, c := range candidates {
		if varieties[i] <= freeVariety || float64(varieties[i])*float64(c.peak) <= allowance {
			repetitive = append(repetitive, c)
		}
	}
	return slices.MinFunc(repetitive, byPeak)
}

// variety counts the distinct windows of an order, which estimates its size once its repeats are
// outlined. An op is known by its bytes, and by how far back its nearby predecessors are.
func (d *dag) variety(order []int) int {
	position := make([]int, d.ops)
	seen := map[uint64]struct{}{}
	var recent [window]uint64
	for at, op := range order {
		position[op] = at
		look := mix(0, uint64(d.written[op]))
		for _, pred := range d.preds.row(op) {
			look = mix(look, uint64(min(at-position[pred], window)))
		}
		recent[at%window] = look
		var key uint64
		for i := range window {
			key = mix(key, recent[(at+i)%window])
		}
		seen[key] = struct{}{}
	}
	return len(seen)
}

// mix folds a word into a hash. A collision can only make an estimate slightly too low.
func mix(hash, word uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	hash = (hash + word + 1) * goldenRatio
	return hash ^ hash>>32
}
