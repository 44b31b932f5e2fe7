package data

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/files/format"
	"github.com/reprise-ml/reprise/internal/lists"
)

// Encoder turns the rows of a table into what a model takes. In a batch:
//
//	features  float32 [B, Width]
//	label     int64 [B], the id of a class; or float32 [B, 1], a standardized quantity
//
// Numbers are standardized, and a missing one becomes 0. Text is one-hot, and a
// value not seen before is all zeros. Dates are as [AsDate] says, and a missing one
// is all zeros. An Encoder never changes, and marshals to
// JSON so that it can be saved with the model.
type Encoder struct {
	state           encoderState
	notes, warnings []string
	fitted          fitCheck
}

// Version 2 adds dates. An encoder without them is version 1.
const encoderVersion = 2

type encoderState struct {
	Version  int           `json:"version"`
	Features []feature     `json:"features"`
	Target   string        `json:"target,omitempty"`
	Classes  *Vocabulary   `json:"classes,omitempty"`
	Quantity *Standardizer `json:"quantity,omitempty"`
}

// feature is a column with one of its three encodings.
type feature struct {
	Column     string        `json:"column"`
	Numbers    *Standardizer `json:"numbers,omitempty"`
	Categories *Vocabulary   `json:"categories,omitempty"`
	Coded      bool          `json:"coded,omitempty"` // the categories are numbers
	Dates      *dateEncoding `json:"dates,omitempty"`
}

func (f feature) valid() bool {
	if f.Dates != nil {
		return f.Numbers == nil && f.Categories == nil && f.Dates.valid()
	}
	return (f.Numbers == nil) != (f.Categories == nil)
}

func (f feature) width() int {
	if f.Numbers != nil {
		return len(f.Numbers.Mean)
	}
	if f.Dates != nil {
		return f.Dates.width()
	}
	return f.Categories.Len()
}

func checkLabels(a *array.Array, name string) error {
	if a.DType() == array.String && slices.Contains(array.Data[string](a), "") ||
		a.DType().IsFloat() && slices.ContainsFunc(floats(a), math.IsNaN) {
		return errors.Errorf("the target %q has missing values: to train, leave out their rows with "+
			"Missing{Policy: DropMissing}.Apply(ctx, src, %[1]q); to predict, leave out the column with Select", name)
	}
	return nil
}

// Width returns the number of features in a row, which is what a model takes.
func (e *Encoder) Width() (n int) {
	for _, f := range e.state.Features {
		n += f.width()
	}
	return n
}

// Outputs returns what a model gives for a row: the number of classes, 1 for a
// quantity, or 0 without a target.
func (e *Encoder) Outputs() int {
	if e.state.Quantity != nil {
		return 1
	}
	return e.state.Classes.Len()
}

// Features returns the names of the columns that the features come from.
func (e *Encoder) Features() []string {
	names := make([]string, len(e.state.Features))
	for i, f := range e.state.Features {
		names[i] = f.Column
	}
	return names
}

// Classes returns the vocabulary of the labels, or nil if they are quantities.
func (e *Encoder) Classes() *Vocabulary { return e.state.Classes }

// Quantity returns the scale of the labels, or nil if they are classes. Its
// Restore method puts a model's outputs back in the target's own units.
func (e *Encoder) Quantity() *Standardizer {
	z := e.state.Quantity
	if z == nil {
		return nil
	}
	return &Standardizer{Stream: z.Stream, Mean: slices.Clone(z.Mean), Scale: slices.Clone(z.Scale)}
}

// Types returns the features that are text, for [CSVOptions.Types]. With it, a
// code such as 007 stays text in a file whose codes all look like numbers.
func (e *Encoder) Types() map[string]array.DType {
	types := map[string]array.DType{}
	for _, f := range e.state.Features {
		if f.Categories != nil && !f.Coded {
			types[f.Column] = array.String
		}
	}
	return types
}

// Notes says, for a person, what [FitEncoder] made of each column, or why it left
// it out. They are not marshalled.
func (e *Encoder) Notes() []string { return slices.Clone(e.notes) }

// Warnings returns the notes on the columns whose role was in doubt.
func (e *Encoder) Warnings() []error { return lists.Map(e.warnings, errors.New) }

// Apply returns src as the streams "features" and, if it has the target, "label".
func (e *Encoder) Apply(src Source) Source { return e.fitted.step(src, e.apply) }

