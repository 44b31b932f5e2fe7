package data

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/match"
	"github.com/reprise-ml/reprise/data/internal/past"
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
	// others but those that tell rows apart: a data frame's index, row numbers, ids,
	// and text with no value twice or more than MaxCategories values.
	Features []string
	// Exclude lists columns that are not features.
	Exclude []string
	// Categorical lists columns whose numbers are codes, to be one-hot like text.
	Categorical []string
	// MaxCategories bounds the values of a one-hot column. The default is 256.
	MaxCategories int
	// Roles sets what becomes of some columns, in place of what would be detected.
	Roles map[string]Role
	// DateLayouts makes columns dates, each written in a layout of [time.Parse] such
	// as "2/1/2006". A time of day may follow. Common layouts need not be given.
	DateLayouts map[string]string

	// Output gets [Encoder.Notes], a line for each column. If it is nil, the first
	// few warnings go to standard error.
	Output io.Writer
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
	maxWarningsShown     = 5
)

// FitEncoder reads src once and fits an encoder. Fit it on the training part alone.
func FitEncoder(ctx context.Context, src Source, options EncoderOptions) (*Encoder, error) {
	e, err := fitEncoder(ctx, src, &options)
	if err != nil {
		return nil, here.Wrapf(err, "FitEncoder")
	}
	w, lines := options.Output, e.notes
	if w == nil {
		if w, lines = os.Stderr, e.warnings; len(lines) > maxWarningsShown {
			lines = append(lines[:maxWarningsShown:maxWarningsShown], fmt.Sprintf("and %d more in Encoder.Warnings", len(lines)-maxWarningsShown))
		}
	}
	for _, line := range lines {
		fmt.Fprintln(w, line)
	}
	return e, nil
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
			if err := s.add(c[s.place].Values); err != nil {
				return err
			}
		}
		if target == nil {
			return nil
		}
		return cmp.Or(target.add(c[target.place].Values), checkLabels(c[target.place].Values, o.Target))
	})
	if err != nil {
		return nil, err
	}
	e := &Encoder{state: encoderState{Target: o.Target}}
	for _, s := range features {
		v := s.judge()
		if past.Rules(ctx) {
			v = s.judgeAsFirstRelease()
		}
		if err := e.addFeature(s, v); err != nil {
			return nil, err
		}
	}
	if e.Width() == 0 {
		return nil, errors.New(strings.Join(append(e.notes[:min(len(e.notes), maxWarningsShown)], "no column can serve as a feature: list them in Features"), "; "))
	}
	if target != nil {
		if err := e.setTarget(target, o); err != nil {
			return nil, err
		}
	}
	if !past.Rules(ctx) {
		e.fitted = checkFit(ctx, e, src, func(ctx context.Context, src Source) (*Encoder, error) { return fitEncoder(ctx, src, o) })
		e.compareWithFirstRelease(features)
	}
	return e, nil
}

// givenRoles returns the role that the options give each stream, and the layout of its dates.
func (o *EncoderOptions) givenRoles(streams []Stream) ([]Role, []string, error) {
	named, dated := slices.Sorted(maps.Keys(o.Roles)), slices.Sorted(maps.Keys(o.DateLayouts))
	names := slices.Concat(named, dated, o.Categorical, o.Exclude)
	places, err := match.All(streamNames(streams), names)
	if err != nil {
		return nil, nil, err
	}
	roles, layouts := make([]Role, len(streams)), make([]string, len(streams))
	for i, place := range places {
		var role Role
		switch {
		case i < len(named):
			role = o.Roles[names[i]]
		case i < len(named)+len(dated):
			role, layouts[place] = AsDate, o.DateLayouts[names[i]]
		case i < len(names)-len(o.Exclude):
			role = AsCategory
		default:
			role = LeftOut
		}
		switch had := roles[place]; {
		case role < DetectRole || role > LeftOut:
			return nil, nil, errors.Errorf("%d is not a Role", role)
		case had == DetectRole || role == LeftOut:
			roles[place] = role
		case had != role && had != LeftOut:
			return nil, nil, errors.Errorf("column %q is given two roles, in Roles, DateLayouts or Categorical", names[i])
		}
	}
	return roles, layouts, nil
}

