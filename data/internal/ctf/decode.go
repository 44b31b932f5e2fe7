package ctf

import (
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/data/internal/schema"
)

// column is a column being filled.
type column struct {
	schema.Column
	values  cells.Filler
	samples int
}

func (f *format) newColumns(t *scan.Index, chunk int) []column {
	columns := make([]column, len(t.Streams))
	for i, s := range t.Streams {
		var n count
		if counts := f.Chunks[chunk].Counts; i < len(counts) {
			n = counts[i]
		}
		c, rows, shape := &columns[i], n.Samples, s.Shape
		if s.Sparse {
			rows, shape = n.Values, nil
			c.Entries, c.IDs = make([]int32, 1, n.Samples+1), make([]int32, 0, n.Values)
		}
		if s.Timed {
			c.Starts = make([]int32, 0, t.Chunks[chunk].Sequences+1)
		}
		c.values = cells.NewFiller(s.DType, rows, shape, &cells.Missing{})
		c.Values = c.values.Array
	}
	return columns
}

func (f *format) Decode(t *scan.Index, chunk int, b *scan.Block) ([]schema.Column, error) {
	columns := f.newColumns(t, chunk)
	markStart := func() {
		for i := range columns {
			if c := &columns[i]; c.Starts != nil {
				c.Starts = append(c.Starts, int32(c.samples))
			}
		}
	}
	var fields []field
	id, openID, open := f.Chunks[chunk].FirstID, uint64(0), false
	for at := 0; at < len(b.Text); {
		skipped := t.Skips(b, at)
		var line []byte
		line, at = scan.NextLine(b.Text, at)
		lineID, hasID, all, _ := split(line, fields[:0]) // a faulty line is skipped
		if fields = all; hasID {
			id = lineID
		}
		if skipped || len(fields) == 0 {
			continue
		}
		if !open || f.OwnLines || id != openID {
			open, openID = true, id
			markStart()
		}
		for _, field := range fields {
			if place, ok := f.Places[string(field.name)]; ok {
				if err := columns[place].add(field, &t.Streams[place]); err != nil {
					return nil, err
				}
			}
		}
	}
	markStart()
	out := make([]schema.Column, len(columns))
	for i := range columns {
		out[i] = columns[i].Column
	}
	return out, nil
}

func (c *column) add(field field, s *schema.Stream) error {
	_, err := field.parse(s.DType, c)
	if c.samples++; s.Sparse {
		c.Entries = append(c.Entries, int32(len(c.IDs)))
	} else {
		c.values.PadTo(c.samples * s.Shape[0])
	}
	return err
}
