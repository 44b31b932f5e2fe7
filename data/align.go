package data

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/match"
)

// align settles what only all the shards of a data set together can tell: the type of a
// stream that has no value in one of them, and one tick for dates. It leaves the
// sources' faults for the caller to find.
func align(sources []Source) []Source {
	indexes, common := make([]*Index, len(sources)), commonStreams{places: map[string]int{}}
	for i, src := range sources {
		var err error
		if indexes[i], err = indexOf(src); err != nil {
			return sources
		}
		for _, s := range indexes[i].Streams {
			common.add(s)
		}
	}
	aligned := make([]Source, len(sources))
	for i, src := range sources {
		aligned[i] = common.impose(src, indexes[i])
	}
	return aligned
}

// commonStreams has, for each name, the stream that says most about it.
type commonStreams struct {
	streams []Stream
	places  map[string]int
}

func (c *commonStreams) add(s Stream) {
	key := match.Fold(s.Name)
	if place, seen := c.places[key]; !seen {
		c.places[key], c.streams = len(c.streams), append(c.streams, s)
	} else if had := &c.streams[place]; had.Untyped && (!s.Untyped || s.Timed) || s.Tick > 0 && s.Tick < had.Tick {
		*had = s
	}
}

// impose returns src with its streams changed to fit the common ones.
func (c *commonStreams) impose(src Source, x *Index) Source {
	var nulls map[string]int64
	if counted, ok := src.(interface{ Missing() map[string]int64 }); ok {
		nulls = counted.Missing()
	}
	index, present := *x, make([]bool, len(c.streams))
	index.Streams = slices.Clone(x.Streams)
	for i, s := range x.Streams {
		place := c.places[match.Fold(s.Name)]
		index.Streams[i], present[place] = s.like(c.streams[place], nulls[s.Name] > 0), true
	}
	if file, ok := src.(*File); ok && file.omitsEmpty {
		for place, s := range c.streams {
			if !present[place] && !s.Sparse {
				index.Streams = append(index.Streams, Stream{Name: s.Name, DType: array.Float64, Shape: s.Shape, Untyped: true}.like(s, false))
			}
		}
	}
	return &derived{index: &index, load: func(ctx context.Context, chunk int) (Chunk, error) {
		own, err := load(ctx, src, x, chunk)
		out, sequences := make(Chunk, len(index.Streams)), x.Chunks[chunk].Sequences
		for i := 0; i < len(out) && err == nil; i++ {
			if i < len(own) {
				out[i], err = own[i].aligned(x.Streams[i], index.Streams[i], sequences)
			} else {
				out[i] = blankColumn(index.Streams[i], sequences)
			}
		}
		return out, err
	}}
}

// like returns s as it must be to join other. Missing numbers stay float64, to hold NaN.
func (s Stream) like(other Stream, hasNulls bool) Stream {
	switch {
	case s.Untyped && !other.Sparse:
		s.Untyped, s.Tick = other.Untyped, other.Tick
		if other.Timed && (!s.Timed || !hasNulls) {
			s.DType, s.Shape, s.Timed = other.DType, other.Shape, true
		} else if other.DType == array.String {
			s.DType = array.String
		}
	case s.Tick > 0 && other.Tick > 0 && s.Tick != other.Tick:
		s.DType, s.Tick = array.Float64, other.Tick // as integers, far dates would overflow
	}
	return s
}

// aligned returns the column of one stream as that of the stream that like made of it.
func (c Column) aligned(from, to Stream, sequences int) (Column, error) {
	switch {
	case !from.Untyped && from.Tick != to.Tick:
		ticks := slices.Clone(floats(c.Values))
		for i := range ticks {
			ticks[i] *= float64(from.Tick) / float64(to.Tick)
		}
		c.Values = array.Must(array.FromSlice(ticks, c.Values.Shape()...))
	case to.Timed == from.Timed && to.DType == from.DType && to.Shape.Equal(from.Shape):
	case to.Timed != from.Timed || c.Values.Size() == 0:
		c = blankColumn(to, sequences)
	case to.DType == array.String && to.Shape.Equal(from.Shape):
		c.Values = array.Zeros(to.DType, c.Values.Shape()...)
	default:
		return c, errors.Errorf("one source has lists of nulls, and another %.200v", to)
	}
	return c, nil
}

// blankColumn returns so many missing values, or empty lists.
func blankColumn(s Stream, sequences int) (c Column) {
	samples := sequences
	if s.Timed {
		c.Starts, samples = make([]int32, sequences+1), 0
	}
	c.Values = array.Zeros(s.DType, append([]int{samples}, s.Shape...)...)
	for i := 0; s.DType.IsFloat() && i < c.Values.Size(); i++ {
		c.Values.SetFloat(i, math.NaN())
	}
	return c
}
