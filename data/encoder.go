package data

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/format"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// EncoderOptions says what [FitEncoder] makes of a table's columns.
type EncoderOptions struct {
	_ sealed.Growable

	// Target is the column to predict, if there is one.
	Target string
	Task   Task
	// Classes numbers the target's values. By default it is fitted too.
	Classes *Vocabulary
	// Features lists the columns to predict it from. By default they are all the
	// others, except columns of text with more than MaxCategories values or
	// with no value twice, such as names; [Encoder.Features] tells which.
	Features []string
	// MaxCategories bounds the values of a column of text. The default is 256.
	MaxCategories int
}

// Task says whether a target is a class or a quantity.
type Task int

const (
	// DetectTask classifies text, bools, and integers that take at most 32
	// values, each twice on average. It regresses on other numbers.
	DetectTask Task = iota
	// Classify makes the label the int64 id of the target's value.
	Classify
	// Regress makes the label the target's value as float32.
	Regress
)

const (
	defaultMaxCategories = 256
	maxDetectedClasses   = 32
	maxClasses           = 1 << 20
)

// Encoder turns the rows of a table into what a model takes: the float32 stream
// "features", and the stream "label". Numbers are standardized, and a missing
// one becomes 0. Text is one-hot, and a value not seen before is all zeros. An
// Encoder never changes, and marshals to JSON so that it can be saved with the model.
type Encoder struct{ state encoderState }

const encoderVersion = 1

type encoderState struct {
	Version  int         `json:"version"`
	Features []feature   `json:"features"`
	Target   string      `json:"target,omitempty"`
	Classes  *Vocabulary `json:"classes,omitempty"`
}

// feature is a column with either of its two encodings.
type feature struct {
	Column     string        `json:"column"`
	Numbers    *Standardizer `json:"numbers,omitempty"`
	Categories *Vocabulary   `json:"categories,omitempty"`
}

func (f feature) width() int {
	if f.Numbers != nil {
		return len(f.Numbers.Mean)
	}
	return f.Categories.Len()
}

// FitEncoder reads src once and fits an encoder. Fit it on the training part alone.
func FitEncoder(ctx context.Context, src Source, opts EncoderOptions) (*Encoder, error) {
	e, err := fitEncoder(ctx, src, &opts)
	return e, errors.Wrap(err, "data: FitEncoder")
}

func fitEncoder(ctx context.Context, src Source, opts *EncoderOptions) (*Encoder, error) {
	opts.MaxCategories = cmp.Or(opts.MaxCategories, defaultMaxCategories)
	x, features, target, err := opts.columns(src)
	if err != nil {
		return nil, err
	}
	numbers, counts, classes := make([]moments, len(features)), make([]tokenCounts, len(features)), tokenCounts{}
	for i, s := range pick(x.Streams, features) {
		numbers[i], counts[i] = make(moments, s.Shape.Size()), tokenCounts{}
	}
	err = eachChunk(ctx, src, x, func(c Chunk, _ ChunkInfo, _ int64) error {
		for i, column := range pick(c, features) {
			if column.Values.DType() == array.String {
				counts[i].add(column.Values, opts.MaxCategories)
			} else {
				numbers[i].add(floats(column.Values))
			}
		}
		if target < 0 {
			return nil
		}
		classes.add(c[target].Values, opts.classLimit(x.Streams[target].DType))
		return checkLabels(c[target].Values, opts.Target)
	})
	if err != nil {
		return nil, err
	}
	e := &Encoder{encoderState{Version: encoderVersion, Target: opts.Target}}
	for i, s := range pick(x.Streams, features) {
		f := feature{Column: s.Name}
		switch n := len(counts[i]); {
		case s.DType != array.String:
			f.Numbers, err = numbers[i].standardizer(s.Name)
		case len(opts.Features) == 0 && (n > opts.MaxCategories || int64(n) == x.Sequences()):
			continue
		case n > opts.MaxCategories:
			err = errors.Errorf("column %q has more than %d different texts: leave it out, or raise MaxCategories", s.Name, opts.MaxCategories)
		default:
			f.Categories = counts[i].vocabulary(s.DType, VocabularyOptions{})
		}
		if err != nil {
			return nil, err
		}
		e.state.Features = append(e.state.Features, f)
	}
	if e.Width() == 0 {
		return nil, errors.New("no column can serve as a feature")
	}
	if target >= 0 {
		e.state.Classes, err = opts.classes(x.Streams[target], classes, x.Sequences())
	}
	return e, err
}

