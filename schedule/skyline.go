package schedule

import (
	"container/heap"
	"math"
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
