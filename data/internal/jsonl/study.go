package jsonl

import (
	"bytes"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
)

// summary sums up a field's values.
type summary struct {
	field
	kind      cells.Kind // of the values that are not missing
	fractions bool
	missing   int
	size      int64
	place     int
}

// absent reports a null, which may stand for a whole list.
func (s *summary) absent() bool { return len(s.shape) == 0 && s.missing > 0 }

type lineResult struct {
	at     int
	fields []summary
	err    error
}

func (f *format) study(b *scan.Block, badLines int) (lines []lineResult) {
	p := f.newParser()
	for at, faults := 0, 0; at < len(b.Text) && faults <= badLines; {
		line := lineResult{at: at}
		var text []byte
		if text, at = scan.NextLine(b.Text, at); len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		if line.err = p.parse(text); line.err == nil {
			line.fields, line.err = summarize(p)
		}
		if lines = append(lines, line); line.err != nil {
			faults++
		}
	}
	return lines
}

func summarize(p *parser) ([]summary, error) {
	summaries := make([]summary, len(p.fields))
	for i, field := range p.fields {
		s := &summaries[i]
		s.field = field
		for _, v := range p.values[field.from:field.to] {
			if s.size += v.Size(); v.Kind == cells.None {
				s.missing++
				continue
			}
			if s.kind != cells.None && s.kind != v.Kind {
				return nil, scan.InColumn(field.name, errors.Errorf("the list mixes %v and %v", s.kind, v.Kind))
			}
			s.kind, s.fractions = v.Kind, s.fractions || !v.IsInt
		}
	}
	return summaries, nil
}
