package cells

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// Missing is data.Missing, checked. The zero value keeps missing numbers as NaN.
type Missing struct {
	Policy                 Policy
	Fill                   float64
	Spellings              []string
	NoDefaults, NotNumbers bool
}

// Policy is what becomes of a missing value.
type Policy int

// The policies, with the numbers that they have in data.MissingPolicy.
const (
	Keep Policy = iota
	Fill
	Drop
	Refuse
)

// ErrMissing is the fault of a missing value under the policy Refuse.
var ErrMissing = errors.New("the value is missing, and the policy is RefuseMissing")

var (
	missingTexts   = []string{"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", `\N`}
	missingNumbers = append([]string{"none", "nil", "missing", "n.a.", "?", ".", "-", "--", "–", "—"}, missingTexts...)
)

// startsMissing has the first bytes of those, which spares most cells the search.
var startsMissing = func() (starts [256]bool) {
	for _, s := range missingNumbers {
		starts[strings.ToLower(s)[0]], starts[strings.ToUpper(s)[0]] = true, true
	}
	return starts
}()

// Spells reports whether a cell of a column of text, or of numbers, is missing.
func (m *Missing) Spells(cell []byte, numeric bool) bool {
	exactly := func(s string) bool { return s == string(cell) }
	switch {
	case len(cell) == 0 || slices.ContainsFunc(m.Spellings, exactly):
		return true
	case m.NoDefaults || len(cell) > len("missing") || !startsMissing[cell[0]]:
		return false
	case numeric:
		return slices.ContainsFunc(missingNumbers, func(s string) bool { return bytes.EqualFold(cell, []byte(s)) })
	}
	return slices.ContainsFunc(missingTexts, exactly)
}

// number returns what a missing number becomes.
func (m *Missing) number() float64 {
	if m.Policy == Fill {
		return m.Fill
	}
	return math.NaN()
}

// FitsInt reports whether a column of integers can stay one despite missing values.
func (m *Missing) FitsInt() bool {
	n := m.number()
	return n == math.Trunc(n) && math.Abs(n) <= 1<<53
}