// columns returns the places of the features, and that of the target or -1.
func (o *EncoderOptions) columns(src Source) (x *Index, features []int, target int, err error) {
	names := slices.Clone(o.Features)
	if o.Target != "" {
		names = append(names, o.Target)
	}
	x, places, err := indexWith(src, names...)
	if err != nil {
		return nil, nil, 0, err
	}
	if features, target = places[:len(o.Features)], -1; len(features) == 0 {
		features = placesBut(len(x.Streams), places)
	}
	for _, s := range pick(x.Streams, slices.Concat(features, places)) {
		if s.Timed || s.Sparse || s.DType == array.String && len(s.Shape) > 0 {
			return nil, nil, 0, errors.Errorf("%v is not a column of a table: list the others in Features", s)
		}
	}
	if o.Target != "" {
		target = places[len(places)-1]
		if s := x.Streams[target]; slices.Contains(features, target) || len(s.Shape) > 0 {
			return nil, nil, 0, errors.Errorf("the target %v must be one value a row, and not among the Features", s)
		}
	}
	return x, features, target, nil
}

// classLimit returns how many different targets are worth counting.
func (o *EncoderOptions) classLimit(dtype array.DType) int {
	if o.Task == Classify || !dtype.IsNumber() {
		return maxClasses
	}
	return maxDetectedClasses
}

// classes returns the target's vocabulary, or nil for a regression.
func (o *EncoderOptions) classes(target Stream, counts tokenCounts, rows int64) (*Vocabulary, error) {
	few := len(counts) <= maxDetectedClasses && int64(2*len(counts)) <= rows
	whole := !slices.ContainsFunc(slices.Collect(maps.Keys(counts)), func(t string) bool { return strings.Contains(t, ".") })
	switch {
	case o.Task < DetectTask || o.Task > Regress:
		return nil, errors.Errorf("%d is not a Task", o.Task)
	case o.Task == Regress && (target.DType == array.String || o.Classes != nil):
		return nil, errors.Errorf("cannot regress on %v, or with Classes", target)
	case o.Classes != nil:
		return o.Classes, nil
	case o.Task == Regress, o.Task == DetectTask && target.DType.IsNumber() && (!few || !whole):
		return nil, nil
	case len(counts) > maxClasses:
		return nil, errors.Errorf("the target %q has more than %d classes", target.Name, maxClasses)
	}
	return counts.vocabulary(target.DType, VocabularyOptions{}), nil
}

func checkLabels(a *array.Array, name string) error {
	if a.DType() == array.String && slices.Contains(array.Data[string](a), "") ||
		a.DType().IsFloat() && slices.ContainsFunc(floats(a), math.IsNaN) {
		return errors.Errorf("the target %q has missing values: leave out their rows with the policy DropMissing", name)
	}
	return nil
}

