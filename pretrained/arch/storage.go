package arch

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/quantized"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Storage says how a network holds its matrices. Layers compute in float32 with each.
type Storage uint8

const (
	// Float32 widens narrow files, so that every weight can be trained.
	Float32 Storage = iota
	// AsSaved keeps bfloat16 and float16 matrices narrow, and frozen. The results are those of Float32.
	AsSaved
	// Int8 quantizes the matrices as they are read, as nn.Quantize does. They are frozen.
	Int8
)

const (
	// pieceElements is how much of a weight is read at once: it fits the cache, and threads can share the work.
	pieceElements = 1 << 17
	// minQuantizedRow is the limit of nn.Quantize.
	minQuantizedRow = 32
)

// A read fills a part of a variable. It may use the scratch, of at least pieceElements.
type read func(scratch *[]float32) error

// plan returns an empty variable for t, and the reads that fill it. A flipped matrix is transposed.
func (s Storage) plan(t *tensor, flipped bool) (*graph.Variable, []read, error) {
	shape, dtype, isMatrix := t.shape, array.Float32, len(t.shape) == 2
	if flipped {
		shape = array.Shape{shape[1], shape[0]}
	}
	switch {
	case s == Int8 && isMatrix && shape[1] >= minQuantizedRow:
		dtype = array.Int8
	case s == AsSaved && isMatrix && t.dtype.IsStorage():
		dtype = t.dtype
	}
	data, err := array.New(dtype, shape...)
	if err != nil {
		return nil, nil, err
	}
	raw.PreferHuge(data) // Filling it then takes few page faults.
	v, scales := variableOver(data)
	if flipped {
		return v, []read{func(scratch *[]float32) error { return readFlipped(t, data, scales, scratch) }}, nil
	}
	var reads []read
	rows, width := shape[0], shape[1:].Size()
	for from, step := 0, max(pieceElements/width, 1); from < rows; from += step {
		reads = append(reads, func(scratch *[]float32) error {
			part := array.Must(data.Rows(from, min(from+step, rows)))
			if scales == nil {
				return t.readAt(part, from*width)
			}
			floats := floatsIn(scratch, part.Shape()...)
			if err := t.readAt(floats, from*width); err != nil {
				return err
			}
			return store(t, data, scales, from, floats)
		})
	}
	return v, reads, nil
}

// variableOver returns a variable whose memory is data, and its scales if it is quantized.
func variableOver(data *array.Array) (v *graph.Variable, scales *array.Array) {
	empty := array.Zeros(data.DType(), 0)
	switch data.DType() {
	case array.Float32:
		v = graph.NewVariable(empty)
	case array.Int8:
		v = graph.NewEncodedVariable(empty, array.Zeros(array.Float32, data.Shape()[0], 1), func(stored, scales *graph.Node) *graph.Node {
			return graph.Apply(quantized.DecodeOp, quantized.Decoding{RoundActivations: true}, stored, scales)
		})
		scales = sealed.Open(v.Scales()).Value
	default:
		v = graph.NewEncodedVariable(empty, nil, func(stored, _ *graph.Node) *graph.Node { return nodes.Cast(stored, array.Float32) })
	}
	sealed.Open(v).Value = data // The constructors would copy it, and nobody else has v yet.
	return v, scales
}

// readFlipped fills data with the transpose of t.
func readFlipped(t *tensor, data, scales *array.Array, scratch *[]float32) error {
	rows, cols := t.shape[0], t.shape[1]
	step := max(pieceElements/cols, 1)
	if data.DType() != array.Float32 {
		step = rows // A row of data is needed whole.
	}
	for from := 0; from < rows; from += step {
		piece := floatsIn(scratch, min(step, rows-from), cols)
		if err := t.readAt(piece, from*cols); err != nil {
			return err
		}
		if data.DType() == array.Float32 {
			kernel.Transpose(array.Data[float32](data)[from:], array.Data[float32](piece), piece.Shape()[0], cols, rows, cols)
			continue
		}
		var flipped []float32
		for col, count := 0, max(pieceElements/rows, 1); col < cols; col += count {
			part := floatsIn(&flipped, min(count, cols-col), rows)
			kernel.Transpose(array.Data[float32](part), array.Data[float32](piece)[col:], rows, part.Shape()[0], rows, cols)
			if err := store(t, data, scales, col, part); err != nil {
				return err
			}
		}
	}
	return nil
}

// store narrows or quantizes floats into the rows of data from the given one on.
func store(t *tensor, data, scales *array.Array, from int, floats *array.Array) error {
	rows := array.Must(data.Rows(from, from+floats.Shape()[0]))
	if scales == nil {
		return rows.CopyFrom(floats.As(data.DType()))
	}
	integers, steps, err := quantized.Int8(floats)
	if err != nil {
		return errors.Wrapf(err, "cannot quantize %q", t.name)
	}
	copy(array.Data[float32](scales)[from:], array.Data[float32](steps))
	return rows.CopyFrom(integers)
}

func floatsIn(scratch *[]float32, shape ...int) *array.Array {
	size := array.Shape(shape).Size()
	if len(*scratch) < size {
		*scratch = make([]float32, size)
	}
	return array.Must(array.FromSlice((*scratch)[:size], shape...))
}

// readAll carries out the reads on all processors.
func readAll(ctx context.Context, reads []read) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var next atomic.Int64
	var readers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() {
			var scratch []float32
			for i := int(next.Add(1)); i <= len(reads) && ctx.Err() == nil; i = int(next.Add(1)) {
				if err := reads[i-1](&scratch); err != nil {
					stop(err)
				}
			}
		})
	}
	readers.Wait()
	return context.Cause(ctx)
}

// equal reports whether two tensors hold the same numbers.
func (t *tensor) equal(other *tensor) (bool, error) {
	if !t.shape.Equal(other.shape) {
		return false, nil
	}
	var mine, theirs []float32
	for from, size := 0, t.shape.Size(); from < size; from += pieceElements {
		a, b := floatsIn(&mine, min(pieceElements, size-from)), floatsIn(&theirs, min(pieceElements, size-from))
		if err := t.readAt(a, from); err != nil {
			return false, err
		}
		if err := other.readAt(b, from); err != nil || !a.Equal(b) {
			return false, err
		}
	}
	return true, nil
}
