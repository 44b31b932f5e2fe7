package data

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/advice"
	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// A chunk also ends when its text is this many times ChunkBytes, as happens
// when most of the text is not decoded.
const maxTextFactor = 16

// textIndex is the result of the indexing pass over a text file. Its fields are
// exported for the cache.
type textIndex struct {
	Index
	Spans       []span
	Skipped     []int64 // offsets of the records that are left out, rising
	Bad         []badLine
	Missing     map[string]int64
	Notes       []string
	Windows1252 bool
}

// badLine is the fault of a line that is left out, in a form that can be cached.
type badLine struct {
	Line            int64
	Column, Message string
	Fix             advice.Fix
}

func newBadLine(line int64, column string, err error) badLine {
	if advised, ok := err.(*advice.Error); ok { //nolint:errorlint // a search of the chain would lose the context around it
		return badLine{line, column, advised.Err.Error(), advised.Fix}
	}
	return badLine{Line: line, Column: column, Message: err.Error()}
}

func (b badLine) err() error {
	if b.Fix != "" {
		return advice.With(errors.New(b.Message), b.Fix)
	}
	return errors.New(b.Message)
}

// skips reports whether the record at that place in b is left out.
func (t *textIndex) skips(b *block, at int) bool {
	if len(t.Skipped) == 0 {
		return false
	}
	_, found := slices.BinarySearch(t.Skipped, b.offset+int64(at))
	return found
}

// textFormat is a kind of text file. Its exported fields hold what index learnt
// and decode needs, and are cached with the index.
type textFormat interface {
	// index scans the file, tells x of each sequence, and sets x.Streams.
	index(ctx context.Context, x *indexer) error
	// decode parses a chunk's text, which index has checked.
	decode(t *textIndex, chunk int, b *block) (Chunk, error)
}

// indexer cuts a text file into chunks during its indexing pass. It cuts by
// decoded size, so that one table gets the same chunks however it was saved.
type indexer struct {
	textIndex
	file    *datafile.File
	options *FileOptions
	limits  datafile.Limits
	raw     bool

	offset, line int64 // where the scan starts
	wide         bool  // UTF-8 beyond ASCII has been seen
}

// textKind says how to open a text file.
type textKind struct {
	settings string // the options that the index depends on
	unbroken bool   // lines may have any length
	raw      bool   // bytes are taken as they are, in no encoding
}

// openText indexes a file. newFormat is called for each attempt at it.
func openText[F textFormat](ctx context.Context, path string, options *FileOptions, kind textKind, newFormat func() F) (_ *File, format F, err error) {
	file, err := options.open(ctx, path, !kind.unbroken)
	if err != nil {
		return nil, format, here.Wrap(err)
	}
	defer func() {
		if err = here.Wrap(err); err != nil {
			_ = file.Close()
		}
	}()
	fresh := indexer{file: file, options: options, limits: options.Limits.orDefaults(), raw: kind.raw, line: 1}
	if !kind.raw {
		if fresh.offset, err = file.AsText(ctx); err != nil {
			return nil, format, err
		}
		fresh.wide = fresh.offset > 0
	}
	cache := newIndexCache(file, options, kind.settings)
	format = newFormat()
	if t := cache.read(format); t != nil {
		if t.Windows1252 {
			err = file.FromWindows1252(ctx)
		}
		if err != nil {
			return nil, format, err
		}
		return t.source(file, format), format, nil
	}
	format = newFormat()
	t, err := fresh.run(ctx, format)
	if errors.Is(err, errWindows1252) {
		fresh.Windows1252, format = true, newFormat()
		if err = file.FromWindows1252(ctx); err == nil {
			t, err = fresh.run(ctx, format)
		}
	}
	if err != nil {
		return nil, format, err
	}
	cache.write(t, format)
	return t.source(file, format), format, nil
}

// run makes the indexing pass with a copy of the indexer.
func (x *indexer) run(ctx context.Context, format textFormat) (*textIndex, error) {
	x = new(*x)
	x.Missing = map[string]int64{}
	file := x.file
	if err := format.index(ctx, x); err != nil {
		return nil, err
	}
	if x.Sequences() == 0 {
		if len(x.Bad) > 0 {
			return nil, errors.Wrapf(x.Bad[0].err(), "%s has no good line; line %d", file.Path, x.Bad[0].Line)
		}
		return nil, errors.Errorf("%s has no data: %s", file.Path, strings.Join(append(x.Notes, "no row is left"), "; "))
	}
	for i := range x.Chunks {
		if err := x.limits.CheckDecoded(max(x.Chunks[i].Bytes, x.Spans[i].Size)); err != nil {
			return nil, x.fault(x.Spans[i].Line, "", err)
		}
	}
	x.Fingerprint = x.fingerprint()
	return &x.textIndex, errors.Wrap(checkStreams(x.Streams), file.Path)
}

