package data

import (
	"context"
	"math"
	"runtime"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// rewrite returns the sequences of src with other streams. change gets its own
// list of columns, but must not write to their arrays.
func rewrite(src Source, x *Index, streams []Stream, change func(Chunk) (Chunk, error)) Source {
	if err := checkStreams(streams); err != nil {
		return broken(err)
	}
	index := &Index{Streams: streams, Chunks: slices.Clone(x.Chunks), Fingerprint: x.Fingerprint}
	for i := range index.Chunks {
		c := &index.Chunks[i]
		c.Bytes = max(c.Bytes-c.denseBytes(x.Streams), 0) + c.denseBytes(streams)
	}
	return &derived{index: index, load: func(ctx context.Context, chunk int) (Chunk, error) {
		c, err := load(ctx, src, x, chunk)
		if err != nil {
			return nil, err
		}
		return change(slices.Clone(c))
	}}
}

// denseBytes returns what the dense streams take in the chunk, apart from text.
func (c ChunkInfo) denseBytes(streams []Stream) (n int64) {
	samples := c.samples()
	for _, s := range streams {
		if !s.Sparse && s.Timed {
			n += samples * s.sampleBytes()
		} else if !s.Sparse {
			n += int64(c.Sequences) * s.sampleBytes()
		}
	}
	return n
}

// eachChunk visits the chunks in order, and loads several at a time.
func eachChunk(ctx context.Context, src Source, x *Index, visit func(c Chunk, info ChunkInfo, firstID int64) error) error {
	chunks := make([]Chunk, min(runtime.GOMAXPROCS(0), maxLoaders))
	var firstID int64
	for first := 0; first < len(x.Chunks); first += len(chunks) {
		n := min(len(chunks), len(x.Chunks)-first)
		err := inParallel(ctx, n, func(i int) (err error) {
			chunks[i], err = load(ctx, src, x, first+i)
			return err
		})
		if err != nil {
			return err
		}
		for i, info := range x.Chunks[first : first+n] {
			if err := visit(chunks[i], info, firstID); err != nil {
				return err
			}
			firstID += int64(info.Sequences)
		}
	}
	return nil
}

// indexWith returns the index of src and the places of the named streams.
func indexWith(src Source, names ...string) (*Index, []int, error) {
	x, err := indexOf(src)
	if err != nil {
		return nil, nil, err
	}
	places, err := findNames(streamNames(x.Streams), names)
	return x, places, err
}

func pick[S ~[]E, E any](all S, places []int) S {
	picked := make(S, len(places))
	for i, place := range places {
		picked[i] = all[place]
	}
	return picked
}

// placesBut returns the numbers below n that are not listed.
func placesBut(n int, listed []int) (rest []int) {
	taken := make([]bool, n)
	for _, place := range listed {
		taken[place] = true
	}
	for place := range n {
		if !taken[place] {
			rest = append(rest, place)
		}
	}
	return rest
}

// Select returns src with only the named streams. Names match as in
// [Index.Stream], and the streams take the spelling given here.
func Select(src Source, names ...string) Source {
	x, places, err := indexWith(src, names...)
	if err != nil {
		return broken(errors.Wrap(err, "Select"))
	}
	streams := pick(x.Streams, places)
	for i := range streams {
		streams[i].Name = names[i]
	}
	return rewrite(src, x, streams, func(c Chunk) (Chunk, error) { return pick(c, places), nil })
}

// Rename returns src with one stream under another name.
func Rename(src Source, from, to string) Source {
	x, places, err := indexWith(src, from)
	if err != nil {
		return broken(errors.Wrap(err, "Rename"))
	}
	streams := slices.Clone(x.Streams)
	streams[places[0]].Name = to
	return rewrite(src, x, streams, func(c Chunk) (Chunk, error) { return c, nil })
}

// Gather returns src with the listed streams of numbers side by side in one
// float32 stream, which takes their place. For a table's columns, that is a
// matrix [B, F] in each batch.
func Gather(src Source, name string, streams ...string) Source {
	x, places, err := indexWith(src, streams...)
	if err == nil && len(places) == 0 {
		err = errors.New("list the streams to gather")
	}
	if err != nil {
		return broken(errors.Wrap(err, "Gather"))
	}
	parts, width := pick(x.Streams, places), 0
	for _, s := range parts {
		if s.Sparse || s.DType == array.String || s.Timed != parts[0].Timed {
			return broken(errors.Errorf("Gather: cannot take %v; it needs dense numbers, timed in all streams or none", s))
		}
		width += s.Shape.Size()
	}
	rest := placesBut(len(x.Streams), places)
	gathered := Stream{Name: name, DType: array.Float32, Shape: array.Shape{width}, Timed: parts[0].Timed}
	return rewrite(src, x, append(pick(x.Streams, rest), gathered), func(c Chunk) (Chunk, error) {
		first := c[places[0]]
		out, at := array.Zeros(array.Float32, first.Values.Shape()[0], width), 0
		for i, column := range pick(c, places) {
			if !slices.Equal(column.Starts, first.Starts) {
				return nil, errors.Errorf("Gather: %q and %q differ in length within a sequence", parts[0].Name, parts[i].Name)
			}
			size := parts[i].Shape.Size()
			if err := scatter(array.Data[float32](out), at, width, floats(column.Values), size); err != nil {
				return nil, errors.Wrapf(err, "Gather: %q", parts[i].Name)
			}
			at += size
		}
		return append(pick(c, rest), Column{Values: out, Starts: first.Starts}), nil
	})
}

// floats returns the elements of a as float64, which the caller must not change.
func floats(a *array.Array) []float64 {
	if a.DType() == array.Float64 {
		return array.Data[float64](a)
	}
	return a.Float64s()
}

// scatter writes rows of size values into the rows of a matrix, from column at on.
func scatter(matrix []float32, at, width int, values []float64, size int) error {
	for ; len(values) > 0; values, at = values[size:], at+width {
		for j, v := range values[:size] {
			if math.Abs(v) > math.MaxFloat32 && !math.IsInf(v, 0) {
				return errors.Errorf("%g is out of the range of float32", v)
			}
			matrix[at+j] = float32(v)
		}
	}
	return nil
}
