package ctf

import (
	"bytes"

	"github.com/reprise-ml/reprise/data/internal/scan"
)

// blockResult is what the indexing pass learns from a block.
type blockResult struct {
	lines   []lineResult
	samples []namedSample
}

type lineResult struct {
	at      int
	id      uint64
	hasID   bool
	hasData bool
	samples int // how many of the block's are this line's
	err     error
}

type namedSample struct {
	sample
	name  []byte
	place int
}

func (f *format) study(b *scan.Block, badLines int) (result blockResult) {
	var fields []field
	for at, faults := 0, 0; at < len(b.Text) && faults <= badLines; {
		line := lineResult{at: at}
		var text []byte
		if text, at = scan.NextLine(b.Text, at); len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		line.id, line.hasID, fields, line.err = split(text, fields[:0])
		line.hasData = len(fields) > 0
		for _, field := range fields {
			if line.err != nil || len(f.declared) > 0 && !f.declared[string(field.name)] {
				continue
			}
			sample, err := field.parse(f.options.DType, nil)
			if err != nil {
				line.err = scan.InColumn(string(field.name), err)
			}
			result.samples = append(result.samples, namedSample{sample: sample, name: field.name})
			line.samples++
		}
		if result.lines = append(result.lines, line); line.err != nil {
			faults++
		}
	}
	return result
}
