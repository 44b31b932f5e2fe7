package data

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// CTFOptions says how to read CNTK Text Format.
type CTFOptions struct {
	_ sealed.Growable

	FileOptions
	// Streams declares the streams to read, which every sequence must have. If
	// it is empty, all are read, and their formats and dimensions inferred.
	Streams []CTFStream
	// DType is Float32, the default, or Float64.
	DType array.DType
}

// CTFStream declares a stream of a CTF file.
type CTFStream struct {
	_ sealed.Growable

	Name string
	// Alias is the stream's name in the file, if that differs.
	Alias  string
	Sparse bool
	// Dim is the dimension of a sample. If it is 0, it is inferred.
	Dim int
	// Timed gives the stream a time axis even if every sequence has one sample of it.
	Timed bool
}

// OpenCTF opens a file in CNTK Text Format. It reads and checks the whole file
// once; a fault in it is a [*ParseError].
//
//	0 |word 17:1 |pitch 0.5 0.25 |label 1 |# a comment
//	0 |word 4:1  |pitch .75
//
// Lines with one id form a sequence, and a line with no id continues it. If the file
// starts with a pipe, each line is a sequence. Short dense samples are padded with
// zeros. A stream has a time axis unless every sequence has exactly one sample of it.
//
// A bad number, too many values, an index past the dimension, a stream twice on a line,
// an id that comes back and a declared stream absent from a sequence are faults. Under
// BadLines, the last of these leaves out the whole sequence.
func OpenCTF(ctx context.Context, path string, options CTFOptions) (*File, error) {
	if options.DType = cmp.Or(options.DType, array.Float32); !options.DType.IsFloat() {
		return nil, here.Errorf("CTFOptions.DType is %v, not float32 or float64", options.DType)
	}
	places := map[string]int{}
	for i, s := range options.Streams {
		places[cmp.Or(s.Alias, s.Name)] = i
		if s.Name == "" || s.Dim < 0 || len(places) != i+1 {
			return nil, here.Errorf("CTFOptions: stream %+v needs a name of its own and a Dim of 0 or more", s)
		}
		if err := options.Limits.orDefaults().CheckDimension(int64(s.Dim)); err != nil {
			return nil, here.Wrapf(err, "CTFOptions: stream %q", s.Name)
		}
	}
	file, _, err := openText(ctx, path, &options.FileOptions, textKind{settings: fmt.Sprintf("%#v", options)},
		func() *ctfFormat { return &ctfFormat{options: &options, declared: places} })
	return file, err
}

// ctfFormat is CNTK Text Format.
type ctfFormat struct {
	Places   map[string]int // of the streams, by their names in the file
	OwnLines bool           // each line is a sequence
	Chunks   []ctfChunk

	options  *CTFOptions
	declared map[string]int
}

type ctfChunk struct {
	FirstID uint64
	Counts  []ctfCount // for the streams known by the chunk's end
}

type ctfCount struct{ Samples, Values int }

// ctfBlock is what the indexing pass learns from a block.
type ctfBlock struct {
	lines   []ctfLine
	samples []namedSample
}

type ctfLine struct {
	at      int
	id      uint64
	hasID   bool
	hasData bool
	samples int // how many of the block's are this line's
	err     error
}

type namedSample struct {
	ctfSample
	name  []byte
	place int
}

func (f *ctfFormat) study(b *block) (result ctfBlock) {
	var fields []ctfField
	for at, faults := 0, 0; at < len(b.text) && faults <= f.options.BadLines; {
		line := ctfLine{at: at}
		var text []byte
		if text, at = nextLine(b.text, at); len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		line.id, line.hasID, fields, line.err = splitCTF(text, fields[:0])
		line.hasData = len(fields) > 0
		for _, field := range fields {
			if _, ok := f.declared[string(field.name)]; line.err != nil || !ok && len(f.declared) > 0 {
				continue
			}
			sample, err := field.parse(f.options.DType, nil)
			if err != nil {
				line.err = fieldError{string(field.name), err}
			}
			result.samples = append(result.samples, namedSample{ctfSample: sample, name: field.name})
			line.samples++
		}
		if result.lines = append(result.lines, line); line.err != nil {
			faults++
		}
	}
	return result
}

// ctfColumn is a column being filled.
type ctfColumn struct {
	Column
	values  filler
	samples int
}

func (f *ctfFormat) newColumns(t *textIndex, chunk int) []ctfColumn {
	columns := make([]ctfColumn, len(t.Streams))
	for i, s := range t.Streams {
		var n ctfCount
		if counts := f.Chunks[chunk].Counts; i < len(counts) {
			n = counts[i]
		}
		c, rows := &columns[i], n.Samples
		if s.Sparse {
			rows, c.Entries, c.IDs = n.Values, make([]int32, 1, n.Samples+1), make([]int32, 0, n.Values)
		}
		if s.Timed {
			c.Starts = make([]int32, 0, t.Chunks[chunk].Sequences+1)
		}
		c.values = newFiller(s, rows, &Missing{})
		c.Values = c.values.array
	}
	return columns
}

func (f *ctfFormat) decode(t *textIndex, chunk int, b *block) (Chunk, error) {
	columns := f.newColumns(t, chunk)
	markStart := func() {
		for i := range columns {
			if c := &columns[i]; c.Starts != nil {
				c.Starts = append(c.Starts, int32(c.samples))
			}
		}
	}
	var fields []ctfField
	id, openID, open := f.Chunks[chunk].FirstID, uint64(0), false
	for at := 0; at < len(b.text); {
		skipped := t.skips(b, at)
		var line []byte
		line, at = nextLine(b.text, at)
		lineID, hasID, all, _ := splitCTF(line, fields[:0]) // a faulty line is skipped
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
	out := make(Chunk, len(columns))
	for i := range columns {
		out[i] = columns[i].Column
	}
	return out, nil
}

func (c *ctfColumn) add(field ctfField, s *Stream) error {
	_, err := field.parse(s.DType, c)
	if c.samples++; s.Sparse {
		c.Entries = append(c.Entries, int32(len(c.IDs)))
	} else {
		c.values.at = c.samples * s.Shape[0] // pads a short sample
	}
	return err
}
