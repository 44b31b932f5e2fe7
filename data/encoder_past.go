package data

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/past"
)

// judgeAsFirstRelease knows no names, codes or dates. Users' weights rest on it, so it never changes.
func (s *survey) judgeAsFirstRelease() verdict {
	text := s.DType == array.String
	switch {
	case s.role != DetectRole:
		return verdict{role: s.role}
	case s.listed:
	case text && (len(s.counts) > s.limit || int64(len(s.counts)) == s.rows):
		return verdict{role: LeftOut, reason: "it has too many different texts"}
	case s.rows >= minRowNumbers && max(s.trend.rises, s.trend.falls) == s.rows-1:
		return verdict{role: LeftOut, reason: "it looks like a row number"}
	}
	if text {
		return verdict{role: AsCategory}
	}
	return verdict{role: AsQuantity}
}

// trend counts how often integers rise and fall.
type trend struct {
	last, rises, falls int64
	begun              bool
}

func (t *trend) add(values []int64) {
	for _, n := range values {
		if t.begun && n > t.last {
			t.rises++
		} else if t.begun && n < t.last {
			t.falls++
		}
		t.last, t.begun = n, true
	}
}

// compareWithFirstRelease has that release's positions refused if it gave a column another
// role. Its weights are refused for their shape, unless the width happens to be the same.
func (e *Encoder) compareWithFirstRelease(features []*survey) {
	differs, width := false, 0
	for _, s := range features {
		role := s.judgeAsFirstRelease().role
		differs = differs || role != s.judge().role
		switch role {
		case AsQuantity:
			width += s.Shape.Size()
		case AsCategory:
			width += len(s.counts)
		}
	}
	if !differs {
		return
	}
	e.fitted = func() error { return errRefitted }
	if width == e.Width() {
		e.warn("the first release made as many features of this table, but other ones, which matters for weights that it trained; %s", past.Advice)
	}
}
