package data

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/digest"
	"github.com/reprise-ml/reprise/internal/files/format"
)

// ErrPosition is the error for a position that does not belong to the reader,
// or is damaged.
var ErrPosition = errors.New("the position cannot be resumed")

const positionVersion = 1

// Position is a place between two global batches. It is the same for all
// workers, and marshals to a small JSON object. The zero Position is the start
// of sweep 0. The position after a sweep's last batch is still in that sweep.
//
// It has an entry for each sequence that waits in a bucket, row or lane. A reader
// refuses it, with [ErrPosition], for other data, another seed or another window, and
// for another batch size or layout if sequences wait. Data is told apart by a checksum:
// of all of a text file, of up to 64 MiB spread through a binary file, and of the names
// and sizes of images.
type Position struct{ state positionState }

type positionState struct {
	Version int   `json:"version"`
	Sweep   int   `json:"sweep"`
	Drawn   int64 `json:"drawn"` // sequences taken from the sweep's order
	identity
	Waiting []waiting `json:"waiting,omitempty"`
}

// identity holds checksums of what a position depends on.
type identity struct {
	Data   string `json:"data,omitempty"`
	Order  string `json:"order,omitempty"`
	Layout string `json:"layout,omitempty"`
}

// waiting is a sequence in one of the cutter's groups: the group, the
// sequence's id, and the steps of it that have been delivered.
type waiting [3]int64

// StartOf returns the position at the start of a sweep, counted from 0. It
// fits any reader.
func StartOf(sweep int) Position { return Position{positionState{Sweep: sweep}} }

// Sweep returns the sweep that the position is in, counted from 0.
func (p Position) Sweep() int { return p.state.Sweep }

// MarshalJSON implements json.Marshaler.
func (p Position) MarshalJSON() ([]byte, error) {
	p.state.Version = positionVersion
	return json.Marshal(p.state)
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Position) UnmarshalJSON(text []byte) error {
	state, err := format.Unmarshal[positionState](text, positionVersion)
	if err != nil {
		return here.Wrap(fmt.Errorf("%w: %w", ErrPosition, err))
	}
	state.Version = 0
	p.state = state
	return nil
}

func newIdentity(x *Index, t *timeline, cfg *Config) identity {
	id := identity{
		Data:   x.identity(),
		Layout: digest.Of("%d %d %d %d %d", cfg.Layout, cfg.BatchSize, cfg.Budget, cfg.Steps, cfg.Buckets),
	}
	switch {
	case !t.shuffle:
		id.Order = digest.Of("in order")
	case t.covered():
		id.Order = digest.Of("%d", t.seed)
	default:
		id.Order = digest.Of("%d %d %d", t.seed, t.window, t.weights)
	}
	return id
}

// save writes the cutter's state to p, reusing its memory.
func (c *cutter) save(p *positionState) {
	p.Drawn, p.Waiting = c.drawn, p.Waiting[:0]
	for i, g := range c.groups {
		for _, r := range g.refs {
			done := 0
			if c.cfg.Layout == Truncated {
				done = c.length(r) - g.samples
			}
			p.Waiting = append(p.Waiting, waiting{int64(i), c.id(r), int64(done)})
		}
	}
}

// Check returns an error that wraps [ErrPosition] if r cannot resume from p.
func (r *Reader) Check(p Position) error {
	_, err := r.emptyCutter(p)
	return here.Wrap(err)
}

// emptyCutter returns a cutter with the groups of p and no order yet.
func (r *Reader) emptyCutter(p Position) (*cutter, error) {
	s := &p.state
	atStart := s.Data == "" && s.Drawn == 0 && len(s.Waiting) == 0
	switch {
	case s.Sweep < 0:
		return nil, errors.Wrapf(ErrPosition, "there is no sweep %d", s.Sweep)
	case !atStart && s.Data != r.identity.Data:
		return nil, errors.Wrap(ErrPosition, "it was saved for other data, or other chunks")
	case !atStart && s.Order != r.identity.Order:
		return nil, errors.Wrap(ErrPosition, "it was saved under another Seed, Window or InOrder")
	case len(s.Waiting) > 0 && s.Layout != r.identity.Layout:
		return nil, errors.Wrap(ErrPosition, "it holds sequences that wait for another Layout, BatchSize, Budget, Steps or Buckets")
	case s.Drawn < int64(len(s.Waiting)) || s.Drawn > r.timeline.sequences():
		return nil, errors.Wrapf(ErrPosition, "it is damaged: %d sequences drawn of %d", s.Drawn, r.timeline.sequences())
	}
	c := newCutter(&order{timeline: r.timeline}, &r.cfg)
	for _, w := range s.Waiting {
		if !c.restore(w) {
			return nil, errors.Wrapf(ErrPosition, "it is damaged: sequence %d cannot wait in group %d", w[1], w[0])
		}
	}
	return c, nil
}

// restore puts a sequence back in its group, if it can have been there.
func (c *cutter) restore(w waiting) bool {
	number, id, done := w[0], w[1], w[2]
	if number < 0 || number >= int64(len(c.groups)) || id < 0 || id >= c.sequences() {
		return false
	}
	g, r := &c.groups[number], c.locate(id)
	if done < 0 || done > int64(c.length(r)) {
		return false
	}
	g.refs = append(g.refs, r)
	g.samples += c.length(r) - int(done)
	switch c.cfg.Layout {
	case Truncated:
		return len(g.refs) == 1
	case Packed:
		return done == 0 && g.samples <= c.cfg.Steps && (number == 0 || len(c.groups[number-1].refs) > 0)
	default:
		bucket, _ := slices.BinarySearch(c.cfg.Buckets, c.length(r))
		return done == 0 && int64(bucket) == number && len(g.refs) != c.cfg.BatchSize
	}
}

// cutterAt returns a cutter that goes on from p.
func (r *Reader) cutterAt(p Position) (*cutter, error) {
	c, err := r.emptyCutter(p)
	if err != nil {
		return nil, err
	}
	c.order = r.timeline.order(p.state.Sweep)
	c.seek(p.state.Drawn, 0)
	return c, nil
}
