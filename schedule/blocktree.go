package schedule

import (
	"math"
	"math/bits"
	"sort"
)

// A blockTree is a segment tree over the unplaced ones of blocks that are sorted by First.
type blockTree struct {
	blocks []block
	nodes  []summary // node i has the children 2i and 2i+1; the second half are the leaves
}

// A summary describes the unplaced blocks below a node.
type summary struct {
	maxRank float64 // 0 if there are none
	minLast int
}

func newBlockTree(blocks []block, rank func(Buffer) float64) *blockTree {
	leaves := 1 << bits.Len(uint(len(blocks)))
	t := &blockTree{blocks: blocks, nodes: make([]summary, 2*leaves)}
	for i := range leaves {
		t.nodes[leaves+i] = summary{minLast: math.MaxInt}
		if i < len(blocks) {
			t.nodes[leaves+i] = summary{rank(blocks[i].Buffer), blocks[i].Last}
		}
	}
	for node := leaves - 1; node > 0; node-- {
		t.summarize(node)
	}
	return t
}

func (t *blockTree) summarize(node int) {
	a, b := t.nodes[2*node], t.nodes[2*node+1]
	t.nodes[node] = summary{max(a.maxRank, b.maxRank), min(a.minLast, b.minLast)}
}

// searchEffort is the number of nodes after which a search settles for the best block so far.
const searchEffort = 128

// A search is a branch-and-bound query for a block in blocks[from:to] that ends by last.
type search struct {
	nodes          []summary
	from, to, last int
	best           int
	bestRank       float64
	visited        int
}

// takeBestWithin removes and returns a block of high rank that lives within [first, last], or none.
func (t *blockTree) takeBestWithin(first, last int) int {
	s := search{nodes: t.nodes, last: last, best: none}
	s.from = sort.Search(len(t.blocks), func(i int) bool { return t.blocks[i].First >= first })
	s.to = sort.Search(len(t.blocks), func(i int) bool { return t.blocks[i].First > last })
	leaves := len(t.nodes) / 2
	if s.visit(1, 0, leaves); s.best == none {
		return none
	}
	t.nodes[leaves+s.best] = summary{minLast: math.MaxInt}
	for node := (leaves + s.best) / 2; node > 0; node /= 2 {
		t.summarize(node)
	}
	return s.best
}

// visit searches the node that covers blocks[low:high].
func (s *search) visit(node, low, high int) {
	at := s.nodes[node]
	hopeless := high <= s.from || s.to <= low || at.minLast > s.last || at.maxRank <= s.bestRank
	if hopeless || s.best != none && s.visited > searchEffort {
		return
	}
	s.visited++
	switch middle := (low + high) / 2; {
	case high-low == 1:
		s.best, s.bestRank = low, at.maxRank
	case s.nodes[2*node].maxRank >= s.nodes[2*node+1].maxRank:
		s.visit(2*node, low, middle)
		s.visit(2*node+1, middle, high)
	default:
		s.visit(2*node+1, middle, high)
		s.visit(2*node, low, middle)
	}
}
