package schedule

import (
	"container/heap"
	"math"
	"math/bits"
	"sort"
)

// stackOnSkyline sets the offsets of blocks that are sorted by First. With time along the ground
// and offsets upward, it takes the lowest ledge of the skyline and puts on it the block of
// highest rank whose life fits; if none fits, it fills the ledge up to its lower neighbour.
// Ranking by duration stacks the nested lifetimes of a training step without a gap.
func stackOnSkyline(blocks []block, rank func(Buffer) float64) {
	unplaced := newBlockTree(blocks, rank)
	sky := skyline{{last: math.MaxInt}}
	for remaining := len(blocks); remaining > 0; {
		lowest := sky[0]
		sky.mergeLevelNeighbours(lowest)
		i := unplaced.takeBestWithin(lowest.first, lowest.last)
		if i == none {
			sky.raise(lowest, min(lowest.left.heightOrWall(), lowest.right.heightOrWall()))
			continue
		}
		b := &blocks[i]
		b.offset = lowest.height
		sky.narrow(lowest, b.First, b.Last)
		sky.raise(lowest, b.end())
		remaining--
	}
}

// A ledge is a span of positions over which the arena is filled to one height.
type ledge struct {
	first, last int
	height      int64
	left, right *ledge
	heapIndex   int
}

func (l *ledge) heightOrWall() int64 {
	if l == nil {
		return math.MaxInt64
	}
	return l.height
}

// join makes two ledges neighbours. Either may be nil.
func join(left, right *ledge) {
	if left != nil {
		left.right = right
	}
	if right != nil {
		right.left = left
	}
}

// A skyline is a heap of ledges, lowest and then leftmost first.
type skyline []*ledge

func (s skyline) Len() int { return len(s) }

func (s skyline) Less(i, j int) bool {
	a, b := s[i], s[j]
	return a.height < b.height || a.height == b.height && a.first < b.first
}

func (s skyline) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].heapIndex, s[j].heapIndex = i, j
}

func (s *skyline) Push(x any) {
	l := x.(*ledge)
	l.heapIndex = len(*s)
	*s = append(*s, l)
}

func (s *skyline) Pop() any {
	l := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return l
}

func (s *skyline) raise(l *ledge, height int64) {
	l.height = height
	heap.Fix(s, l.heapIndex)
}

// mergeLevelNeighbours widens the lowest ledge. Being the leftmost, it can only grow rightward.
func (s *skyline) mergeLevelNeighbours(l *ledge) {
	for l.right != nil && l.right.height == l.height {
		heap.Remove(s, l.right.heapIndex)
		l.last = l.right.last
		join(l, l.right.right)
	}
}

// narrow cuts a ledge down to [first, last], and makes ledges of what is left on each side.
func (s *skyline) narrow(l *ledge, first, last int) {
	if last < l.last {
		rest := &ledge{first: last + 1, last: l.last, height: l.height}
		join(rest, l.right)
		join(l, rest)
		l.last = last
		heap.Push(s, rest)
	}
	if l.first < first {
		rest := &ledge{first: l.first, last: first - 1, height: l.height}
		join(l.left, rest)
		join(rest, l)
		l.first = first
		heap.Push(s, rest)
	}
}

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
