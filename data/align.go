package data

import (
	"context"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/match"
)

// alignTypes gives an untyped stream the type that it has in the other sources, and
// dates one tick. It leaves the sources' faults for the caller to find.
func alignTypes(sources []Source) []Source {
	indexes, common := make([]*Index, len(sources)), map[string]Stream{}
	for i, src := range sources {
		var err error
		if indexes[i], err = indexOf(src); err != nil {
			return sources
		}
		for _, s := range indexes[i].Streams {
			key := match.Fold(s.Name)
			if had, seen := common[key]; !seen || had.Untyped || s.Tick > 0 && s.Tick < had.Tick {
				common[key] = s
			}
		}
	}
	aligned := slices.Clone(sources)
	for i, x := range indexes {
		index, changed := *x, []int(nil)
		index.Streams = slices.Clone(x.Streams)
		for place, s := range x.Streams {
			switch to, other := &index.Streams[place], common[match.Fold(s.Name)]; {
			case s.Untyped && !other.Untyped && !other.Sparse:
				if to.Untyped, to.Tick = false, other.Tick; other.DType == array.String {
					to.DType = array.String
				}
				if other.Timed && !s.Timed || other.Timed && len(other.Shape) > 0 {
					to.DType, to.Shape, to.Timed = other.DType, other.Shape, true
				}
			case s.Tick > 0 && other.Tick > 0 && s.Tick != other.Tick:
				to.DType, to.Tick = array.Float64, other.Tick // as integers, far dates would overflow
			default:
				continue
			}
			changed = append(changed, place)
		}
		if len(changed) == 0 {
			continue
		}
		aligned[i] = &derived{index: &index, load: func(ctx context.Context, chunk int) (Chunk, error) {
			c, err := load(ctx, sources[i], x, chunk)
			c = slices.Clone(c)
			for j := 0; j < len(changed) && err == nil; j++ {
				place := changed[j]
				c[place] = c[place].aligned(x.Streams[place], index.Streams[place], x.Chunks[chunk].Sequences)
			}
			return c, err
		}}
	}
	return aligned
}

// aligned returns the column of one stream as that of the stream that alignTypes made of it.
func (c Column) aligned(from, to Stream, sequences int) Column {
	switch {
	case !from.Untyped:
		ticks := slices.Clone(floats(c.Values))
		for i := range ticks {
			ticks[i] *= float64(from.Tick) / float64(to.Tick)
		}
		c.Values = array.Must(array.FromSlice(ticks, c.Values.Shape()...))
	case to.Timed != from.Timed || !to.Shape.Equal(from.Shape):
		c = blankColumn(to, sequences)
	case to.DType != from.DType:
		c.Values = array.Zeros(to.DType, c.Values.Shape()...)
	}
	return c
}
