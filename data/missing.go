package data

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Missing says what counts as a missing value, and what becomes of one.
// [File.Missing] counts them.
//
// An empty CSV cell is missing, and by default so are NA, N/A, n/a, #N/A, <NA>, NULL,
// null, NaN, nan and \N. In columns of numbers these are missing in any letter case,
// and so are none, nil, missing, n.a., ?, ., -, --, – and —, and a spreadsheet's
// errors, such as #DIV/0!.
type Missing struct {
	_ sealed.Growable

	Policy MissingPolicy
	// Fill is the number that FillMissing puts in.
	Fill float64

	// Spellings lists further CSV cells that are missing, such as "-999".
	Spellings []string
	// NoDefaults leaves only empty cells and Spellings missing.
	NoDefaults bool
	// NotNumbers makes any text in a CSV column of numbers missing, not an error.
	NotNumbers bool
}

// MissingPolicy is what becomes of a missing value.
type MissingPolicy int

const (
	// KeepMissing gives NaN, so that a column of integers becomes float64. Text
	// becomes "".
	KeepMissing MissingPolicy = iota
	// FillMissing gives Missing.Fill. Text becomes "".
	FillMissing
	// DropMissing leaves out the whole row.
	DropMissing
	// RefuseMissing makes it an error.
	RefuseMissing
)

func (m *Missing) check() error {
	if m.Policy < KeepMissing || m.Policy > RefuseMissing {
		return errors.Errorf("%d is not a MissingPolicy", m.Policy)
	}
	if m.Fill != 0 && m.Policy != FillMissing {
		return errors.New("Missing.Fill needs the policy FillMissing")
	}
	return nil
}

func (m *Missing) plain() cells.Missing {
	return cells.Missing{
		Policy: cells.Policy(m.Policy), Fill: m.Fill,
		Spellings: slices.Clone(m.Spellings), NoDefaults: m.NoDefaults, NotNumbers: m.NotNumbers,
	}
}

// Apply applies the policy to a source that marks missing values as NaN and "",
// as every format does by default. It looks at the listed streams, or with none
// at all of them. DropMissing and RefuseMissing read the source once.
func (m Missing) Apply(ctx context.Context, src Source, streams ...string) (Source, error) {
	if m.Policy == KeepMissing {
		return m.apply(ctx, src, streams) // which is src itself
	}
	return readingStep(ctx, src, func(ctx context.Context, src Source) (Source, error) { return m.apply(ctx, src, streams) })
}

func (m Missing) apply(ctx context.Context, src Source, streams []string) (Source, error) {
	x, places, err := indexWith(src, streams...)
	if err == nil {
		err = m.check()
	}
	if err != nil {
		return nil, here.Wrap(err)
	}
	name := fmt.Sprint("complete in ", places) // of the subset
	if len(places) == 0 {
		name, places = "complete", placesBut(len(x.Streams), nil)
	}
	switch m.Policy {
	case KeepMissing:
		return src, nil
	case FillMissing:
		return rewrite(src, x, x.Streams, func(c Chunk) (Chunk, error) { return fillNaNs(c, places, m.Fill), nil }), nil
	}
	dropped := make([]uint64, x.Sequences()/64+1)
	err = eachChunk(ctx, src, x, func(c Chunk, info ChunkInfo, firstID int64) error {
		for _, i := range places {
			s := x.Streams[i]
			for seq := range info.Sequences {
				if id := firstID + int64(seq); c[i].hasMissing(s, seq) {
					if m.Policy == RefuseMissing {
						return errors.Wrapf(cells.ErrMissing, "sequence %d, stream %q", id, s.Name)
					}
					dropped[id/64] |= 1 << (id % 64)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, here.Wrap(err)
	}
	return subset(src, x, name, func(id int64) bool { return dropped[id/64]>>(id%64)&1 == 0 }), nil
}

func (c *Column) hasMissing(s Stream, sequence int) bool {
	first, n := c.span(sequence)
	from, to := first*s.Shape.Size(), (first+n)*s.Shape.Size()
	if s.Sparse {
		from, to = int(c.Entries[first]), int(c.Entries[first+n])
	}
	if s.DType == array.String {
		return slices.Contains(array.Data[string](c.Values)[from:to], "")
	}
	for i := from; i < to && s.DType.IsFloat(); i++ {
		if math.IsNaN(c.Values.Float(i)) {
			return true
		}
	}
	return false
}

func fillNaNs(c Chunk, places []int, fill float64) Chunk {
	for _, i := range places {
		if !c[i].Values.DType().IsFloat() {
			continue
		}
		values := c[i].Values.Clone()
		for j := range values.Size() {
			if math.IsNaN(values.Float(j)) {
				values.SetFloat(j, fill)
			}
		}
		c[i].Values = values
	}
	return c
}