func (e *Encoder) apply(src Source) Source {
	x, places, err := indexWith(src, e.Features()...)
	var columns []Stream
	if err == nil {
		columns = pick(x.Streams, places)
		err = e.fits(columns)
	}
	if err != nil {
		return broken(errors.Wrap(err, "Encoder"))
	}
	streams := []Stream{{Name: "features", DType: array.Float32, Shape: array.Shape{e.Width()}}}
	target, err := findStream(x.Streams, e.state.Target)
	if err == nil {
		label := Stream{Name: "label", DType: array.Int64}
		if e.state.Classes == nil {
			label.DType, label.Shape = array.Float32, array.Shape{1}
		}
		if s := x.Streams[target]; s.Timed || len(s.Shape) > 0 || s.DType == array.String && e.state.Classes == nil {
			return broken(errors.Errorf("Encoder: it was not fitted on the target %v", s))
		}
		if e.state.Classes != nil {
			if err := e.state.Classes.canNumber(x.Streams[target]); err != nil {
				return broken(errors.Wrap(err, "Encoder"))
			}
		}
		streams = append(streams, label)
	}
	return rewrite(src, x, streams, func(c Chunk) (_ Chunk, err error) {
		out := make(Chunk, len(streams))
		if out[0].Values, err = e.features(columns, pick(c, places)); err == nil && len(out) > 1 {
			out[1].Values, err = e.labels(c[target].Values)
		}
		return out, errors.Wrap(err, "Encoder")
	})
}

func (e *Encoder) fits(columns []Stream) error {
	if len(columns) == 0 {
		return errors.New("it has not been fitted")
	}
	for i, s := range columns {
		f := e.state.Features[i]
		if s.Timed || f.Numbers == nil && len(s.Shape) > 0 {
			return errors.Errorf("%v is not a column of a table", s)
		}
		var err error
		if f.Numbers != nil {
			err = f.Numbers.fits(Stream{Name: s.Name, DType: array.Float64, Shape: s.Shape, Sparse: s.Sparse}) // text is parsed
		} else if f.Categories != nil {
			err = f.Categories.canNumber(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) features(streams []Stream, columns Chunk) (*array.Array, error) {
	rows, width, at := columns[0].Values.Shape()[0], e.Width(), 0
	out := array.Zeros(array.Float32, rows, width)
	matrix := array.Data[float32](out)
	for i, f := range e.state.Features {
		if err := f.scatter(matrix, at, width, streams[i], columns[i].Values); err != nil {
			return nil, err
		}
		at += f.width()
	}
	return out, nil
}

// scatter writes a column's features into the rows of a matrix of zeros, from column at on.
func (f feature) scatter(matrix []float32, at, width int, s Stream, values *array.Array) error {
	switch {
	case f.Dates != nil:
		return f.Dates.scatter(matrix, at, width, s, values)
	case f.Numbers != nil:
		numbers, err := numbersIn(values)
		if err != nil {
			return errors.Wrapf(err, "column %q was fitted as numbers", s.Name)
		}
		return f.Numbers.scatter(matrix, at, width, numbers)
	}
	for row := range values.Size() {
		if id, ok := f.Categories.idAt(values, row); ok {
			matrix[row*width+at+int(id)] = 1
		}
	}
	return nil
}

func (e *Encoder) labels(targets *array.Array) (*array.Array, error) {
	if err := checkLabels(targets, e.state.Target); err != nil {
		return nil, err
	}
	if e.state.Classes != nil {
		ids, err := e.state.Classes.number(targets)
		return ids, errors.Wrapf(err, "the target %q has a class that was not fitted (set Classes)", e.state.Target)
	}
	out := array.Zeros(array.Float32, targets.Size(), 1)
	return out, e.state.Quantity.scatter(array.Data[float32](out), 0, 1, floats(targets))
}

// MarshalJSON implements json.Marshaler.
func (e Encoder) MarshalJSON() ([]byte, error) {
	state := e.state
	if state.Version = 1; slices.ContainsFunc(state.Features, func(f feature) bool { return f.Dates != nil }) {
		state.Version = 2
	}
	return json.Marshal(state)
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Encoder) UnmarshalJSON(text []byte) error {
	state, err := format.Unmarshal[encoderState](text, encoderVersion)
	if err != nil {
		return here.Wrapf(err, "reading an encoder")
	}
	if len(state.Features) == 0 || slices.ContainsFunc(state.Features, func(f feature) bool { return !f.valid() }) {
		return here.Errorf("reading an encoder: it needs features, each with either numbers or categories or dates")
	}
	if z := state.Quantity; (state.Target != "") != (z != nil || state.Classes != nil) || z != nil && (state.Classes != nil || z.fits(Stream{}) != nil) {
		return here.Errorf("reading an encoder: a target needs either classes or a quantity")
	}
	*e = Encoder{state: state}
	return nil
}
