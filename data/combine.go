package data

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/digest"
	"github.com/reprise-ml/reprise/data/internal/order"
)

// Concat returns the sequences of the sources, one source after another. They
// must have the same streams, in any order, whose names match as in
// [Index.Stream]. Where sources inferred a stream differently, integers become
// float64, one sample a sequence becomes timed, and a sparse dimension grows.
// A stream that has no value in one source takes its type from the others.
func Concat(sources ...Source) Source {
	return concat(sources, func(i int) string { return "source " + strconv.Itoa(i) })
}

func concat(sources []Source, name func(i int) string) Source {
	return join(sources, func(sources []Source) Source { return concatAligned(align(sources), name) })
}

func concatAligned(sources []Source, name func(i int) string) Source {
	if len(sources) == 0 {
		return broken(errors.New("Concat: there are no sources"))
	}
	type origin struct{ source, chunk int }
	var (
		index   Index
		origins []origin
		err     error
	)
	indexes, places := make([]*Index, len(sources)), make([][]int, len(sources))
	for i, src := range sources {
		if indexes[i], places[i], err = indexWith(src, streamNames(index.Streams)...); i == 0 && err == nil {
			index.Streams, places[0] = slices.Clone(indexes[0].Streams), placesBut(len(indexes[0].Streams), nil)
		}
		if err == nil {
			err = widenStreams(index.Streams, indexes[i].Streams, places[i])
		}
		if err != nil {
			return broken(errors.Wrapf(err, "joining %s to %s", name(i), name(0)))
		}
		for chunk := range indexes[i].Chunks {
			origins = append(origins, origin{i, chunk})
		}
		index.Chunks = append(index.Chunks, indexes[i].Chunks...)
		index.Fingerprint = digest.Of("%s %s", index.Fingerprint, indexes[i].Fingerprint)
	}
	return &derived{index: &index, load: func(ctx context.Context, chunk int) (Chunk, error) {
		o := origins[chunk]
		c, err := load(ctx, sources[o.source], indexes[o.source], o.chunk)
		if err != nil {
			return nil, err
		}
		c = pick(c, places[o.source])
		for i, s := range index.Streams {
			if c[i].Values.DType() != s.DType {
				if err := checkExact(s.Name, c[i].Values); err != nil {
					return nil, errors.Wrap(err, name(o.source))
				}
				c[i].Values = array.Must(array.FromSlice(c[i].Values.Float64s(), c[i].Values.Shape()...))
			}
			if s.Timed && c[i].Starts == nil {
				c[i].Starts = countTo(0, index.Chunks[chunk].Sequences+1)
			}
		}
		return c, nil
	}}
}

// widenStreams changes streams so that each also holds the one of others at its place.
func widenStreams(streams, others []Stream, places []int) error {
	if extra := placesBut(len(others), places); len(extra) > 0 {
		return errors.Errorf("only one has the stream %.60q", others[extra[0]].Name)
	}
	for i, other := range pick(others, places) {
		s := &streams[i]
		if s.Sparse != other.Sparse || !s.Sparse && !s.Shape.Equal(other.Shape) ||
			s.DType != other.DType && (s.DType == array.String || other.DType == array.String) {
			return errors.Errorf("one has %.200v and the other %.200v: declare the stream's type", *s, other)
		}
		if s.Timed = s.Timed || other.Timed; s.DType != other.DType {
			s.DType = array.Float64
		}
		if s.Sparse && other.Shape[0] > s.Shape[0] {
			s.Shape = other.Shape
		}
	}
	return nil
}

// checkExact refuses integers that would change as float64, which another source calls for.
func checkExact(name string, values *array.Array) error {
	if values.DType() != array.Int64 {
		return nil
	}
	for _, n := range array.Data[int64](values) {
		if f := float64(n); f >= 1<<63 || int64(f) != n {
			return errors.Errorf("stream %.40q is float64 in another source, which would round %d: declare the stream's type", name, n)
		}
	}
	return nil
}

// countTo returns the numbers from one up to another.
func countTo(from, to int) []int32 {
	numbers := make([]int32, to-from)
	for i := range numbers {
		numbers[i] = int32(from + i)
	}
	return numbers
}

// Zip returns the streams of the sources side by side, such as images and their
// labels. The sources must have the same number of sequences. The result has
// the chunks of the source with the most. From arrays, IDX and .npy files it
// reads just the rows that it needs; from others, the chunks that hold them.
func Zip(sources ...Source) Source { return join(sources, zipSources) }

