package data

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/files/format"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Standardizer shifts and scales each element of a stream's samples to a mean
// of 0 and a standard deviation of 1. It marshals to JSON.
type Standardizer struct {
	_ sealed.Growable

	Stream string
	// Mean and Scale have one value for each element of a sample. Scale is the
	// standard deviation, or 1 for an element that never varies.
	Mean  []float64
	Scale []float64

	fitted fitCheck
}

// FitStandardizer reads src once and measures one of its streams, leaving out
// missing values. Fit it on the training part alone.
func FitStandardizer(ctx context.Context, src Source, stream string) (*Standardizer, error) {
	x, places, err := indexWith(src, stream)
	if err != nil {
		return nil, here.Wrapf(err, "FitStandardizer")
	}
	s := x.Streams[places[0]]
	if s.Sparse || s.DType == array.String {
		return nil, here.Errorf("FitStandardizer: %v is not dense numbers", s)
	}
	m := make(moments, s.Shape.Size())
	err = eachChunk(ctx, src, x, func(c Chunk, _ ChunkInfo, _ int64) error {
		m.add(floats(c[places[0]].Values))
		return nil
	})
	if err != nil {
		return nil, here.Wrapf(err, "FitStandardizer")
	}
	z, err := m.standardizer(stream)
	if err != nil {
		return nil, here.Wrapf(err, "FitStandardizer")
	}
	z.fitted = checkFit(ctx, z, src, func(ctx context.Context, src Source) (*Standardizer, error) { return FitStandardizer(ctx, src, stream) })
	return z, nil
}

// moments holds Welford's running mean and sum of squares for each element.
type moments []struct{ n, mean, squares float64 }

func (m moments) add(samples []float64) {
	for ; len(samples) > 0; samples = samples[len(m):] {
		for i, v := range samples[:len(m)] {
			if e := &m[i]; !math.IsNaN(v) {
				step := v - e.mean
				e.n++
				e.mean += step / e.n
				e.squares += step * (v - e.mean)
			}
		}
	}
}

func (m moments) standardizer(stream string) (*Standardizer, error) {
	z := &Standardizer{Stream: stream, Mean: make([]float64, len(m)), Scale: slices.Repeat([]float64{1}, len(m))}
	for i, e := range m {
		if math.IsNaN(e.squares) || math.IsInf(e.squares, 0) {
			return nil, errors.Errorf("%q has an infinite or huge value", stream)
		}
		if z.Mean[i] = e.mean; e.squares/e.n > 0 {
			z.Scale[i] = math.Sqrt(e.squares / e.n)
		}
	}
	return z, nil
}

// Apply returns src with the stream standardized, as float32. A missing value
// becomes 0, the mean.
func (z *Standardizer) Apply(src Source) Source { return z.fitted.step(src, z.apply) }

func (z *Standardizer) apply(src Source) Source {
	x, places, err := indexWith(src, z.Stream)
	if err == nil {
		err = z.fits(x.Streams[places[0]])
	}
	if err != nil {
		return broken(errors.Wrap(err, "Standardizer"))
	}
	streams := slices.Clone(x.Streams)
	s := &streams[places[0]]
	s.DType, s.Tick, s.Untyped = array.Float32, 0, false
	return rewrite(src, x, streams, func(c Chunk) (_ Chunk, err error) {
		c[places[0]].Values, err = z.standardize(c[places[0]].Values)
		return c, err
	})
}

// Standardize does to an array what Apply does to a stream, as when serving a
// model. The last axes of a must be those of a sample.
func (z *Standardizer) Standardize(a *array.Array) (*array.Array, error) {
	if err := z.fitsArray(a); err != nil {
		return nil, here.Wrapf(err, "Standardize")
	}
	out, err := z.standardize(a)
	return out, here.Wrap(err)
}

// Restore undoes Standardize, as for a model's predictions. It returns float64.
func (z *Standardizer) Restore(a *array.Array) (*array.Array, error) {
	if err := z.fitsArray(a); err != nil {
		return nil, here.Wrapf(err, "Restore")
	}
	out := array.Zeros(array.Float64, a.Shape()...)
	for i := range a.Size() {
		element := i % len(z.Mean)
		out.SetFloat(i, z.Mean[element]+a.Float(i)*z.Scale[element])
	}
	return out, nil
}

func (z *Standardizer) fitsArray(a *array.Array) error {
	if z == nil || a == nil {
		return errors.New("the standardizer or the array is nil")
	}
	sample := a.Shape()
	for len(sample) > 0 && sample.Size() != len(z.Mean) {
		sample = sample[1:]
	}
	return errors.Wrapf(z.fits(Stream{Name: z.Stream, DType: a.DType(), Shape: sample}), "%v%v", a.DType(), a.Shape())
}

func (z *Standardizer) fits(s Stream) error {
	if s.Sparse || s.DType == array.String || s.Shape.Size() != len(z.Mean) || len(z.Scale) != len(z.Mean) {
		return errors.Errorf("it was fitted on samples of %d numbers, not on %v", len(z.Mean), s)
	}
	return nil
}

func (z *Standardizer) standardize(a *array.Array) (*array.Array, error) {
	out := array.Zeros(array.Float32, a.Shape()...)
	return out, z.scatter(array.Data[float32](out), 0, len(z.Mean), floats(a))
}

// scatter writes standardized samples into the rows of a matrix of zeros, from column at on.
func (z *Standardizer) scatter(matrix []float32, at, width int, samples []float64) error {
	for ; len(samples) > 0; samples, at = samples[len(z.Mean):], at+width {
		for i, v := range samples[:len(z.Mean)] {
			if math.IsNaN(v) {
				continue
			}
			scaled := (v - z.Mean[i]) / z.Scale[i]
			if !(math.Abs(scaled) <= math.MaxFloat32) {
				return errors.Errorf("%q has the value %g, which cannot be standardized", z.Stream, v)
			}
			matrix[at+i] = float32(scaled)
		}
	}
	return nil
}

const standardizerVersion = 1

type standardizerJSON struct {
	Version int       `json:"version"`
	Stream  string    `json:"stream"`
	Mean    []float64 `json:"mean"`
	Scale   []float64 `json:"scale"`
}

// MarshalJSON implements json.Marshaler.
func (z Standardizer) MarshalJSON() ([]byte, error) {
	return json.Marshal(standardizerJSON{standardizerVersion, z.Stream, z.Mean, z.Scale})
}

// UnmarshalJSON implements json.Unmarshaler.
func (z *Standardizer) UnmarshalJSON(text []byte) error {
	in, err := format.Unmarshal[standardizerJSON](text, standardizerVersion)
	if err != nil {
		return here.Wrapf(err, "reading a standardizer")
	}
	*z = Standardizer{Stream: in.Stream, Mean: in.Mean, Scale: in.Scale}
	return nil
}
