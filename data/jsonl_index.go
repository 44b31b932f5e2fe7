package data

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// jsonStream is a stream during the indexing pass.
type jsonStream struct {
	name      string
	vector    bool
	kind      valueKind
	fractions bool
	known     bool        // whether it has been seen to be a list or not
	list      bool        // and if so,
	inner     array.Shape // the shape of a sample, once a list had any
	shaped    bool
	present   int64 // lines that have it
	holes     int64 // missing values inside lists
	lastLine  int64
}

// jsonIndexer follows the lines of a JSON Lines file in order.
type jsonIndexer struct {
	*jsonFormat
	x       *indexer
	streams []jsonStream
	folded  map[string]int
	lines   int64 // seen so far
	dropped int
}

func (f *jsonFormat) index(ctx context.Context, x *indexer) error {
	j := &jsonIndexer{jsonFormat: f, x: x, folded: map[string]int{}}
	f.Places = map[string]int{}
	pass := func(addLine func(b *block, line jsonLine) error) error {
		return scan[[]jsonLine]{cut: cutAtLine, study: f.study, merge: func(b *block, lines []jsonLine) error {
			for _, line := range lines {
				if err := addLine(b, line); err != nil {
					return err
				}
			}
			return nil
		}}.run(ctx, x)
	}
	// Whether a line lacks a key depends on the lines after it too.
	if f.options.Missing.Policy >= DropMissing {
		err := pass(func(_ *block, line jsonLine) error {
			if line.err == nil && j.check(line.fields) == nil {
				j.learn(line.fields)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := pass(j.addLine); err != nil {
		return err
	}
	return j.finish()
}

// check finds the streams of a line's fields, and returns the line's fault. A
// key in another letter case is the same stream, unless the line has both.
func (j *jsonIndexer) check(fields []jsonSummary) error {
	j.lines++
	var fresh map[string]bool
	for _, exact := range []bool{true, false} {
		for i := range fields {
			f := &fields[i]
			place, known := j.Places[f.name]
			if known != exact {
				continue
			}
			if !known {
				place, known = j.folded[foldName(f.name)]
				known = known && j.streams[place].lastLine != j.lines
			}
			if known && j.streams[place].lastLine == j.lines || fresh[f.name] {
				return fieldError{f.name, errors.New("the key comes twice on the line")}
			}
			if !exact {
				if fresh == nil {
					fresh = map[string]bool{}
				}
				fresh[f.name] = true
			}
			err := j.x.limits.CheckStreams(len(j.streams) + len(fresh))
			if f.place = -1; known {
				f.place, j.streams[place].lastLine = place, j.lines
				err = j.streams[place].accepts(f)
			}
			if err != nil {
				return fieldError{f.name, err}
			}
		}
	}
	return nil
}

func (s *jsonStream) sampleShape(f *jsonSummary) (_ array.Shape, known bool) {
	if s.vector || len(f.shape) == 0 {
		return f.shape, true
	}
	return f.shape[1:], f.shape[0] > 0
}

func (s *jsonStream) accepts(f *jsonSummary) error {
	shape, known := s.sampleShape(f)
	switch {
	case f.absent():
	case s.kind != missingValue && f.kind != missingValue && s.kind != f.kind:
		return errors.Errorf("the value is %v, but earlier lines have %v", f.kind, s.kind)
	case s.known && s.list != (len(f.shape) > 0):
		return errors.New("the value is a list on some lines and not on others")
	case s.shaped && known && !s.inner.Equal(shape):
		return errors.Errorf("a sample has the shape %v, but earlier lines have %v", shape, s.inner)
	}
	return nil
}

// learn adds what a checked line says about the streams.
func (j *jsonIndexer) learn(fields []jsonSummary) {
	for i := range fields {
		f := &fields[i]
		if f.place < 0 {
			folded := foldName(f.name)
			f.place, j.folded[folded] = len(j.streams), len(j.streams)
			j.streams = append(j.streams, jsonStream{
				name:   cmp.Or(j.chosen[folded], f.name),
				vector: slices.ContainsFunc(j.options.Vectors, func(name string) bool { return foldName(name) == folded }),
			})
		}
		if j.Places[f.name] = f.place; f.absent() {
			continue
		}
		s := &j.streams[f.place]
		s.kind, s.fractions = cmp.Or(s.kind, f.kind), s.fractions || f.fractions
		s.known, s.list = true, len(f.shape) > 0
		if shape, known := s.sampleShape(f); known {
			s.inner, s.shaped = shape, true
		}
	}
}

// firstMissing returns the name of a stream that a line lacks a value of, or "".
func (j *jsonIndexer) firstMissing(fields []jsonSummary) string {
	for i := range fields {
		if fields[i].missing > 0 {
			return fields[i].name
		}
	}
	for i := 0; len(fields) < len(j.streams) && i < len(j.streams); i++ {
		if j.streams[i].known && j.streams[i].lastLine != j.lines {
			return j.streams[i].name
		}
	}
	return ""
}

func (j *jsonIndexer) addLine(b *block, line jsonLine) error {
	if line.err == nil {
		line.err = j.check(line.fields)
	}
	var missing string
	if policy := j.options.Missing.Policy; line.err == nil && policy >= DropMissing {
		if missing = j.firstMissing(line.fields); missing != "" && policy == RefuseMissing {
			line.err = fieldError{missing, errMissing}
		}
	}
	if line.err != nil {
		return j.x.reject(b, line.at, line.err)
	}
	j.learn(line.fields)
	for i := range line.fields {
		if f := &line.fields[i]; !f.absent() {
			j.streams[f.place].present++
			j.streams[f.place].holes += int64(f.missing)
		}
	}
	if missing != "" {
		j.x.skip(b, line.at)
		j.dropped++
		return nil
	}
	j.addSequence(b, line)
	return nil
}

func (j *jsonIndexer) addSequence(b *block, line jsonLine) {
	if j.x.begin(b, line.at); len(j.Samples) < len(j.x.Chunks) {
		j.Samples = append(j.Samples, nil)
	}
	samples := &j.Samples[len(j.Samples)-1]
	*samples = append(*samples, make([]int, len(j.streams)-len(*samples))...)
	length, size := 0, numberBytes*int64(len(j.streams)-len(line.fields))
	for i := range line.fields {
		f := &line.fields[i]
		if size += max(f.size, numberBytes); len(f.shape) > 0 && !j.streams[f.place].vector {
			length = max(length, f.shape[0])
			(*samples)[f.place] += f.shape[0]
		} else if !f.absent() {
			length = max(length, 1)
		}
	}
	j.x.grow(length, size)
}

func (j *jsonIndexer) finish() error {
	x := j.x
	x.noteDropped(j.dropped)
	if len(j.streams) == 0 && len(x.Chunks) > 0 && len(j.chosen) == 0 {
		return errors.Errorf("%s has no keys", x.file.Path)
	}
	lines, untimed := x.Sequences()+int64(j.dropped), int64(0)
	for _, s := range j.streams {
		if err := x.limits.CheckDimension(int64(s.inner.Size())); err != nil {
			return errors.Wrapf(err, "%s: %q", x.file.Path, s.name)
		}
		stream := Stream{Name: s.name, Shape: s.inner, Timed: s.list && !s.vector}
		holes, absent := s.holes, lines-s.present
		if holes+absent > 0 {
			x.Missing[s.name] = holes + absent
		}
		if !stream.Timed {
			holes, untimed = holes+absent, untimed+1
		}
		stream.DType = s.dtype(holes > 0 && j.options.Missing.Policy < DropMissing, &j.options.Missing)
		x.Streams = append(x.Streams, stream)
	}
	for _, name := range slices.Concat(j.options.Columns, j.options.Vectors) {
		if _, err := findStream(x.Streams, name); err != nil && len(x.Chunks) > 0 {
			return errors.Errorf("%s: no line has the key %q", x.file.Path, name)
		}
	}
	// A stream that is not timed takes a sample even on the lines that lack it.
	var perLine int64
	for _, s := range x.Streams {
		if perLine += 4; !s.Timed {
			perLine += s.sampleBytes() - 4
		}
	}
	for i := range x.Chunks {
		c := &x.Chunks[i]
		c.Bytes = max(c.Bytes, perLine*int64(c.Sequences))
		for k := 0; untimed > 0 && k < len(c.Lengths); k++ {
			c.Lengths[k] = max(c.Lengths[k], 1)
		}
	}
	return nil
}

func (s *jsonStream) dtype(hasMissing bool, m *Missing) array.DType {
	switch {
	case s.kind == textValue:
		return array.String
	case s.kind == boolValue && !hasMissing:
		return array.Bool
	case s.kind == missingValue || s.fractions || hasMissing && !m.fitsInt():
		return array.Float64
	}
	return array.Int64
}
