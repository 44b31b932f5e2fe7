package jsonl

import (
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/data/internal/schema"
)

func (f *format) Decode(t *scan.Index, chunk int, b *scan.Block) ([]schema.Column, error) {
	out, fillers := make([]schema.Column, len(t.Streams)), make([]cells.Filler, len(t.Streams))
	for i, s := range t.Streams {
		rows := t.Chunks[chunk].Sequences
		if s.Timed {
			if out[i].Starts, rows = make([]int32, rows+1), 0; i < len(f.Samples[chunk]) {
				rows = f.Samples[chunk][i]
			}
		}
		fillers[i] = cells.NewFiller(s.DType, rows, s.Shape, &f.options.Missing)
		out[i].Values = fillers[i].Array
	}
	p := f.newParser()
	for at, row := 0, 0; at < len(b.Text); {
		var r record
		if r, at = f.next(b.Text, at); len(r.text) == 0 || t.Skips(b, r.at) {
			continue
		}
		if err := p.parse(r.text); err != nil {
			return nil, err
		}
		row++
		for _, field := range p.fields {
			i := f.Places[field.name]
			if t.Streams[i].Timed && len(field.shape) > 0 {
				out[i].Starts[row] = int32(field.shape[0])
			} else if len(field.shape) == 0 && p.values[field.from].Kind == cells.None {
				continue
			}
			for k := field.from; k < field.to; k++ {
				fillers[i].Add(&p.values[k])
			}
		}
		for i, s := range t.Streams {
			if s.Timed {
				out[i].Starts[row] += out[i].Starts[row-1]
			}
			for !s.Timed && fillers[i].Len() < row*s.Shape.Size() {
				fillers[i].Add(&cells.Value{})
			}
		}
	}
	return out, nil
}
