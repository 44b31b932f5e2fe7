// Package layout cuts the order of a sweep into batches: which steps of which
// sequence go where. It uses the index alone, so every worker makes the same plans.
package layout

import "github.com/reprise-ml/reprise/data/internal/order"

// Config is the part of data.Config that shapes batches, checked and with its defaults.
type Config struct {
	Kind                     Kind
	BatchSize, Budget, Steps int
	Buckets                  []int
	DropLast                 bool
}

// Kind is a way to arrange sequences of uneven length.
type Kind int

// The kinds, with the numbers that they have in data.Layout.
const (
	Padded Kind = iota
	Packed
	Truncated
)

// group holds sequences that were drawn and wait for a batch: a bucket, an
// open packed row, or a lane's unfinished sequence.
type group struct {
	refs    []order.Ref
	samples int // that are left
}

func (g *group) reset() { g.refs, g.samples = g.refs[:0], 0 }

// Cutter cuts a sweep into global batches. All its state is the sweep's count and
// the groups, which is what a position saves.
type Cutter struct {
	cfg      Config
	timeline *order.Timeline
	sweep    *order.Sweep
	groups   []group
	plan     Plan
}

// NewCutter returns a cutter with empty groups, which has yet to Start.
func NewCutter(timeline *order.Timeline, cfg Config) *Cutter {
	c := &Cutter{cfg: cfg, timeline: timeline}
	switch cfg.Kind {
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

// Start makes the cutter draw from a sweep of its timeline.
func (c *Cutter) Start(sweep *order.Sweep) { c.sweep = sweep }

// Plan returns the global batch that Next has cut. The next one reuses its memory.
func (c *Cutter) Plan() Plan { return c.plan }

// Next cuts the next batch, or reports that the sweep is over.
func (c *Cutter) Next() bool {
	for {
		c.plan = Plan{Steps: c.cfg.Steps, Pieces: c.plan.Pieces[:0]}
		var full bool
		switch c.cfg.Kind {
		case Padded:
			full = c.pad()
		case Packed:
			full = c.pack()
		case Truncated:
			full = c.truncate()
		}
		if len(c.plan.Pieces) == 0 {
			return false
		}
		if full || !c.cfg.DropLast {
			return true
		}
	}
}

// Delivered returns the samples of the sweep that have gone into batches.
func (c *Cutter) Delivered() int64 {
	_, n := c.sweep.Drawn()
	for i := range c.groups {
		n -= int64(c.groups[i].samples)
	}
	return n
}

func (c *Cutter) drawInto(g *group, r order.Ref) {
	c.sweep.Draw()
	g.refs = append(g.refs, r)
	g.samples += c.timeline.Length(r)
}
