package data

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/match"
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
	// others but those that tell rows apart: text with no value twice or more than
	// MaxCategories values, and integers that rise, or fall, at each of 20 rows
	// or more. [Encoder.Notes] tells which.
	Features []string
	// Exclude lists columns that are not features.
	Exclude []string
	// Categorical lists columns whose numbers are codes, to be one-hot like text.
	Categorical []string
	// MaxCategories bounds the values of a one-hot column. The default is 256.
	MaxCategories int
}

// Task says whether a target is a class or a quantity.
type Task int

const (
	// DetectTask classifies text, bools, and integers that take at most 32
	// values, each twice on average. It regresses on other numbers.
	DetectTask Task = iota
	// Classify makes the label the id of the target's value in [Encoder.Classes].
	Classify
	// Regress makes the label the target's value, standardized by [Encoder.Quantity].
	Regress
)

const (
	defaultMaxCategories = 256
	maxDetectedClasses   = 32
	maxClasses           = 1 << 20
	minRowNumbers        = 20 // fewer integers may well be in order by chance or design
)

// FitEncoder reads src once and fits an encoder. Fit it on the training part alone.
func FitEncoder(ctx context.Context, src Source, options EncoderOptions) (*Encoder, error) {
	e, err := fitEncoder(ctx, src, &options)
	return e, here.Wrapf(err, "FitEncoder")
}

func fitEncoder(ctx context.Context, src Source, o *EncoderOptions) (*Encoder, error) {
	o.MaxCategories = cmp.Or(o.MaxCategories, defaultMaxCategories)
	x, err := indexOf(src)
	if err != nil {
		return nil, err
	}
	features, target, err := o.surveys(x.Streams)
	if err != nil {
		return nil, err
	}
	err = eachChunk(ctx, src, x, func(c Chunk, _ ChunkInfo, _ int64) error {
		for _, s := range features {
			s.add(c[s.place].Values)
		}
		if target == nil {
			return nil
		}
		target.add(c[target.place].Values)
		return checkLabels(c[target.place].Values, o.Target)
	})
	if err != nil {
		return nil, err
	}
	e := &Encoder{state: encoderState{Version: encoderVersion, Target: o.Target}}
	for _, s := range features {
		if err := e.addFeature(s, o); err != nil {
			return nil, err
		}
	}
	if e.Width() == 0 {
		return nil, errors.New(strings.Join(append(e.notes, "no column can serve as a feature: list them in Features"), "; "))
	}
	if target != nil {
		if err := e.setTarget(target, o); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// surveys returns an empty survey of each feature, and one of the target or nil.
func (o *EncoderOptions) surveys(streams []Stream) (features []*survey, target *survey, _ error) {
	var targets []string
	if o.Target != "" {
		targets = []string{o.Target}
	}
	var places [4][]int
	for i, names := range [...][]string{o.Features, o.Exclude, o.Categorical, targets} {
		var err error
		if places[i], err = match.All(streamNames(streams), names); err != nil {
			return nil, nil, err
		}
	}
	chosen, excluded, coded, predicted := places[0], places[1], places[2], places[3]
	if len(chosen) == 0 {
		chosen = placesBut(len(streams), predicted)
	}
	chosen = slices.DeleteFunc(chosen, func(place int) bool { return slices.Contains(excluded, place) })
	for _, place := range slices.Concat(chosen, predicted) {
		s := &survey{Stream: streams[place], place: place}
		oneHot := s.DType == array.String || slices.Contains(coded, place)
		if s.Timed || s.Sparse || oneHot && len(s.Shape) > 0 {
			return nil, nil, errors.Errorf("%v is not a column of a table: list it in Exclude", s.Stream)
		}
		if s.DType != array.String {
			s.moments = make(moments, s.Shape.Size())
		}
		switch {
		case !slices.Contains(predicted, place):
			if features = append(features, s); oneHot {
				s.counts, s.limit = tokenCounts{}, o.MaxCategories
			}
		case slices.Contains(chosen, place) || len(s.Shape) > 0 || slices.Contains(coded, place):
			return nil, nil, errors.Errorf("the target %v must be one value a row, and not among the Features or Categorical", s.Stream)
		default:
			target, s.counts, s.limit = s, tokenCounts{}, o.classLimit(s.DType)
		}
	}
	return features, target, nil
}

// A survey is what one pass learns of a column.
type survey struct {
	Stream
	place int

	rows    int64
	moments moments     // of numbers
	counts  tokenCounts // of categories or classes, until there are more than limit
	limit   int

	last         int64 // of a column of integers
	rises, falls int64
}

func (s *survey) add(values *array.Array) {
	if s.counts != nil {
		s.counts.add(values, s.limit)
	}
	if s.moments != nil {
		s.moments.add(floats(values))
	}
	if s.DType == array.Int64 && len(s.Shape) == 0 {
		for i, n := range array.Data[int64](values) {
			switch first := s.rows == 0 && i == 0; {
			case !first && n > s.last:
				s.rises++
			case !first && n < s.last:
				s.falls++
			}
			s.last = n
		}
	}
	s.rows += int64(values.Shape()[0])
}

// unfit says why a model would learn only the rows themselves from the column, or returns "".
func (s *survey) unfit() string {
	switch {
	case s.DType == array.String && len(s.counts) > s.limit:
		return fmt.Sprintf("it has more than %d different texts", s.limit)
	case s.DType == array.String && int64(len(s.counts)) == s.rows:
		return "it is text with no value twice"
	case s.counts == nil && s.rows >= minRowNumbers && max(s.rises, s.falls) == s.rows-1:
		return "it looks like a row number"
	}
	return ""
}

func (e *Encoder) note(format string, args ...any) {
	e.notes = append(e.notes, fmt.Sprintf(format, args...))
}

func (e *Encoder) addFeature(s *survey, o *EncoderOptions) (err error) {
	f := feature{Column: s.Name}
	switch reason := s.unfit(); {
	case reason != "" && len(o.Features) == 0:
		e.note("column %q is left out: %s", s.Name, reason)
		return nil
	case s.counts == nil:
		f.Numbers, err = s.moments.standardizer(s.Name)
	case len(s.counts) > s.limit:
		err = errors.Errorf("column %q has more than %d different values: leave it out, or raise MaxCategories", s.Name, s.limit)
	default:
		f.Categories, f.Coded = s.counts.vocabulary(s.DType, VocabularyOptions{}), s.DType.IsNumber()
		e.note("column %q is one-hot, with %d values", s.Name, f.Categories.Len())
	}
	e.state.Features = append(e.state.Features, f)
	return err
}

func (e *Encoder) setTarget(s *survey, o *EncoderOptions) (err error) {
	if e.state.Classes, err = o.classes(s.Stream, s.counts, s.rows); err != nil {
		return err
	}
	if e.state.Classes != nil {
		e.note("the target %q has %d classes", s.Name, e.state.Classes.Len())
		return nil
	}
	e.note("the target %q is a quantity, and is standardized", s.Name)
	e.state.Quantity, err = s.moments.standardizer(s.Name)
	return err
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
	case o.Task == DetectTask && target.DType == array.String && rows > 2 && int64(len(counts)) == rows:
		return nil, errors.Errorf("the target %q is text with no value twice, such as %q: make it numbers, or set the Task to Classify",
			target.Name, slices.Min(slices.Collect(maps.Keys(counts))))
	case len(counts) > maxClasses:
		return nil, errors.Errorf("the target %q has more than %d classes", target.Name, maxClasses)
	}
	return counts.vocabulary(target.DType, VocabularyOptions{}), nil
}