// surveys returns an empty survey of each feature, and one of the target or nil.
func (o *EncoderOptions) surveys(streams []Stream) (features []*survey, target *survey, _ error) {
	roles, layouts, err := o.givenRoles(streams)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := match.All(streamNames(streams), o.Features)
	if err != nil {
		return nil, nil, err
	}
	var predicted []int
	if o.Target != "" {
		place, err := findStream(streams, o.Target)
		if err != nil {
			return nil, nil, err
		}
		s := streams[place]
		if s.Timed || s.Sparse || len(s.Shape) > 0 || roles[place] != LeftOut && (roles[place] != DetectRole || slices.Contains(chosen, place)) {
			return nil, nil, errors.Errorf("the target %v must be one value a row, and not among the Features or Categorical; Task sets its role", s)
		}
		predicted, target = []int{place}, &survey{Stream: s, place: place, counts: tokenCounts{}, limit: o.classLimit(s.DType)}
		if s.DType != array.String {
			target.moments = make(moments, 1)
		}
	}
	if len(chosen) == 0 {
		chosen = placesBut(len(streams), predicted)
	}
	for _, place := range chosen {
		s := &survey{Stream: streams[place], place: place, role: roles[place], listed: len(o.Features) > 0, hint: hintOf(streams, place), limit: o.MaxCategories}
		if err := s.prepare(layouts[place]); err != nil {
			return nil, nil, err
		}
		features = append(features, s)
	}
	return features, target, nil
}

// prepare chooses what to measure: only what the column's possible roles need.
func (s *survey) prepare(layout string) error {
	text, single, open := s.DType == array.String, len(s.Shape) == 0, s.role == DetectRole
	if s.role == LeftOut {
		return nil
	}
	if s.Timed || s.Sparse || !single && (text || s.role == AsCategory || s.role == AsDate) {
		return errors.Errorf("%v is not a column of a table: list it in Exclude", s.Stream)
	}
	if s.role == AsQuantity || open && !text {
		s.moments = make(moments, s.Shape.Size())
	}
	if s.role == AsCategory || open && single && (text || s.hint == codeHint) {
		s.counts = tokenCounts{}
	}
	if s.role == AsDate || open && single {
		s.readings = dateReadings(s.Stream, layout)
	}
	if open && single && s.DType.IsNumber() {
		s.integers = new(integers)
	}
	return nil
}

func (e *Encoder) note(format string, args ...any) {
	e.notes = append(e.notes, fmt.Sprintf(format, args...))
}

func (e *Encoder) warn(format string, args ...any) {
	e.note("warning: "+format, args...)
	e.warnings = append(e.warnings, e.notes[len(e.notes)-1])
}

func (e *Encoder) addFeature(s *survey, v verdict) (err error) {
	f, became := feature{Column: s.Name}, "left out"
	switch v.role {
	case AsQuantity:
		f.Numbers, err = s.moments.standardizer(s.Name)
		became = "a quantity, and is standardized"
	case AsCategory:
		if len(s.counts) > s.limit {
			return errors.Errorf("column %q has more than %d different values: leave it out, or raise MaxCategories", s.Name, s.limit)
		}
		f.Categories, f.Coded = s.counts.vocabulary(s.DType, VocabularyOptions{}), s.DType.IsNumber()
		became = fmt.Sprintf("one-hot, with %d values", f.Categories.Len())
	case AsDate:
		best := bestReadings(s.readings)
		if len(best) == 0 {
			return errors.Errorf("column %q does not hold dates of one known layout: correct it, or give the layout in DateLayouts", s.Name)
		} else if len(best) > 1 {
			return errors.Errorf("column %q: %s", s.Name, twoLayouts(best))
		}
		f.Dates, err = best[0].encoding(s.Name)
		if became = fmt.Sprintf("a date, in %d features", f.Dates.width()); best[0].odds > 0 {
			v.doubt = fmt.Sprintf("%d cells such as %.30q are no dates, and count as missing", best[0].odds, best[0].odd[0])
		}
	}
	if v.role != LeftOut {
		e.state.Features = append(e.state.Features, f)
	}
	if v.reason != "" {
		became += ": " + v.reason
	}
	if v.doubt == "" {
		e.note("column %q is %s", s.Name, became)
	} else {
		e.warn("column %.60q is %s; but %s (Roles sets its role)", s.Name, became, v.doubt)
	}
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
