package data

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// Select returns src with only the named streams. Names match as in
// [Index.Stream], and the streams take the spelling given here.
func Select(src Source, names ...string) Source {
	return step(src, func(src Source) Source { return selected(src, names) })
}

func selected(src Source, names []string) Source {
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
	return step(src, func(src Source) Source { return renamed(src, from, to) })
}

func renamed(src Source, from, to string) Source {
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
	return step(src, func(src Source) Source { return gather(src, name, streams) })
}

func gather(src Source, name string, streams []string) Source {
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
