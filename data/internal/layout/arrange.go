package layout

import (
	"slices"

	"github.com/reprise-ml/reprise/internal/mathx"
)

// Each kind of layout makes a plan from the groups, and reports whether the batch is full.

func (c *Cutter) pad() (full bool) {
	budget := c.cfg.Budget
	for r, ok := c.sweep.Peek(); ok; r, ok = c.sweep.Peek() {
		bucket, _ := slices.BinarySearch(c.cfg.Buckets, c.timeline.Length(r))
		g := &c.groups[bucket]
		fits := budget == 0 || len(g.refs) == 0 || c.timeline.Length(r) <= budget-g.samples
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

func (c *Cutter) emptyBucket(g *group) {
	longest := 0
	for row, r := range g.refs {
		c.plan.Pieces = append(c.plan.Pieces, Piece{Ref: r, Row: row, N: c.timeline.Length(r)})
		longest = max(longest, c.timeline.Length(r))
	}
	c.plan.Rows, c.plan.Steps = len(g.refs), roundToBucket(longest, c.cfg.Buckets)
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

func (c *Cutter) pack() (full bool) {
	open := 0 // the rows before this one are exactly full
	for r, ok := c.sweep.Peek(); ok; r, ok = c.sweep.Peek() {
		for open < len(c.groups) && c.groups[open].samples == c.cfg.Steps {
			open++
		}
		if open >= c.cfg.BatchSize {
			break
		}
		most := c.cfg.Steps - c.timeline.Length(r)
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
			c.plan.Pieces = append(c.plan.Pieces, Piece{Ref: r, Row: row, At: at, N: c.timeline.Length(r)})
			at += c.timeline.Length(r)
		}
		c.plan.Rows++
		c.groups[row].reset()
		c.groups[row], c.groups[row+size] = c.groups[row+size], c.groups[row]
	}
	return c.plan.Rows == size
}

func (c *Cutter) truncate() (full bool) {
	c.plan.Rows, full = len(c.groups), true
	for row := range c.groups {
		lane := &c.groups[row]
		for at := 0; at < c.cfg.Steps; {
			if len(lane.refs) == 0 {
				r, ok := c.sweep.Peek()
				if !ok {
					full = false
					break
				}
				c.drawInto(lane, r)
			}
			r, n := lane.refs[0], min(lane.samples, c.cfg.Steps-at)
			c.plan.Pieces = append(c.plan.Pieces, Piece{Ref: r, Row: row, At: at, From: c.timeline.Length(r) - lane.samples, N: n})
			at += n
			if lane.samples -= n; lane.samples == 0 {
				lane.reset()
			}
		}
	}
	return full
}