// Width returns the number of features in a row.
func (e *Encoder) Width() (n int) {
	for _, f := range e.state.Features {
		n += f.width()
	}
	return n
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

// Apply returns src as the streams "features" and, if it has the target, "label".
func (e *Encoder) Apply(src Source) Source {
	x, places, err := indexWith(src, e.Features()...)
	if err == nil {
		err = e.fits(pick(x.Streams, places))
	}
	if err != nil {
		return broken(errors.Wrap(err, "Encoder"))
	}
	streams := []Stream{{Name: "features", DType: array.Float32, Shape: array.Shape{e.Width()}}}
	target, err := findStream(x.Streams, e.state.Target)
	if err == nil {
		label := Stream{Name: "label", DType: array.Int64}
		if e.state.Classes == nil {
			label.DType = array.Float32
		}
		if s := x.Streams[target]; s.Timed || len(s.Shape) > 0 || s.DType == array.String && e.state.Classes == nil {
			return broken(errors.Errorf("Encoder: it was not fitted on the target %v", s))
		}
		streams = append(streams, label)
	}
	return rewrite(src, x, streams, func(c Chunk) (_ Chunk, err error) {
		out := make(Chunk, len(streams))
		if out[0].Values, err = e.features(pick(c, places)); err == nil && len(out) > 1 {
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
		if f.Numbers != nil {
			if err := f.Numbers.fits(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Encoder) features(columns Chunk) (*array.Array, error) {
	rows, width, at := columns[0].Values.Shape()[0], e.Width(), 0
	out := array.Zeros(array.Float32, rows, width)
	matrix := array.Data[float32](out)
	for i, f := range e.state.Features {
		if f.Numbers != nil {
			if err := f.Numbers.scatter(matrix, at, width, floats(columns[i].Values)); err != nil {
				return nil, err
			}
		}
		for row := 0; f.Numbers == nil && row < rows; row++ {
			if id, ok := f.Categories.ID(tokenAt(columns[i].Values, row)); ok {
				matrix[row*width+at+int(id)] = 1
			}
		}
		at += f.width()
	}
	return out, nil
}

func (e *Encoder) labels(targets *array.Array) (*array.Array, error) {
	if err := checkLabels(targets, e.state.Target); err != nil {
		return nil, err
	}
	if e.state.Classes != nil {
		ids, err := e.state.Classes.number(targets)
		return ids, errors.Wrapf(err, "the target %q has a class that was not fitted (set Classes)", e.state.Target)
	}
	out := array.Zeros(array.Float32, targets.Size())
	return out, errors.Wrap(scatter(array.Data[float32](out), 0, 1, floats(targets), 1), e.state.Target)
}

// Encode returns the features [len(rows), Width] of rows given as text by column
// name, as when serving a model. Numbers have a decimal point, and missing
// values their default spellings.
func (e *Encoder) Encode(rows ...map[string]string) (*array.Array, error) {
	streams, fillers := make([]Stream, len(e.state.Features)), make([]filler, len(e.state.Features))
	columns := make(Chunk, len(streams))
	for i, f := range e.state.Features {
		if streams[i] = (Stream{Name: f.Column, DType: array.Float64}); f.Numbers == nil {
			streams[i].DType = array.String
		}
		fillers[i] = newFiller(streams[i], len(rows), &Missing{})
		columns[i].Values = fillers[i].array
	}
	if err := e.fits(streams); err != nil {
		return nil, errors.Wrap(err, "data: Encode")
	}
	for n, row := range rows {
		for i, s := range streams {
			v, err := cellOf(row, s)
			if err != nil {
				return nil, errors.Wrapf(err, "data: row %d, column %q", n, s.Name)
			}
			fillers[i].add(&v)
		}
	}
	out, err := e.features(columns)
	return out, errors.Wrap(err, "data")
}

func cellOf(row map[string]string, s Stream) (v value, err error) {
	cell, ok := row[s.Name]
	if !ok {
		names := slices.Sorted(maps.Keys(row))
		i, err := findName(names, s.Name)
		if err != nil {
			return v, err
		}
		cell = row[names[i]]
	}
	text, numeric := []byte(strings.TrimSpace(cell)), s.DType != array.String
	switch {
	case new(Missing).spells(text, numeric):
	case !numeric:
		v.kind, v.text = textValue, text
	case cell == "true" || cell == "false": // a column of bools was fitted as 0 and 1
		v = boolOf(cell == "true")
	case !v.parseWhole(text, '.', s.DType):
		return v, notANumber(text, '.')
	}
	return v, nil
}

// MarshalJSON implements json.Marshaler.
func (e Encoder) MarshalJSON() ([]byte, error) { return json.Marshal(e.state) }

// UnmarshalJSON implements json.Unmarshaler.
func (e *Encoder) UnmarshalJSON(text []byte) error {
	state, err := format.Unmarshal[encoderState](text, encoderVersion)
	if err != nil {
		return errors.Wrap(err, "data: reading an encoder")
	}
	if len(state.Features) == 0 || slices.ContainsFunc(state.Features, func(f feature) bool { return (f.Numbers == nil) == (f.Categories == nil) }) {
		return errors.New("data: reading an encoder: it needs features, each with either numbers or categories")
	}
	e.state = state
	return nil
}
