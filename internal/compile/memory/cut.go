package memory

import (
	"cmp"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile/loops"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/outline"
)

// Cut cuts the forward pass of a region, whose Go loops are not rolled yet, into
// at most count blocks. They hold about as much for the backward pass each, and end
// where few bytes cross. All but the last, which is needed at once, are computed again.
func Cut(w *ir.Rewriter, r *graph.Region, count int) (*graph.Region, error) {
	// A Scan is one op, until it is split.
	split, err := loops.SplitScans(w, r, count)
	if err != nil {
		return nil, err
	}
	s := ir.NewSequence(split)
	repeats, err := loops.Find(s)
	if err != nil {
		return nil, err
	}
	var blocks []*block
	start, given := 0, givenValues(s)
	for _, end := range newProfile(s, given, repeats).cuts(count) {
		ops := slices.DeleteFunc(slices.Clone(s.Ops[start:end]), func(n *graph.Node) bool { return isBackward(n) || given[n.ID()] })
		if start = end; len(ops) > 0 {
			blocks = append(blocks, &block{ops: ops, lastTurn: turnBefore(s, repeats, end)})
		}
	}
	return recompute(w, s, blocks, isBackward)
}

func isBackward(n *graph.Node) bool { return n.Origin() != nil }

// turnBefore returns a turn's worth of ops before a position, if that is inside a repeat.
func turnBefore(s *ir.Sequence, repeats []outline.Loop, at int) []*graph.Node {
	i, _ := slices.BinarySearchFunc(repeats, at, func(loop outline.Loop, at int) int { return cmp.Compare(loop.End(), at) })
	if i == len(repeats) || at <= repeats[i].Start {
		return nil
	}
	return s.Ops[max(at-repeats[i].Length, 0):at]
}

// profile is the memory of a forward pass. Its tables count bytes, by the position before which a cut would lie.
type profile struct {
	held     []int // made so far, and read by the backward pass
	crossing []int // made so far, and still to be read by the forward pass
}

func newProfile(s *ir.Sequence, given []bool, repeats []outline.Loop) profile {
	nodes := s.Region.Nodes()
	owner, lastRead, isHeld := mathx.Below(len(nodes)), make([]int, len(nodes)), make([]bool, len(nodes))
	for at, n := range s.Ops {
		if ir.IsView(n) {
			owner[n.ID()] = owner[n.Inputs()[0].ID()]
		}
		for _, in := range n.Inputs() {
			if id := owner[in.ID()]; isBackward(n) {
				isHeld[id] = true
			} else if !collects(n) {
				lastRead[id] = at
			}
		}
	}
	p := profile{make([]int, len(s.Ops)+1), make([]int, len(s.Ops)+1)}
	for id, n := range nodes {
		if given[id] || isBackward(n) {
			continue
		}
		made, bytes := s.Position[id], n.Type().Bytes()
		if isHeld[id] {
			p.held[made+1] += bytes
		}
		if lastRead[id] > made {
			p.crossing[made+1] += bytes
			p.crossing[lastRead[id]+1] -= bytes
		}
	}
	for at := range s.Ops {
		p.held[at+1] += p.held[at]
		p.crossing[at+1] += p.crossing[at]
	}
	for _, loop := range repeats {
		for turn := range loop.Turns {
			p.crossing[loop.At(turn, 0)]-- // A tie goes to the border of two turns, which leaves all turns whole.
		}
	}
	return p
}

// cuts returns the ends of all blocks but the last. Each may stray from its
// even share by a quarter of a block, or by one value, to where fewer bytes cross.
func (p profile) cuts(count int) (ends []int) {
	total := p.held[len(p.held)-1]
	share := total / count
	for i := 1; i < count && share > 0; i++ {
		target := i * share
		from, _ := slices.BinarySearch(p.held, target-share/4)
		if p.held[from] > target { // one value spans the target
			from, _ = slices.BinarySearch(p.held, p.held[from-1])
		}
		most, _ := slices.BinarySearch(p.held, target)
		to, _ := slices.BinarySearch(p.held, min(max(target+share/4, p.held[most])+1, total))
		if len(ends) > 0 {
			from = max(from, ends[len(ends)-1]+1)
		}
		distance := func(at int) int { return max(p.held[at]-target, target-p.held[at]) }
		best := 0
		for at := from; at < to; at++ {
			if p.held[at] > 0 && (best == 0 || cmp.Or(p.crossing[at]-p.crossing[best], distance(at)-distance(best)) < 0) {
				best = at
			}
		}
		if best > 0 {
			ends = append(ends, best)
		}
	}
	return ends
}