func (t *textIndex) source(file *datafile.File, format textFormat) *File {
	f := &File{notes: slices.Concat(file.Notes, t.Notes), missing: t.Missing, closers: []func() error{file.Close}}
	for _, bad := range t.Bad {
		f.bad = append(f.bad, &ParseError{Path: file.Path, Line: bad.Line, Column: bad.Column, Err: bad.err()})
	}
	f.src = &derived{index: &t.Index, load: func(_ context.Context, chunk int) (Chunk, error) {
		return t.Spans[chunk].read(file, func(b *block) (Chunk, error) {
			c, err := format.decode(t, chunk, b)
			return c, errors.Wrap(err, file.Path)
		})
	}}
	return f
}

func (x *indexer) fault(line int64, column string, err error) error {
	return &ParseError{Path: x.file.Path, Line: line, Column: column, Err: err}
}

// fieldError is a fault in one column of a record.
type fieldError struct {
	column string
	error
}

// reject leaves out the faulty record at that place in b, or returns its fault
// if no more bad lines are allowed.
func (x *indexer) reject(b *block, at int, err error) error {
	x.skip(b, at)
	return x.badLine(b.lineAt(at), err)
}

func (x *indexer) badLine(line int64, err error) error {
	var field fieldError
	if errors.As(err, &field) {
		err = field.error
	}
	if len(x.Bad) >= x.options.BadLines || errors.Is(err, ErrLimit) {
		if len(x.Bad) > 0 {
			err = errors.Wrapf(err, "after %d bad lines", len(x.Bad))
		}
		return x.fault(line, field.column, err)
	}
	x.Bad = append(x.Bad, newBadLine(line, field.column, err))
	return nil
}

func (x *indexer) skip(b *block, at int) { x.Skipped = append(x.Skipped, b.offset+int64(at)) }

func (x *indexer) noteDropped(rows int) {
	if rows > 0 {
		x.Notes = append(x.Notes, fmt.Sprintf("%d rows with missing values are left out", rows))
	}
}

// checkEncoding returns an error if the block has an invalid byte.
func (x *indexer) checkEncoding(b *block, invalid int, wide bool) error {
	x.wide = x.wide || wide
	switch {
	case invalid < 0:
		return nil
	case b.text[invalid] == 0:
		return x.fault(b.lineAt(invalid), "", errors.New("a NUL byte: the file is corrupt, or is not text"))
	case !x.wide && !hasWideRune(b.text[invalid:]):
		return errWindows1252
	}
	return x.fault(b.lineAt(invalid), "", errors.Errorf(
		"byte %#x is not UTF-8, though other text is: the file is corrupt, or mixes encodings", b.text[invalid]))
}

// hasWideRune reports UTF-8 beyond ASCII, which Windows-1252 almost never resembles.
func hasWideRune(text []byte) bool {
	return bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError })
}

func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, b := range text {
		all |= uint64(b)
	}
	return all&0x8080808080808080 == 0
}

// begin starts a sequence at that place in b.
func (x *indexer) begin(b *block, at int) {
	offset, last := b.offset+int64(at), len(x.Chunks)-1
	if size := int64(x.options.ChunkBytes); last < 0 || x.Chunks[last].Bytes >= size ||
		offset-x.Spans[last].Offset >= maxTextFactor*max(size, defaultChunkBytes) {
		x.sumUpTo(b, at)
		x.Spans = append(x.Spans, span{Offset: offset, Line: b.lineAt(at)})
		x.Chunks = append(x.Chunks, ChunkInfo{})
		last++
	}
	c := &x.Chunks[last]
	c.Sequences++
	if c.Lengths != nil {
		c.Lengths = append(c.Lengths, 1)
	}
}

// grow sets the length of the current sequence, and adds to its decoded size.
func (x *indexer) grow(length int, size int64) {
	c := &x.Chunks[len(x.Chunks)-1]
	c.Bytes += size
	if c.Lengths == nil && length != 1 {
		c.Lengths = slices.Repeat([]int32{1}, c.Sequences)
	}
	if c.Lengths != nil {
		c.Lengths[c.Sequences-1] = int32(length)
	}
}

// retract takes back the current sequence.
func (x *indexer) retract() {
	c := &x.Chunks[len(x.Chunks)-1]
	if c.Sequences--; c.Lengths != nil {
		c.Lengths = c.Lengths[:c.Sequences]
	}
}

// sumUpTo extends the current chunk's span to that place in b.
func (x *indexer) sumUpTo(b *block, at int) {
	if len(x.Spans) == 0 {
		return
	}
	s := &x.Spans[len(x.Spans)-1]
	text := b.text[s.Offset+s.Size-b.offset : at]
	s.Sum, s.Size = crc32.Update(s.Sum, castagnoli, text), s.Size+int64(len(text))
}

// nextLine returns the line at that place in text without its line break, and
// the place of the next one.
func nextLine(text []byte, at int) (line []byte, next int) {
	line, next = text[at:], len(text)
	if i := bytes.IndexByte(line, '\n'); i >= 0 {
		line, next = line[:i], at+i+1
	}
	return bytes.TrimRight(line, "\r"), next
}
