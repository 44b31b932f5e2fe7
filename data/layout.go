package data

import (
	"slices"

	"github.com/reprise-ml/reprise/internal/mathx"
)

// piece is a run of one sequence's steps in one row of a batch.
type piece struct {
	ref
	row, at int // where it goes
	from, n int // which steps
}

// plan is a global batch before any data is read. Its pieces are in the order
// of their rows.
type plan struct {
	rows, steps int
	pieces      []piece
}

// group holds sequences that were drawn and wait for a batch: a bucket, an
// open packed row, or a lane's unfinished sequence.
type group struct {
	refs    []ref
	samples int // that are left
}

// cutter cuts an order into global batches, using the index alone. All its
// state is the order's count and the groups, which is what a Position saves.
type cutter struct {
	*order
	cfg    *Config
	groups []group
	plan   plan
}

func newCutter(o *order, cfg *Config) *cutter {
	c := &cutter{order: o, cfg: cfg}
	switch cfg.Layout {
	case Padded:
		c.groups = make([]group, len(cfg.Buckets)+1)
	case Packed:
		// Twice the rows of a batch are open, so that later sequences can
		// still fill the gaps of the rows that go out next.
		c.groups = make([]group, 2*cfg.BatchSize)
	case Truncated:
		c.groups = make([]group, cfg.BatchSize)
	}
	return c
}

// next sets c.plan to the next batch, or reports that the sweep is over.
func (c *cutter) next() bool {
	for {
		c.plan = plan{steps: c.cfg.Steps, pieces: c.plan.pieces[:0]}
		var full bool
		switch c.cfg.Layout {
		case Padded:
			full = c.pad()
		case Packed:
			full = c.pack()
		case Truncated:
			full = c.truncate()
		}
		if len(c.plan.pieces) == 0 {
			return false
		}
		if full || !c.cfg.DropLast {
			return true
		}
	}
}

// delivered returns the samples of the sweep that have gone into batches.
func (c *cutter) delivered() int64 {
	n := c.drawnSamples
	for i := range c.groups {
		n -= int64(c.groups[i].samples)
	}
	return n
}

func (c *cutter) drawInto(g *group, r ref) {
	c.draw()
	g.refs = append(g.refs, r)
	g.samples += c.length(r)
}

func (g *group) reset() { g.refs, g.samples = g.refs[:0], 0 }

func (c *cutter) pad() (full bool) {
	budget := c.cfg.Budget
	for r, ok := c.peek(); ok; r, ok = c.peek() {
		bucket, _ := slices.BinarySearch(c.cfg.Buckets, c.length(r))
		g := &c.groups[bucket]
		fits := budget == 0 || len(g.refs) == 0 || c.length(r) <= budget-g.samples
		if fits {
			c.drawInto(g, r)
		}
		if !fits || len(g.refs) == c.cfg.BatchSize || budget > 0 && g.samples >= budget {
			c.emptyBucket(g)
			return true
		}
	}
	for i := range c.groups {
		if g := &c.groups[i]; len(g.refs) > 0 {
			c.emptyBucket(g)
			break
		}
	}
	return false
}

func (c *cutter) emptyBucket(g *group) {
	longest := 0
	for row, r := range g.refs {
		c.plan.pieces = append(c.plan.pieces, piece{ref: r, row: row, n: c.length(r)})
		longest = max(longest, c.length(r))
	}
	c.plan.rows, c.plan.steps = len(g.refs), roundToBucket(longest, c.cfg.Buckets)
	g.reset()
}

func roundToBucket(length int, buckets []int) int {
	if len(buckets) == 0 {
		return length
	}
	if i, _ := slices.BinarySearch(buckets, length); i < len(buckets) {
		return buckets[i]
	}
	last := buckets[len(buckets)-1]
	return mathx.CeilDiv(length, last) * last
}

func (c *cutter) pack() (full bool) {
	open := 0 // the rows before this one are exactly full
	for r, ok := c.peek(); ok; r, ok = c.peek() {
		for open < len(c.groups) && c.groups[open].samples == c.cfg.Steps {
			open++
		}
		if open >= c.cfg.BatchSize {
			break
		}
		most := c.cfg.Steps - c.length(r)
		row := slices.IndexFunc(c.groups[open:], func(g group) bool { return g.samples <= most })
		if row < 0 {
			break
		}
		c.drawInto(&c.groups[open+row], r)
	}
	size := c.cfg.BatchSize
	for row := 0; row < size && len(c.groups[row].refs) > 0; row++ {
		at := 0
		for _, r := range c.groups[row].refs {
			c.plan.pieces = append(c.plan.pieces, piece{ref: r, row: row, at: at, n: c.length(r)})
			at += c.length(r)
		}
		c.plan.rows++
		c.groups[row].reset()
		c.groups[row], c.groups[row+size] = c.groups[row+size], c.groups[row]
	}
	return c.plan.rows == size
}

func (c *cutter) truncate() (full bool) {
	c.plan.rows, full = len(c.groups), true
	for row := range c.groups {
		lane := &c.groups[row]
		for at := 0; at < c.cfg.Steps; {
			if len(lane.refs) == 0 {
				r, ok := c.peek()
				if !ok {
					full = false
					break
				}
				c.drawInto(lane, r)
			}
			r, n := lane.refs[0], min(lane.samples, c.cfg.Steps-at)
			c.plan.pieces = append(c.plan.pieces, piece{ref: r, row: row, at: at, from: c.length(r) - lane.samples, n: n})
			at += n
			if lane.samples -= n; lane.samples == 0 {
				lane.reset()
			}
		}
	}
	return full
}

// share returns one worker's rows of the plan, renumbered from 0 in place.
func (p plan) share(rank, workers int) plan {
	from, to := int(int64(p.rows)*int64(rank)/int64(workers)), int(int64(p.rows)*int64(rank+1)/int64(workers))
	firstOf := func(row int) int {
		i, _ := slices.BinarySearchFunc(p.pieces, row, func(pc piece, row int) int { return pc.row - row })
		return i
	}
	p.rows, p.pieces = to-from, p.pieces[firstOf(from):firstOf(to)]
	for i := range p.pieces {
		p.pieces[i].row -= from
	}
	return p
}