func zipSources(sources []Source) Source {
	if len(sources) == 0 {
		return broken(errors.New("Zip: there are no sources"))
	}
	var index Index
	parts := make([]zipped, len(sources))
	for i, src := range sources {
		x, err := indexOf(src)
		if err != nil {
			return broken(errors.Wrap(err, "Zip"))
		}
		parts[i] = zipped{src, x, new(order.NewNumbering(x.plainChunks()))}
		if n, first := parts[i].Sequences(), parts[0].Sequences(); n != first {
			return broken(errors.Errorf("Zip: %q has %d sequences, but %q has %d", streamNames(x.Streams), n, streamNames(parts[0].index.Streams), first))
		}
		index.Streams = append(index.Streams, x.Streams...)
		index.Fingerprint = digest.Of("%s %s", index.Fingerprint, x.Fingerprint)
	}
	if err := checkStreams(index.Streams); err != nil {
		return broken(errors.Wrap(err, "Zip (Rename can help)"))
	}
	lead := slices.MaxFunc(parts, func(a, b zipped) int { return cmp.Compare(len(a.index.Chunks), len(b.index.Chunks)) })
	var starts []int64
	for chunk, c := range lead.index.Chunks {
		if c.Sequences > 0 {
			starts = append(starts, lead.FirstID(chunk))
			index.Chunks = append(index.Chunks, describeZipped(parts, lead.FirstID(chunk), c.Sequences))
		}
	}
	return &derived{index: &index, load: func(ctx context.Context, chunk int) (all Chunk, _ error) {
		for _, part := range parts {
			c, err := part.rows(ctx, starts[chunk], index.Chunks[chunk].Sequences)
			if err != nil {
				return nil, err
			}
			all = append(all, c...)
		}
		return all, nil
	}}
}

// zipped is one of the sources of Zip.
type zipped struct {
	src   Source
	index *Index
	*order.Numbering
}

// overlaps yields the chunks that hold n sequences from an id on, and which of theirs these are.
func (z zipped) overlaps(id int64, n int) iter.Seq2[int, []int32] {
	return func(yield func(int, []int32) bool) {
		for end := id + int64(n); id < end; {
			r := z.Locate(id)
			count := min(end, z.FirstID(int(r.Chunk)+1)) - id
			if id += count; !yield(int(r.Chunk), countTo(int(r.Index), int(r.Index)+int(count))) {
				return
			}
		}
	}
}

func describeZipped(parts []zipped, id int64, n int) ChunkInfo {
	info := ChunkInfo{Sequences: n, Lengths: make([]int32, n)}
	for _, z := range parts {
		at := 0
		for chunk, sequences := range z.overlaps(id, n) {
			part := z.index.Chunks[chunk].part(sequences)
			info.Bytes += part.Bytes
			for i := range sequences {
				info.Lengths[at] = max(info.Lengths[at], int32(part.length(i)))
				at++
			}
		}
	}
	if slices.Min(info.Lengths) == 1 && slices.Max(info.Lengths) == 1 {
		info.Lengths = nil
	}
	return info
}

func (z zipped) rows(ctx context.Context, id int64, n int) (Chunk, error) {
	src := z.src
	if file, ok := src.(*File); ok {
		src = file.src
	}
	if d, ok := src.(*derived); ok && d.rows != nil {
		return d.rows(int(id), int(id)+n)
	}
	var parts []Chunk
	for chunk, sequences := range z.overlaps(id, n) {
		c, err := load(ctx, src, z.index, chunk)
		if err != nil {
			return nil, err
		}
		if len(sequences) < z.index.Chunks[chunk].Sequences {
			c = c.take(sequences)
		}
		parts = append(parts, c)
	}
	return joinChunks(parts), nil
}

// joinChunks returns the sequences of one or more chunks of a source in one.
func joinChunks(parts []Chunk) Chunk {
	if len(parts) == 1 {
		return parts[0]
	}
	out := make(Chunk, len(parts[0]))
	for i := range out {
		c, shape := &out[i], slices.Clone(parts[0][i].Values.Shape())
		shape[0] = 0
		for _, part := range parts {
			shape[0] += part[i].Values.Shape()[0]
			c.Starts, c.Entries = appendOffsets(c.Starts, part[i].Starts), appendOffsets(c.Entries, part[i].Entries)
			c.IDs = append(c.IDs, part[i].IDs...)
		}
		c.Values = array.Zeros(parts[0][i].Values.DType(), shape...)
		at := 0
		for _, part := range parts {
			copyElements(c.Values, at, part[i].Values, 0, part[i].Values.Size())
			at += part[i].Values.Size()
		}
	}
	return out
}

func appendOffsets(offsets, more []int32) []int32 {
	if offsets == nil {
		return slices.Clone(more)
	}
	base := offsets[len(offsets)-1]
	for _, offset := range more[1:] {
		offsets = append(offsets, base+offset)
	}
	return offsets
}
