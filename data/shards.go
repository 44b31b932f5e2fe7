package data

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/match"
)

// alignEmpty gives a stream that has no value in one file the type that it has in
// the other sources. It leaves their faults for the caller to find.
func alignEmpty(sources []Source) []Source {
	var known, guessed []Stream
	places := map[string]int{}
	learn := func(s Stream) {
		key := match.Fold(s.Name)
		if _, seen := places[key]; !seen && !s.Sparse {
			places[key], known = len(known), append(known, s)
		}
	}
	for _, src := range sources {
		x, err := indexOf(src)
		if err != nil {
			return sources
		}
		file, _ := src.(*File)
		for _, s := range x.Streams {
			if file != nil && file.empty[s.Name] {
				guessed = append(guessed, s)
			} else {
				learn(s)
			}
		}
	}
	for _, s := range guessed {
		learn(s)
	}
	aligned := slices.Clone(sources)
	for i, src := range sources {
		if file, ok := src.(*File); ok && (len(file.empty) > 0 || file.omitsEmpty) {
			aligned[i] = file.withStreams(known, places)
		}
	}
	return aligned
}

// withStreams returns the file with its empty streams as they are in known.
func (f *File) withStreams(known []Stream, places map[string]int) Source {
	x, err := f.Index()
	if err != nil {
		return f
	}
	index, present := *x, make([]bool, len(known))
	index.Streams = slices.Clone(x.Streams)
	var blank []int
	for i, s := range x.Streams {
		place, ok := places[match.Fold(s.Name)]
		if !ok {
			continue
		}
		// Missing numbers stay as the file has them, since its policy may have filled them.
		if present[place] = true; f.empty[s.Name] && (known[place].Timed || known[place].DType == array.String && !s.Timed) {
			index.Streams[i], blank = known[place], append(blank, i)
			index.Streams[i].Name = s.Name
		}
	}
	for place, s := range known {
		if f.omitsEmpty && !present[place] {
			if !s.Timed && s.DType != array.String {
				s.DType = array.Float64
			}
			blank, index.Streams = append(blank, len(index.Streams)), append(index.Streams, s)
		}
	}
	if len(blank) == 0 {
		return f
	}
	return &derived{index: &index, load: func(ctx context.Context, chunk int) (Chunk, error) {
		own, err := load(ctx, f, x, chunk)
		if err != nil {
			return nil, err
		}
		c := make(Chunk, len(index.Streams))
		copy(c, own)
		for _, i := range blank {
			c[i] = blankColumn(index.Streams[i], x.Chunks[chunk].Sequences)
		}
		return c, nil
	}}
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
