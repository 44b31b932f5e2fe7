// Package frame holds the rules that the formats with typed columns share: which
// columns are read, and as what type.
package frame

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/internal/match"
	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

const (
	// Day is the tick of a date without a time.
	Day = 24 * time.Hour
	// ExactBits is the most bits of an integer that float64 always holds.
	ExactBits = 53
)

// Column is what a file's schema and its values say of a column.
type Column struct {
	Name     string
	DType    array.DType // as stored
	Lists    int         // how many are around a value
	Inner    array.Shape // the lengths of all but the outermost
	Tick     time.Duration
	RowLabel bool
	Untyped  bool // of the type that has only nulls

	Gaps     bool
	TooLarge bool // an integer is beyond DType
	inexact  bool // an integer is beyond float64
	text     bool // as the user asked
}

// See takes note of an integer.
func (c *Column) See(n int64) {
	c.inexact = c.inexact || n > 1<<ExactBits || n < -1<<ExactBits
}

// SeeUnsigned is See for an unsigned integer.
func (c *Column) SeeUnsigned(n uint64) {
	c.TooLarge = c.TooLarge || n > math.MaxInt64
	c.See(int64(n))
}

// SeeList takes note of the length of an inner list, along an axis of a sample.
func (c *Column) SeeList(axis, n int) error {
	if c.Inner == nil {
		c.Inner = make(array.Shape, c.Lists-1)
	}
	if n == 0 {
		return advice.With(errors.New("an inner list is empty or null, but the samples of a stream have one shape"), advice.ChooseColumns)
	}
	if had := c.Inner[axis]; had != 0 && had != n {
		return advice.With(errors.Errorf("inner lists have %d and %d items, but the samples of a stream have one shape", had, n), advice.ChooseColumns)
	}
	c.Inner[axis] = n
	return nil
}

// Rounds reports whether numbers would change an integer. A date can spare its nanoseconds.
func (c *Column) Rounds() bool { return c.TooLarge || c.inexact && c.Gaps && c.Tick == 0 }

// Round gives up the digits that float64 lacks, as the first release did.
func (c *Column) Round() { c.inexact, c.TooLarge = false, c.TooLarge && !c.DType.IsFloat() }

// Stream describes the column, in the type that holds all the values that were seen.
func (c *Column) Stream() data.Stream {
	return data.Stream{Name: c.Name, DType: c.streamType(), Shape: c.Inner, Timed: c.Lists > 0, Tick: c.Tick, RowLabel: c.RowLabel, Untyped: c.Untyped}
}

func (c *Column) streamType() array.DType {
	switch {
	case c.text || c.Rounds():
		return array.String
	case c.Gaps && c.DType != array.String && c.DType != array.Float32:
		return array.Float64
	}
	return c.DType
}

// Notes explains a type that the user would not expect.
func (c *Column) Notes() []string {
	if c.text || !c.Rounds() {
		return nil
	}
	return []string{fmt.Sprintf("column %q is read as text, since float64 would round its integers above 2^53", c.Name)}
}

// Choose returns the chosen ones of a file's columns, in each of which of finds the
// Column. metadata is what pandas writes, or "".
func Choose[C any](all []C, of func(*C) *Column, metadata string, choice *Options) ([]C, error) {
	var pandas struct {
		Index []any `json:"index_columns"` // names, or a range that is not stored
	}
	_ = json.Unmarshal([]byte(metadata), &pandas) // the columns can be read without it
	labels := map[string]bool{}
	for _, entry := range pandas.Index {
		if name, ok := entry.(string); ok {
			labels[name] = true
		}
	}
	names := make([]string, len(all))
	for i := range all {
		c := of(&all[i])
		names[i], c.RowLabel = c.Name, labels[c.Name]
	}
	texts, err := match.All(names, choice.Text)
	if err != nil {
		return nil, errors.Wrap(err, "Text")
	}
	for _, place := range texts {
		c := of(&all[place])
		if c.text = true; c.Tick != 0 {
			return nil, errors.Errorf("Text: column %q holds dates, which are read as numbers", c.Name)
		}
	}
	places, err := match.All(names, choice.Columns)
	if err != nil {
		return nil, errors.Wrap(err, "Columns")
	}
	chosen := all
	if len(places) > 0 {
		chosen = slices.Grow([]C(nil), len(places))
		for i, place := range places {
			chosen = append(chosen, all[place])
			of(&chosen[i]).Name = choice.Columns[i]
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("there are no columns")
	}
	return chosen, datafile.Limits{Streams: cmp.Or(choice.Limits.Streams, datafile.DefaultStreams)}.CheckStreams(len(chosen))
}
