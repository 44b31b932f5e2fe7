package data

import (
	"encoding/json"
	"fmt"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/digest"
	"github.com/reprise-ml/reprise/data/internal/layout"
	"github.com/reprise-ml/reprise/data/internal/order"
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
//
// The first release read some files differently, such as those with a total row. A
// position that it saved puts the readers of those files back to that reading, for
// this sweep and all later ones. Their counts and streams still describe the present one.
type Position struct{ state positionState }

type positionState struct {
	Version int   `json:"version"`
	Sweep   int   `json:"sweep"`
	Drawn   int64 `json:"drawn"` // sequences taken from the sweep's order
	identity
	Waiting []layout.Waiting `json:"waiting,omitempty"`
}

func (s *positionState) atStart() bool { return s.Data == "" && s.Drawn == 0 && len(s.Waiting) == 0 }

// identity holds checksums of what a position depends on.
type identity struct {
	Data   string `json:"data,omitempty"`
	Order  string `json:"order,omitempty"`
	Layout string `json:"layout,omitempty"`
	// Revised says that the first release, which did not save this, read the source differently.
	Revised bool `json:"revised,omitempty"`
}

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

func newIdentity(x *Index, t *order.Timeline, cfg *Config) identity {
	return identity{
		Data:   x.identity(),
		Order:  t.Identity(),
		Layout: digest.Of("%d %d %d %d %d", cfg.Layout, cfg.BatchSize, cfg.Budget, cfg.Steps, cfg.Buckets),
	}
}

// Check returns an error that wraps [ErrPosition] if r cannot resume from p.
func (r *Reader) Check(p Position) error {
	r, err := r.readerFor(p)
	if err == nil {
		_, err = r.cutterAt(p)
	}
	return here.Wrap(err)
}

// cutterAt returns a cutter with the sequences that wait in p, which has yet to start.
func (r *Reader) cutterAt(p Position) (*layout.Cutter, error) {
	s := &p.state
	atStart := s.atStart()
	switch {
	case s.Sweep < 0:
		return nil, errors.Wrapf(ErrPosition, "there is no sweep %d", s.Sweep)
	case !atStart && s.Data != r.identity.Data:
		return nil, errors.Wrap(ErrPosition, "it was saved for other data, or other chunks")
	case !atStart && s.Order != r.identity.Order:
		return nil, errors.Wrap(ErrPosition, "it was saved under another Seed, Window or InOrder")
	case len(s.Waiting) > 0 && s.Layout != r.identity.Layout:
		return nil, errors.Wrap(ErrPosition, "it holds sequences that wait for another Layout, BatchSize, Budget, Steps or Buckets")
	case s.Drawn < int64(len(s.Waiting)) || s.Drawn > r.timeline.Sequences():
		return nil, errors.Wrapf(ErrPosition, "it is damaged: %d sequences drawn of %d", s.Drawn, r.timeline.Sequences())
	}
	c := layout.NewCutter(r.timeline, r.cfg.layout())
	for _, w := range s.Waiting {
		if !c.Restore(w) {
			return nil, errors.Wrapf(ErrPosition, "it is damaged: sequence %d cannot wait in group %d", w[1], w[0])
		}
	}
	return c, nil
}
