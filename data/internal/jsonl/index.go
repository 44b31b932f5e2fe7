package jsonl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/data/internal/match"
	"github.com/reprise-ml/reprise/data/internal/scan"
	"github.com/reprise-ml/reprise/data/internal/schema"
	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// stream is a stream during the indexing pass.
type stream struct {
	name      string
	vector    bool
	kind      cells.Kind
	precision cells.Precision
	known     bool        // whether it has been seen to be a list or not
	list      bool        // and if so,
	inner     array.Shape // the shape of a sample, once a list had any
	shaped    bool
	present   int64 // lines that have it
	holes     int64 // missing values inside lists
	lastLine  int64
}

// indexer follows the lines of a JSON Lines file in order.
type indexer struct {
	*format
	x       *scan.Indexer
	streams []stream
	folded  map[string]int
	lines   int64 // seen so far
	dropped int
}

func (f *format) Index(ctx context.Context, x *scan.Indexer) error {
	j := &indexer{format: f, x: x, folded: map[string]int{}}
	f.Places = map[string]int{}
	head, err := x.Peek(64 << 10)
	if err != nil {
		return err
	}
	if start := arrayStart.FindSubmatch(head.Text); start != nil {
		f.Array = true
		x.StartAt(head, len(start[1]))
	}
	// Whether a line lacks a key depends on the lines after it too.
	if f.options.Missing.Policy >= cells.Drop {
		err := j.pass(ctx, func(_ *scan.Block, line lineResult) error {
			if line.err == nil && j.check(line.fields) == nil {
				j.learn(line.fields)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := j.pass(ctx, j.addLine); err != nil {
		return err
	}
	return j.finish()
}

// pass calls addLine for each record, in order.
func (j *indexer) pass(ctx context.Context, addLine func(b *scan.Block, line lineResult) error) error {
	closed, last := false, int64(0)
	study := func(b *scan.Block) []lineResult { return j.study(b, j.x.BadLines) }
	err := scan.Pass[[]lineResult]{Cut: j.cut, Study: study, Merge: func(b *scan.Block, lines []lineResult) error {
		for _, line := range lines {
			if closed {
				return j.x.Fault(b.LineAt(line.at), "", errors.New("the file goes on after the end of its array"))
			}
			if closed = line.ending == ']'; line.blank {
				continue
			}
			if err := addLine(b, line); err != nil {
				return err
			}
		}
		if j.Array && len(lines) > 0 {
			last = b.LineAt(lines[len(lines)-1].at)
		}
		return nil
	}}.Run(ctx, j.x)
	if err == nil && j.Array && !closed {
		return j.x.Fault(last, "", errOpenArray)
	}
	return err
}

// check finds the streams of a line's fields, and returns the line's fault. A
// key in another letter case is the same stream, unless the line has both.
func (j *indexer) check(fields []summary) error {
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
				place, known = j.folded[match.Fold(f.name)]
				known = known && j.streams[place].lastLine != j.lines
			}
			if known && j.streams[place].lastLine == j.lines || fresh[f.name] {
				return scan.InColumn(f.name, errors.New("the key comes twice on the line"))
			}
			if !exact {
				if fresh == nil {
					fresh = map[string]bool{}
				}
				fresh[f.name] = true
			}
			err := j.x.Limits.CheckStreams(len(j.streams) + len(fresh))
			if f.place = -1; known {
				f.place, j.streams[place].lastLine = place, j.lines
				err = j.streams[place].accepts(f)
			}
			if err != nil {
				return scan.InColumn(f.name, err)
			}
		}
	}
	return nil
}

func (s *stream) sampleShape(f *summary) (_ array.Shape, known bool) {
	if s.vector || len(f.shape) == 0 {
		return f.shape, true
	}
	return f.shape[1:], f.shape[0] > 0
}

func (s *stream) accepts(f *summary) error {
	shape, known := s.sampleShape(f)
	switch {
	case f.absent():
	case s.kind != cells.None && f.kind != cells.None && s.kind != f.kind:
		err := errors.Errorf("the value is %v, but earlier lines have %v", f.kind, s.kind)
		if f.kind == cells.Text {
			err = errors.Errorf("the value is text, but earlier lines have %v, unlike %.40q", s.kind, f.example)
		}
		return advice.With(err, advice.CorrectKind)
	case s.known && s.list != (len(f.shape) > 0):
		return errors.New("the value is a list on some lines and not on others")
	case s.shaped && known && !s.inner.Equal(shape):
		return errors.Errorf("a sample has the shape %v, but earlier lines have %v", shape, s.inner)
	}
	return nil
}

// learn adds what a checked line says about the streams.
func (j *indexer) learn(fields []summary) {
	for i := range fields {
		f := &fields[i]
		if f.place < 0 {
			folded := match.Fold(f.name)
			f.place, j.folded[folded] = len(j.streams), len(j.streams)
			j.streams = append(j.streams, stream{
				name:   cmp.Or(j.chosen[folded], f.name),
				vector: slices.ContainsFunc(j.options.Vectors, func(name string) bool { return match.Fold(name) == folded }),
			})
		}
		if j.Places[f.name] = f.place; f.absent() {
			continue
		}
		s := &j.streams[f.place]
		s.kind = cmp.Or(s.kind, f.kind)
		s.precision.Merge(f.precision)
		s.known, s.list = true, len(f.shape) > 0
		if shape, known := s.sampleShape(f); known {
			s.inner, s.shaped = shape, true
		}
	}
}

// firstMissing returns the name of a stream that a line lacks a value of, or "".
func (j *indexer) firstMissing(fields []summary) string {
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

func (j *indexer) addLine(b *scan.Block, line lineResult) error {
	if line.err == nil {
		line.err = j.check(line.fields)
	}
	var missing string
	if policy := j.options.Missing.Policy; line.err == nil && policy >= cells.Drop {
		if missing = j.firstMissing(line.fields); missing != "" && policy == cells.Refuse {
			line.err = scan.InColumn(missing, cells.ErrMissing)
		}
	}
	if line.err != nil {
		return j.x.Reject(b, line.at, line.err)
	}
	j.learn(line.fields)
	for i := range line.fields {
		if f := &line.fields[i]; !f.absent() {
			j.streams[f.place].present++
			j.streams[f.place].holes += int64(f.missing)
		}
	}
	if missing != "" {
		j.x.Skip(b, line.at)
		j.dropped++
		return nil
	}
	j.addSequence(b, line)
	return nil
}

func (j *indexer) addSequence(b *scan.Block, line lineResult) {
	if j.x.Begin(b, line.at); len(j.Samples) < len(j.x.Chunks) {
		j.Samples = append(j.Samples, nil)
	}
	samples := &j.Samples[len(j.Samples)-1]
	*samples = append(*samples, make([]int, len(j.streams)-len(*samples))...)
	length, size := 0, cells.NumberBytes*int64(len(j.streams)-len(line.fields))
	for i := range line.fields {
		f := &line.fields[i]
		if size += max(f.size, cells.NumberBytes); len(f.shape) > 0 && !j.streams[f.place].vector {
			length = max(length, f.shape[0])
			(*samples)[f.place] += f.shape[0]
		} else if !f.absent() {
			length = max(length, 1)
		}
	}
	j.x.Grow(length, size)
}

func (j *indexer) finish() error {
	x := j.x
	x.NoteDropped(j.dropped)
	if len(j.streams) == 0 && len(x.Chunks) > 0 && len(j.chosen) == 0 {
		return errors.Errorf("%s has no keys", x.Path())
	}
	lines, untimed := x.Sequences()+int64(j.dropped), int64(0)
	var names []string
	for _, s := range j.streams {
		if err := x.Limits.CheckDimension(int64(s.inner.Size())); err != nil {
			return errors.Wrapf(err, "%s: %.60q", x.Path(), s.name)
		}
		stream := schema.Stream{Name: s.name, Shape: s.inner, Timed: s.list && !s.vector, Empty: s.kind == cells.None && s.holes == 0}
		holes, absent := s.holes, lines-s.present
		if holes+absent > 0 {
			x.Missing[s.name] = holes + absent
		}
		if !stream.Timed {
			holes, untimed = holes+absent, untimed+1
		}
		stream.DType = s.dtype(holes > 0 && j.options.Missing.Policy < cells.Drop, &j.options.Missing)
		if s.kind == cells.Number && stream.DType == array.String {
			stream.DType = x.LongIntegers(s.name)
		}
		x.Streams, names = append(x.Streams, stream), append(names, s.name)
	}
	for _, name := range slices.Concat(j.options.Columns, j.options.Vectors) {
		if _, err := match.One(names, name); err != nil && len(x.Chunks) > 0 {
			return errors.Errorf("%s: no line has the key %q", x.Path(), name)
		}
	}
	if lines == 1 && !j.Array && slices.ContainsFunc(j.streams, func(s stream) bool { return s.list || strings.Contains(s.name, ".") }) {
		x.Warn(advice.SaveAsRecords, "the file is one object, and is read as one row")
	}
	// A stream that is not timed takes a sample even on the lines that lack it.
	var perLine int64
	for _, s := range x.Streams {
		if perLine += 4; !s.Timed {
			perLine += cells.SampleBytes(s.DType, s.Shape) - 4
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

func (s *stream) dtype(hasMissing bool, m *cells.Missing) array.DType {
	switch {
	case s.kind == cells.Text:
		return array.String
	case s.kind == cells.Bool && !hasMissing:
		return array.Bool
	case s.kind == cells.None:
		return array.Float64
	}
	return s.precision.DType(hasMissing && !m.FitsInt())
}
