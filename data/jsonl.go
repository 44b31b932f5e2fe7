package data

import (
	"bytes"
	"context"
	"fmt"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// JSONLOptions says how to read JSON Lines.
type JSONLOptions struct {
	_ sealed.Growable

	FileOptions
	// Columns lists the keys to read; by default, all. Names match as in
	// [Index.Stream], and the streams take the spelling given here.
	Columns []string
	// Vectors lists the keys whose lists are one sample of a fixed shape, such
	// as an embedding, rather than a sequence of samples.
	Vectors []string
	// Missing deals with null, NaN and absent keys. An absent list is empty.
	Missing Missing
}

// OpenJSONL opens a file with one JSON object on each line, which is a sequence.
// Each key is a stream, and those of nested objects are named "outer.inner". A
// list is a timed stream. OpenJSONL reads and checks the whole file once; a
// fault in it is a [*ParseError].
//
// A list of lists has samples of a fixed shape. A list of objects cannot be a stream:
// leave it out with Columns. A key keeps one type through the file, and a number in
// quotes is text. DropMissing and RefuseMissing take a second pass.
func OpenJSONL(ctx context.Context, path string, options JSONLOptions) (*File, error) {
	if err := options.Missing.check(); err != nil {
		return nil, here.Wrapf(err, "JSONLOptions")
	}
	chosen := map[string]string{}
	for _, name := range options.Columns {
		chosen[foldName(name)] = name
	}
	file, _, err := openText(ctx, path, &options.FileOptions, textKind{settings: fmt.Sprintf("%#v", options)},
		func() *jsonFormat { return &jsonFormat{options: &options, chosen: chosen} })
	return file, err
}

// jsonFormat is JSON Lines.
type jsonFormat struct {
	Places  map[string]int // of the streams, by every spelling of their keys
	Samples [][]int        // in each chunk's lists, for the streams known by its end

	options *JSONLOptions
	chosen  map[string]string // Columns, by their folded names
}

func (f *jsonFormat) newParser() *jsonParser {
	return newJSONParser(func(name string) bool { return len(f.chosen) == 0 || f.chosen[foldName(name)] != "" })
}

// jsonSummary sums up a field's values.
type jsonSummary struct {
	jsonField
	kind      valueKind // of the values that are not missing
	fractions bool
	missing   int
	size      int64
	place     int
}

// absent reports a null, which may stand for a whole list.
func (s *jsonSummary) absent() bool { return len(s.shape) == 0 && s.missing > 0 }

type jsonLine struct {
	at     int
	fields []jsonSummary
	err    error
}

func (f *jsonFormat) study(b *block) (lines []jsonLine) {
	p := f.newParser()
	for at, faults := 0, 0; at < len(b.text) && faults <= f.options.BadLines; {
		line := jsonLine{at: at}
		var text []byte
		if text, at = nextLine(b.text, at); len(bytes.TrimSpace(text)) == 0 {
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

func summarize(p *jsonParser) ([]jsonSummary, error) {
	summaries := make([]jsonSummary, len(p.fields))
	for i, field := range p.fields {
		s := &summaries[i]
		s.jsonField = field
		for _, v := range p.values[field.from:field.to] {
			if s.size += v.size(); v.kind == missingValue {
				s.missing++
				continue
			}
			if s.kind != missingValue && s.kind != v.kind {
				return nil, fieldError{field.name, errors.Errorf("the list mixes %v and %v", s.kind, v.kind)}
			}
			s.kind, s.fractions = v.kind, s.fractions || !v.IsInt
		}
	}
	return summaries, nil
}

func (f *jsonFormat) decode(t *textIndex, chunk int, b *block) (Chunk, error) {
	out, fillers := make(Chunk, len(t.Streams)), make([]filler, len(t.Streams))
	for i, s := range t.Streams {
		rows := t.Chunks[chunk].Sequences
		if s.Timed {
			if out[i].Starts, rows = make([]int32, rows+1), 0; i < len(f.Samples[chunk]) {
				rows = f.Samples[chunk][i]
			}
		}
		fillers[i] = newFiller(s, rows, &f.options.Missing)
		out[i].Values = fillers[i].array
	}
	p := f.newParser()
	for at, row := 0, 0; at < len(b.text); {
		skipped := t.skips(b, at)
		var line []byte
		if line, at = nextLine(b.text, at); skipped || len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if err := p.parse(line); err != nil {
			return nil, err
		}
		row++
		for _, field := range p.fields {
			i := f.Places[field.name]
			if t.Streams[i].Timed && len(field.shape) > 0 {
				out[i].Starts[row] = int32(field.shape[0])
			} else if len(field.shape) == 0 && p.values[field.from].kind == missingValue {
				continue
			}
			for k := field.from; k < field.to; k++ {
				fillers[i].add(&p.values[k])
			}
		}
		for i, s := range t.Streams {
			if s.Timed {
				out[i].Starts[row] += out[i].Starts[row-1]
			}
			for !s.Timed && fillers[i].at < row*s.Shape.Size() {
				fillers[i].add(&value{})
			}
		}
	}
	return out, nil
}
