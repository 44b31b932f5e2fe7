package data

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Source is a data set that is read one chunk at a time. Its methods may be
// called from several goroutines at once. Callers never change what they
// return, so a source may hand out its own memory.
//
// Source will not gain methods: [Index] and [Column] gain fields.
type Source interface {
	// Index describes the data. It is cheap, and always gives the same answer.
	Index() (*Index, error)
	// Load reads the chunk that Index().Chunks[chunk] describes.
	Load(ctx context.Context, chunk int) (Chunk, error)
}

// Index describes a source. A sequence's id is its position in the source,
// counted from 0 through all the chunks.
type Index struct {
	_ sealed.Growable

	Streams []Stream
	Chunks  []ChunkInfo
	// Fingerprint is any text that changes with the content, such as a
	// checksum. A position saved under another one is refused.
	Fingerprint string
}

// Stream describes one named part of every sequence.
type Stream struct {
	_ sealed.Growable

	Name  string
	DType array.DType
	// Shape is the shape of one sample. A sparse stream has one axis.
	Shape array.Shape
	// Timed streams have any number of samples in a sequence, and a time axis
	// in a batch. Others have exactly one, and no time axis.
	Timed bool
	// Sparse streams list the entries of a sample that are not zero.
	Sparse bool
	// Tick, if not 0, says that the numbers are dates: so many ticks since 1970 in UTC.
	Tick time.Duration
	// RowLabel marks a column that only names the rows, as the index of a data frame does.
	RowLabel bool
	// Untyped marks a column that has no value, and to which its file gives no type. It is
	// float64, and takes the type of the others in [Concat].
	Untyped bool
}

// ChunkInfo describes a chunk without loading it.
type ChunkInfo struct {
	_ sealed.Growable

	Sequences int
	// Lengths has, for each sequence, the samples of its longest stream. Nil
	// means that each has one.
	Lengths []int32
	// Bytes is about what the loaded chunk takes in memory.
	Bytes int64
}

// Sequences returns the number of sequences in the source.
func (x *Index) Sequences() int64 {
	var n int64
	for _, c := range x.Chunks {
		n += int64(c.Sequences)
	}
	return n
}

// Samples returns the number of samples in the source.
func (x *Index) Samples() int64 {
	var n int64
	for _, c := range x.Chunks {
		n += c.samples()
	}
	return n
}

// Stream returns the stream of that name. Failing an exact match, letter case
// and spaces around or repeated within the name do not count.
func (x *Index) Stream(name string) (Stream, error) {
	i, err := findStream(x.Streams, name)
	if err != nil {
		return Stream{}, here.Wrap(err)
	}
	return x.Streams[i], nil
}

// String formats the stream as in "x: sparse float32[100] over time".
func (s Stream) String() string {
	text := s.Name + ": "
	if s.Sparse {
		text += "sparse "
	}
	text += s.DType.String()
	if len(s.Shape) > 0 {
		text += s.Shape.String()
	}
	if s.Timed {
		text += " over time"
	}
	return text
}

func (s Stream) check() error {
	switch {
	case s.Name == "":
		return errors.New("a stream has no name")
	case s.DType.Size() == 0:
		return errors.Errorf("stream %q has no element type", s.Name)
	case s.Sparse && (len(s.Shape) != 1 || !s.DType.IsNumber()):
		return errors.Errorf("sparse stream %q must hold numbers along one axis, not %v%v", s.Name, s.DType, s.Shape)
	}
	return errors.Wrapf(s.Shape.Check(), "stream %q", s.Name)
}

func checkStreams(streams []Stream) error {
	seen := make(map[string]bool, len(streams))
	for _, s := range streams {
		if err := s.check(); err != nil {
			return err
		}
		if seen[s.Name] {
			return errors.Errorf("two streams are named %q", s.Name)
		}
		seen[s.Name] = true
	}
	return nil
}

// indexOf returns the index of src, checked, since it may be the user's own.
func indexOf(src Source) (*Index, error) {
	if src == nil {
		return nil, errors.New("the source is nil")
	}
	x, err := src.Index()
	if err != nil {
		return nil, err
	}
	if x == nil {
		return nil, errors.New("the source has no index")
	}
	for i, c := range x.Chunks {
		switch {
		case c.Sequences < 0 || c.Sequences > maxChunkItems || c.Bytes < 0 || c.Bytes > maxChunkBytes:
			return nil, errors.Errorf("chunk %d claims %d sequences in %d bytes", i, c.Sequences, c.Bytes)
		case c.Lengths != nil && len(c.Lengths) != c.Sequences:
			return nil, errors.Errorf("chunk %d has %d sequences but %d lengths", i, c.Sequences, len(c.Lengths))
		case len(c.Lengths) > 0 && slices.Min(c.Lengths) < 0:
			return nil, errors.Errorf("chunk %d has a sequence of negative length", i)
		}
	}
	return x, checkStreams(x.Streams)
}
