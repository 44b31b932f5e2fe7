package csv

import (
	"bytes"

	"github.com/reprise-ml/reprise/data/internal/match"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// NA spells a missing value, and also North America and Namibia. This file tells which.

// quoting is how a cell is written. R, for one, quotes text and leaves a missing value bare.
type quoting uint8

const (
	bare quoting = iota
	quoted
)

func quotingOf(cell field) quoting {
	if cell.quoted {
		return quoted
	}
	return bare
}

// longestCode is the length of a code such as LATAM.
const longestCode = 5

// codeTally is what a column's cells say about its NA.
type codeTally struct {
	nas   [2]int64 // that are taken for missing, by their quoting
	pairs bool     // some text has two letters, as NA does
	words bool     // some text is not a few capitals
	style quoting  // of the texts of two letters
}

func (t *codeTally) add(u *codeTally) {
	t.nas[bare], t.nas[quoted] = t.nas[bare]+u.nas[bare], t.nas[quoted]+u.nas[quoted]
	t.pairs, t.words, t.style = t.pairs || u.pairs, t.words || u.words, max(t.style, u.style)
}

func (t *codeTally) see(text []byte) {
	if !t.words {
		t.words = len(text) > longestCode || bytes.ContainsFunc(text, func(r rune) bool { return r < 'A' || r > 'Z' })
		t.pairs = t.pairs || len(text) == len("NA")
	}
}

// settleCodes makes NA a value where it is written like the codes around it, unless the
// other columns use it for missing values. It reports whether the rows must be read again.
func (s *survey) settleCodes(x *scan.Indexer) (again bool) {
	var candidates, alone []int
	var meansMissing [2]bool
	for i := range s.tallies {
		switch t := &s.tallies[i]; {
		case t.codes.pairs && !t.codes.words && t.numbers == 0 && t.codes.nas[t.codes.style] > 0:
			candidates = append(candidates, i)
		case t.missing == t.codes.nas[bare] && t.missing > 0 && !t.filled:
			alone = append(alone, i)
		default:
			meansMissing[bare], meansMissing[quoted] = meansMissing[bare] || t.codes.nas[bare] > 0, meansMissing[quoted] || t.codes.nas[quoted] > 0
		}
	}
	var values, gaps []string
	for _, i := range candidates {
		c, style := &s.Columns[i], s.tallies[i].codes.style
		if meansMissing[style] || x.FirstRules {
			gaps = append(gaps, c.Name)
		} else {
			c.NAIsCode[style], values = true, append(values, c.Name)
		}
	}
	if len(alone) == 1 && !meansMissing[bare] { // as in a shard for one region
		gaps = append(gaps, s.Columns[alone[0]].Name)
	}
	if len(gaps) > 0 {
		x.Warn(advice.SetVerbatim, "NA is read as missing, but could be a code in %s", match.List(gaps))
	}
	if len(values) > 0 {
		x.Warn(advice.SpellMissing, "the cells NA are read as a code, like the others in %s", match.List(values))
		x.Revised = true
	}
	return len(values) > 0
}
