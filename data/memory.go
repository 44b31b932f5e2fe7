package data

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// FromArrays returns a source whose sequences are the rows of the arrays,
// along their first axis, with one stream for each name. It shares the arrays'
// memory, which must not change afterwards.
func FromArrays(arrays array.Map) Source {
	if len(arrays) == 0 {
		return broken(errors.New("FromArrays: there are no arrays"))
	}
	var (
		index    Index
		columns  []*array.Array
		rowBytes int64
		sum      uint32
	)
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		a := arrays[name]
		if a == nil || a.Rank() == 0 {
			return broken(errors.Errorf("FromArrays: %q must be an array with a first axis of rows", name))
		}
		if len(columns) > 0 && a.Shape()[0] != columns[0].Shape()[0] {
			return broken(errors.Errorf("FromArrays: %q has %d rows, but %q has %d",
				name, a.Shape()[0], index.Streams[0].Name, columns[0].Shape()[0]))
		}
		stream := Stream{Name: name, DType: a.DType(), Shape: a.Shape()[1:]}
		index.Streams, columns = append(index.Streams, stream), append(columns, a)
		rowBytes += stream.sampleBytes()
		sum = checksum(sum, a)
	}
	index.Fingerprint = fmt.Sprintf("%08x", sum)
	return fromRows(&index, columns[0].Shape()[0], rowBytes, defaultChunkBytes, func(from, to int) (Chunk, error) {
		out := make(Chunk, len(columns))
		for i, a := range columns {
			out[i].Values = array.Must(a.Rows(from, to))
		}
		return out, nil
	})
}

// FromSequences returns a source that holds a copy of the sequences. All have
// the same names. The arrays named in timed have their samples along the first
// axis, whose length may vary; each of the others is a single sample.
func FromSequences(sequences []array.Map, timed ...string) Source {
	streams, err := streamsOf(sequences, timed)
	if err != nil {
		return broken(errors.Wrap(err, "FromSequences"))
	}
	index := &Index{Streams: streams}
	var (
		chunks []Chunk
		info   ChunkInfo
		sum    uint32
	)
	for i, seq := range sequences {
		if len(seq) != len(streams) {
			return broken(errors.Errorf("FromSequences: sequence %d has %d arrays, but the first has %d", i, len(seq), len(streams)))
		}
		length := 0
		for _, s := range streams {
			n, err := s.samplesIn(seq[s.Name])
			if a := seq[s.Name]; err != nil && a != nil && a.DType() == s.DType && !s.Timed {
				err = errors.Errorf("%v: if its length varies, name it as timed", err)
			}
			if err != nil {
				return broken(errors.Wrapf(err, "FromSequences: sequence %d", i))
			}
			length = max(length, n)
			info.Bytes += int64(n) * s.sampleBytes()
			sum = checksum(sum, seq[s.Name])
		}
		info.Sequences++
		info.Lengths = append(info.Lengths, int32(length))
		if info.Bytes >= defaultChunkBytes || i == len(sequences)-1 {
			chunks = append(chunks, joinSequences(streams, sequences[i+1-info.Sequences:i+1]))
			index.Chunks, info = append(index.Chunks, info), ChunkInfo{}
		}
	}
	index.Fingerprint = fmt.Sprintf("%08x", sum)
	return &derived{index: index, load: func(_ context.Context, chunk int) (Chunk, error) { return chunks[chunk], nil }}
}

// streamsOf describes the arrays of the first sequence.
func streamsOf(sequences []array.Map, timed []string) ([]Stream, error) {
	if len(sequences) == 0 {
		return nil, errors.New("there are no sequences")
	}
	first := sequences[0]
	for _, name := range timed {
		if a := first[name]; a == nil || a.Rank() == 0 {
			return nil, errors.Errorf("the first sequence has no array %q with a time axis", name)
		}
	}
	var streams []Stream
	for _, name := range slices.Sorted(maps.Keys(first)) {
		a := first[name]
		if a == nil {
			return nil, errors.Errorf("%q is nil", name)
		}
		s := Stream{Name: name, DType: a.DType(), Shape: a.Shape(), Timed: slices.Contains(timed, name)}
		if s.Timed {
			s.Shape = s.Shape[1:]
		}
		streams = append(streams, s)
	}
	return streams, nil
}

// samplesIn returns how many samples a holds as one sequence of a dense stream.
func (s Stream) samplesIn(a *array.Array) (int, error) {
	if a == nil {
		return 0, errors.Errorf("there is no array %q", s.Name)
	}
	shape, n := a.Shape(), 1
	if s.Timed && len(shape) > 0 {
		shape, n = shape[1:], shape[0]
	}
	if a.DType() != s.DType || !shape.Equal(s.Shape) || s.Timed && a.Rank() == 0 || n > maxChunkItems {
		return 0, errors.Errorf("an array of %v%v does not fit the stream %v", a.DType(), a.Shape(), s)
	}
	return n, nil
}

func joinSequences(streams []Stream, sequences []array.Map) Chunk {
	chunk := make(Chunk, len(streams))
	for i, s := range streams {
		column, samples := &chunk[i], len(sequences)
		if s.Timed {
			column.Starts = make([]int32, len(sequences)+1)
			for j, seq := range sequences {
				column.Starts[j+1] = column.Starts[j] + int32(seq[s.Name].Shape()[0])
			}
			samples = int(column.Starts[len(sequences)])
		}
		column.Values = array.Zeros(s.DType, append([]int{samples}, s.Shape...)...)
		at := 0
		for _, seq := range sequences {
			a := seq[s.Name]
			copyElements(column.Values, at, a, 0, a.Size())
			at += a.Size()
		}
	}
	return chunk
}
