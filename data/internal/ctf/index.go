package ctf

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/idset"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/data/internal/schema"
)

// streamState is a stream during the indexing pass.
type streamState struct {
	Stream
	dim       int64
	formatSet bool
	sequences int64 // that have it
	current   count // in the current sequence
}

// indexer follows the lines of a CTF file in order.
type indexer struct {
	*format
	x       *scan.Indexer
	streams []streamState
	seen    idset.Set
	started bool
	ignored bool   // the file has ids, but OwnLines is set
	id      uint64 // the last that a line gave
	names   map[string]struct{}

	// The current sequence.
	open    bool
	openID  uint64
	present []int   // the streams that it has
	offsets []int64 // of its lines
	line    int64
	length  int
	size    int64
}

func (f *format) Index(ctx context.Context, x *scan.Indexer) error {
	c := &indexer{format: f, x: x, names: map[string]struct{}{}}
	f.Places = map[string]int{}
	for i, s := range f.options.Streams {
		f.Places[s.Alias] = i
		c.streams = append(c.streams, streamState{Stream: s, dim: int64(s.Dim), formatSet: true})
	}
	study := func(b *scan.Block) blockResult { return f.study(b, x.BadLines) }
	err := scan.Pass[blockResult]{Cut: scan.CutAtLine, Study: study, Merge: func(b *scan.Block, result blockResult) error {
		for _, line := range result.lines {
			if err := c.addLine(b, line, result.samples[:line.samples]); err != nil {
				return err
			}
			result.samples = result.samples[line.samples:]
		}
		return nil
	}}.Run(ctx, x)
	if err != nil {
		return err
	}
	return c.finish()
}

func (c *indexer) addLine(b *scan.Block, line lineResult, samples []namedSample) error {
	if !c.started && (line.hasID || bytes.HasPrefix(bytes.TrimSpace(b.Text[line.at:]), []byte{'|'})) {
		c.started, c.OwnLines = true, !line.hasID
	}
	if line.hasID {
		c.id, c.ignored = line.id, c.OwnLines
	}
	if line.err == nil {
		line.err = c.check(samples)
	}
	starts := line.hasData && (!c.open || c.OwnLines || c.id != c.openID)
	if line.err == nil && starts && !c.OwnLines && !c.seen.AddNumber(c.id) {
		line.err = errors.Errorf("the sequence id %d comes back after other ids", c.id)
	}
	if line.err != nil {
		return c.x.Reject(b, line.at, line.err)
	}
	if starts {
		if err := c.closeSequence(); err != nil {
			return err
		}
		if c.x.Begin(b, line.at); len(c.Chunks) < len(c.x.Chunks) {
			c.Chunks = append(c.Chunks, chunkFacts{FirstID: c.id})
		}
		c.open, c.openID, c.line = true, c.id, b.LineAt(line.at)
	}
	if line.hasData && c.x.BadLines > 0 {
		c.offsets = append(c.offsets, b.Offset+int64(line.at))
	}
	for i := range samples {
		c.addSample(&samples[i])
	}
	if err := c.x.Limits.CheckDecoded(c.size); err != nil {
		return c.x.Fault(c.line, "", err)
	}
	return nil
}

// check finds the streams of a line's samples, and returns the line's fault.
func (c *indexer) check(samples []namedSample) error {
	const few = 16 // up to here, a search for a repeat beats a map
	clear(c.names)
	for i := range samples {
		s := &samples[i]
		twice := len(samples) <= few && slices.ContainsFunc(samples[:i], func(o namedSample) bool { return bytes.Equal(o.name, s.name) })
		if len(samples) > few {
			c.names[string(s.name)] = struct{}{}
			twice = len(c.names) <= i
		}
		err := c.x.Limits.CheckDimension(s.dim)
		var known bool
		if s.place, known = c.Places[string(s.name)]; known {
			err = cmp.Or(c.streams[s.place].accepts(s.sample), err)
		} else {
			s.place, err = -1, cmp.Or(err, c.x.Limits.CheckStreams(len(c.streams)+1))
		}
		if twice {
			err = errors.New("the stream comes twice on the line")
		}
		if err != nil {
			return scan.InColumn(string(s.name), err)
		}
	}
	return nil
}

