package csv

import (
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/data/internal/schema"
)

func (f *format) Decode(t *scan.Index, chunk int, b *scan.Block) ([]schema.Column, error) {
	out := make([]schema.Column, 0, len(t.Streams))
	fillers, parsed := make([]cells.Filler, len(f.Columns)), f.newRow()
	values := parsed.values
	for i, c := range f.Columns {
		if !c.Unused {
			fillers[i] = cells.NewFiller(t.Streams[len(out)].DType, t.Chunks[chunk].Sequences, nil, &f.options.Missing)
			out = append(out, schema.Column{Values: fillers[i].Array})
		}
	}
	quick := f.newQuickRows(max(1, quickValues/len(values)))
	for at := 0; at < len(b.Text); {
		skipped := t.Skips(b, at)
		if !skipped {
			if size := quick.parse(b.Text[at:]); size > 0 {
				if at += size; quick.full() {
					quick.flush(fillers)
				}
				continue
			}
		}
		quick.flush(fillers)
		next, blank, err := f.parseRow(b.Text, at, parsed)
		if at = next; blank || skipped {
			continue
		}
		if err != nil {
			return nil, err
		}
		for i := range values {
			if fillers[i].Array != nil {
				fillers[i].Add(&values[i])
			}
		}
	}
	quick.flush(fillers)
	return out, nil
}
