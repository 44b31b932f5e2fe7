package jsonl

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
)

// summary sums up a field's values.
type summary struct {
	field
	kind      cells.Kind // of the values that are not missing
	precision cells.Precision
	example   []byte // the text of a value
	missing   int
	size      int64
	place     int
}

// absent reports a null, which may stand for a whole list.
func (s *summary) absent() bool { return len(s.shape) == 0 && s.missing > 0 }

type lineResult struct {
	at     int
	ending byte // as in record
	blank  bool // only that ending
	fields []summary
	err    error
}

func (f *format) study(b *scan.Block, badLines int) (lines []lineResult) {
	p := f.newParser()
	for at, faults := 0, 0; at < len(b.Text) && faults <= badLines; {
		var r record
		r, at = f.next(b.Text, at)
		line := lineResult{at: r.at, ending: r.ending, blank: len(r.text) == 0}
		if line.blank {
			if r.ending != 0 {
				lines = append(lines, line)
			}
			continue
		}
		if line.err = p.parse(r.text); line.err == nil {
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
			if s.kind, s.example = v.Kind, v.Text; v.Kind == cells.Number {
				s.precision.Add(&v)
			}
		}
	}
	return summaries, nil
}