func (s *streamState) accepts(sample sample) error {
	switch {
	case sample.values > 0 && s.formatSet && s.Sparse && !sample.sparse:
		return errors.New("the stream is sparse, but this sample is dense")
	case s.formatSet && !s.Sparse && sample.sparse:
		return errors.New("the stream is dense, but this sample is sparse")
	case s.Dim > 0 && sample.dim > s.dim && s.Sparse:
		return errors.Errorf("index %d is past the dimension %d", sample.dim-1, s.Dim)
	case s.Dim > 0 && sample.dim > s.dim:
		return errors.Errorf("%d values are too many for the dimension %d", sample.dim, s.Dim)
	}
	return nil
}

func (c *indexer) addSample(sample *namedSample) {
	if sample.place < 0 {
		sample.place, c.Places[string(sample.name)] = len(c.streams), len(c.streams)
		c.streams = append(c.streams, streamState{Stream: Stream{Name: string(sample.name)}})
	}
	s := &c.streams[sample.place]
	if sample.values > 0 {
		s.Sparse, s.formatSet, s.dim = sample.sparse, true, max(s.dim, sample.dim)
	}
	if s.current.Samples == 0 {
		c.present = append(c.present, sample.place)
	}
	s.current.Samples++
	s.current.Values += sample.values
	c.length = max(c.length, s.current.Samples)
	c.size += c.bytes(s, count{1, sample.values})
}

// bytes returns what samples of a stream take once decoded.
func (c *indexer) bytes(s *streamState, n count) int64 {
	const offsetBytes = 4
	size := int64(c.options.DType.Size())
	if s.Sparse {
		return offsetBytes*int64(n.Samples) + (offsetBytes+size)*int64(n.Values)
	}
	return max(s.dim, 1) * size * int64(n.Samples)
}

// closeSequence adds the current sequence to its chunk, or rejects all its lines.
func (c *indexer) closeSequence() error {
	if !c.open {
		return nil
	}
	complete := len(c.present) >= len(c.declared)
	if complete {
		c.x.Grow(c.length, c.size)
	} else {
		absent := c.streams[slices.IndexFunc(c.streams, func(s streamState) bool { return s.current.Samples == 0 })]
		if err := c.x.BadLine(c.line, scan.InColumn(absent.Name, errors.New("the sequence that starts here lacks this declared stream"))); err != nil {
			return err
		}
		c.x.Skipped = append(c.x.Skipped, c.offsets...)
		c.x.Retract()
	}
	chunk := &c.Chunks[len(c.Chunks)-1]
	chunk.Counts = append(chunk.Counts, make([]count, len(c.streams)-len(chunk.Counts))...)
	for _, place := range c.present {
		s := &c.streams[place]
		if complete {
			chunk.Counts[place].Samples += s.current.Samples
			chunk.Counts[place].Values += s.current.Values
			s.Timed = s.Timed || s.current.Samples > 1
			s.sequences++
		}
		s.current = count{}
	}
	c.present, c.offsets, c.length, c.size = c.present[:0], c.offsets[:0], 0, 0
	return nil
}

func (c *indexer) finish() error {
	if err := c.closeSequence(); err != nil {
		return err
	}
	x, sequences := c.x, c.x.Sequences()
	slices.Sort(x.Skipped)
	if c.ignored {
		x.Notes = append(x.Notes, "the file starts with a pipe, so each line is a sequence and ids are ignored")
	}
	timed := 0
	for _, s := range c.streams {
		stream := schema.Stream{Name: s.Name, DType: c.options.DType, Shape: array.Shape{int(s.dim)}, Timed: s.Timed || s.sequences < sequences, Sparse: s.Sparse}
		if x.Streams = append(x.Streams, stream); stream.Timed {
			timed++
		}
	}
	// Only now are the dimensions known, to which short samples are padded.
	for i, chunk := range c.Chunks {
		x.Chunks[i].Bytes = 4 * int64(timed) * int64(x.Chunks[i].Sequences)
		for place, n := range chunk.Counts {
			x.Chunks[i].Bytes += c.bytes(&c.streams[place], n)
		}
	}
	return nil
}
