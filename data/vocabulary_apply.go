package data

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
)

// tokenAt returns element i of a as text. A missing number is "".
func tokenAt(a *array.Array, i int) string {
	switch a.DType() {
	case array.String:
		return array.Data[string](a)[i]
	case array.Bool:
		return strconv.FormatBool(array.Data[bool](a)[i])
	case array.Int64:
		return strconv.FormatInt(array.Data[int64](a)[i], 10)
	case array.Float32, array.Float64:
		if math.IsNaN(a.Float(i)) {
			return ""
		}
		return strconv.FormatFloat(a.Float(i), 'f', -1, 8*a.DType().Size())
	}
	return strconv.Itoa(int(a.Float(i)))
}

// Apply returns src with the values of the listed streams replaced by their
// ids, as int64.
func (v *Vocabulary) Apply(src Source, streams ...string) Source {
	return v.fitted.step(src, func(src Source) Source { return v.apply(src, streams) })
}

func (v *Vocabulary) apply(src Source, streams []string) Source {
	x, places, err := indexWith(src, streams...)
	if err == nil && len(places) == 0 {
		err = errors.New("list the streams to number")
	}
	if err != nil {
		return broken(errors.Wrap(err, "Vocabulary"))
	}
	places = slices.Compact(slices.Sorted(slices.Values(places)))
	changed := slices.Clone(x.Streams)
	for _, place := range places {
		if err := v.canNumber(changed[place]); err != nil {
			return broken(errors.Wrap(err, "Vocabulary"))
		}
		changed[place].DType, changed[place].Tick, changed[place].Untyped = array.Int64, 0, false
	}
	return rewrite(src, x, changed, func(c Chunk) (_ Chunk, err error) {
		for _, place := range places {
			if c[place].Values, err = v.number(c[place].Values); err != nil {
				return nil, errors.Wrapf(err, "stream %q", changed[place].Name)
			}
		}
		return c, nil
	})
}

func (v *Vocabulary) number(tokens *array.Array) (*array.Array, error) {
	out := array.Zeros(array.Int64, tokens.Shape()...)
	ids := array.Data[int64](out)
	for i := range ids {
		var ok bool
		if ids[i], ok = v.idAt(tokens, i); !ok {
			return nil, errors.Errorf("%.40q is not in the vocabulary, which has no unknown token", tokenAt(tokens, i))
		}
	}
	return out, nil
}

// idAt returns the id of element i. The code NA is a missing value to a vocabulary that
// was fitted on a file in which it was read as one.
func (v *Vocabulary) idAt(tokens *array.Array, i int) (int64, bool) {
	token := tokenAt(tokens, i)
	if token == "NA" {
		if _, known := v.ids[token]; !known {
			token = ""
		}
	}
	return v.ID(token)
}

// amount matches money and percentages, which earlier releases fitted as text.
var amount = regexp.MustCompile(`^[-+(]?(\p{Sc}[-\d., ]*\d|[\d., ]*\d ?[%\p{Sc}])\)?$`)

// canNumber refuses a stream of numbers if reading it as such may have changed
// a token, as it does "007" to 7, which would then pass for an unknown one.
func (v *Vocabulary) canNumber(s Stream) error {
	if !s.DType.IsNumber() {
		return nil
	}
	for _, token := range v.tokens {
		cell := bytes.TrimSpace([]byte(token))
		if token != "" && token != v.unknown && token != numberToken(token) && (cells.IsNumber(cell) || amount.Match(cell) || new(cells.Missing).Spells(cell, true)) {
			return errors.Errorf("%v holds numbers, and was fitted as text such as %q: open it as a string, with CSVOptions.Types", s, token)
		}
	}
	return nil
}

// numberToken returns what tokenAt gives for the number that text spells, or "" if it is none.
func numberToken(text string) string {
	var v cells.Value
	switch {
	case !v.ParseWhole([]byte(text), '.', array.Float64):
		return ""
	case v.IsInt:
		return tokenAt(array.Scalar(v.Int), 0)
	}
	return tokenAt(array.Scalar(v.Float), 0)
}
