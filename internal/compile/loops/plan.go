package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/outline"
)

// Roll returns the pass that turns back-to-back repeats into loops, and merges
// equal nodes. It looks for them in the order in which nodes were built. If that
// leaves much spelled out, it tries other forms of the same computation, and keeps
// those that are clearly smaller. If batchBytes is not 0, those may reorder sums,
// and stack values of up to that size. It remarks on what still looks like a loop.
func Roll(batchBytes int, remarks *Remarks) ir.Pass {
	batching := batchBytes > 0
	return func(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
		written, err := newPlan(r)
		if err != nil {
			return nil, err
		}
		best := written
		// What is recomputed to save memory has to stay where it was put.
		if !w.KeepEqualNodes && written.isPoor() && written.hasRepeats() {
			if best, err = written.improved(w, batching); err != nil {
				return nil, err
			}
			if batching && best.isPoor() && written.hasManyProducts() {
				wide, err := written.batchByDepth(w)
				if err != nil || 2*countWork(wide.Nodes()) <= best.size && largestValue(wide) <= max(batchBytes, largestValue(r)) {
					return wide, err
				}
			}
		}
		remarks.addUnrolled(best)
		return best.roll(w)
	}
}

// improved tries the order by structure, and then evens out the turns of either order.
func (p plan) improved(w *ir.Rewriter, anyOrderOfSums bool) (plan, error) {
	reordered, err := p.orBetter(reorder(w, p, anyOrderOfSums))
	if err != nil || !reordered.isPoor() {
		return reordered, err
	}
	best, err := reordered.orBetter(p.pad(w))
	if err != nil || !best.isPoor() || reordered.Region == p.Region {
		return best, err
	}
	return best.orBetter(reordered.pad(w))
}

// A plan is a sequence and the loops that were found in it.
type plan struct {
	*ir.Sequence
	kinds []int32 // as turnKinds gives them
	loops []outline.Loop
	// work counts the ops that are no views, and size those that are left of them once the loops are rolled.
	work, size int
}

func newPlan(r *graph.Region) (p plan, err error) {
	p.Sequence = ir.NewSequence(r)
	if len(p.Ops) < minLoopOps {
		return p, nil
	}
	p.kinds = turnKinds(p.Ops)
	p.loops, err = find(p.Sequence, p.kinds)
	done := 0
	for _, loop := range p.loops {
		p.size += countWork(p.Ops[done:loop.At(1, 0)])
		p.work += (loop.Turns - 1) * countWork(p.Ops[loop.Start:loop.At(1, 0)])
		done = loop.End()
	}
	p.size += countWork(p.Ops[done:])
	p.work += p.size
	return p, err
}

func countWork(nodes []*graph.Node) (count int) {
	for _, n := range nodes {
		if len(n.Inputs()) > 0 && n.Index() == 0 && !ir.IsView(n) {
			count++
		}
	}
	return count
}

func largestValue(r *graph.Region) (bytes int) {
	for _, n := range r.Nodes() {
		bytes = max(bytes, n.Type().Bytes())
	}
	return bytes
}

// leftBefore returns, for each position, how many of the ops before it are left once the loops are rolled.
func (p plan) leftBefore() []int {
	left := make([]int, len(p.Ops)+1)
	loops := p.loops
	for at := range p.Ops {
		if len(loops) > 0 && at == loops[0].End() {
			loops = loops[1:]
		}
		if left[at+1] = left[at]; len(loops) == 0 || at < loops[0].At(1, 0) {
			left[at+1]++
		}
	}
	return left
}

// isPoor reports whether so much is left that a second search is worth its time.
func (p plan) isPoor() bool {
	const few, many, share = 64, 1000, 8
	return p.size >= few && (p.size >= many || share*p.size >= p.work)
}

// hasRepeats spares a large program that cannot roll in any order the search for
// one. It asks whether many ops end a longest path of the same kinds as another does.
func (p plan) hasRepeats() bool {
	const small, doublings = 1 << 14, 4
	if len(p.Ops) < small {
		return true
	}
	depth, parent, hashes := make([]int32, len(p.Ops)), make([]int, len(p.Ops)), make([]uint64, len(p.Ops))
	for at, n := range p.Ops {
		parent[at], hashes[at] = -1, uint64(p.kinds[at])+1
		for _, in := range n.Inputs() {
			if from := p.Position[in.ID()]; from >= 0 && depth[from] >= depth[at] {
				parent[at], depth[at] = from, depth[from]+1
			}
		}
	}
	for range doublings {
		for at, from := range slices.Backward(parent) {
			if from >= 0 {
				mixed := hashes[at] * 0x9e3779b97f4a7c15
				hashes[at], parent[at] = (mixed^mixed>>29)+hashes[from], parent[from]
			}
		}
	}
	const often, share = 4, 8
	counts, repeated := make([]uint8, 2*len(hashes)+1), 0
	for _, hash := range hashes {
		if count := &counts[hash%uint64(len(counts))]; *count < often {
			*count++
		} else {
			repeated++
		}
	}
	return share*repeated >= p.size
}

// hasManyProducts reports whether batching could gain more than it costs in copies.
func (p plan) hasManyProducts() bool {
	const share = 16
	products := 0
	for _, n := range p.Ops {
		if ir.IsProduct(n) {
			products++
		}
	}
	return share*products >= p.work
}

// orBetter returns the plan for another form of the region, if there is one and it is clearly smaller, and otherwise p.
func (p plan) orBetter(r *graph.Region, err error) (plan, error) {
	if r == nil || err != nil {
		return p, err
	}
	other, err := newPlan(r)
	if err != nil || 4*other.size > 3*p.size {
		return p, err
	}
	return other, nil
}

// batchByDepth rolls only the long loops. The short ones in a tree are there by chance, and would hide their ops.
func (p plan) batchByDepth(w *ir.Rewriter) (*graph.Region, error) {
	const long = 16
	p.loops = slices.DeleteFunc(slices.Clone(p.loops), func(loop outline.Loop) bool { return loop.Turns < long })
	r, err := p.roll(w)
	if err != nil {
		return nil, err
	}
	return BatchByDepth(w, r)
}
