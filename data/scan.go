package data

import (
	"bytes"
	"context"
	"hash/crc32"
	"runtime"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// blockBytes is what one processor indexes at a time.
const blockBytes = 256 << 10

// errWindows1252 restarts the indexing of a file that turned out not to be UTF-8.
var errWindows1252 = errors.New("the text is not UTF-8")

// block is a run of whole records of a text file.
type block struct {
	text   []byte
	offset int64
	line   int64 // of its first byte

	// The last answer of lineAt, from which the next one goes on.
	counted, breaks int
}

// lineAt returns the line of the byte at that place in the block.
func (b *block) lineAt(at int) int64 {
	if at < b.counted {
		b.counted, b.breaks = 0, 0
	}
	b.breaks += bytes.Count(b.text[b.counted:at], []byte{'\n'})
	b.counted = at
	return b.line + int64(b.breaks)
}

// scan describes one pass over a text file. R is what is learnt from a block.
type scan[R any] struct {
	// cut returns the length of the whole records that text starts with.
	cut func(text []byte) int
	// study runs on several blocks at once.
	study func(b *block) R
	// merge runs on one block after another.
	merge func(b *block, result R) error
	// longHint is added to the error for a record past the limit.
	longHint string
}

func cutAtLine(text []byte) int { return bytes.LastIndexByte(text, '\n') + 1 }

// job is a block on its way through a scan.
type job[R any] struct {
	block
	done   chan struct{}
	result R
	err    error
	// invalid is the place of the first byte that is not text, or -1.
	invalid int
	// wide reports UTF-8 beyond ASCII before that place.
	wide bool
}

// run scans the file of x from its start on.
func (s scan[R]) run(ctx context.Context, x *indexer) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	jobs := make(chan *job[R], min(runtime.GOMAXPROCS(0), maxLoaders))
	spare := make(chan []byte, cap(jobs)+2)
	offset, line := x.offset, x.line
	running.Go(func() {
		defer close(jobs)
		for offset < x.file.Size && ctx.Err() == nil {
			j := &job[R]{block: block{offset: offset, line: line}, done: make(chan struct{})}
			select {
			case j.text = <-spare:
			default:
			}
			if j.err = s.read(x, &j.block); j.err == nil {
				offset, line = offset+int64(len(j.text)), line+int64(bytes.Count(j.text, []byte{'\n'}))
				running.Go(func() { s.work(j, x.raw) })
			}
			select {
			case jobs <- j:
			case <-ctx.Done():
			}
			if j.err != nil {
				return
			}
		}
	})
	for j := range jobs {
		if j.err != nil {
			return j.err
		}
		<-j.done
		if err := x.checkEncoding(&j.block, j.invalid, j.wide); err != nil {
			return err
		}
		if err := s.merge(&j.block, j.result); err != nil {
			return err
		}
		x.sumUpTo(&j.block, len(j.text))
		spare <- j.text
	}
	return errors.WithStack(ctx.Err())
}

// read fills b with at least one record, growing it as far as the limit allows.
func (s scan[R]) read(x *indexer, b *block) error {
	limit, left := x.limits.LineBytes, x.file.Size-b.offset
	// No larger than the longest record with its CRLF, so that none hides in a block.
	for size := min(blockBytes, limit+2); ; size = min(2*size, limit+2) {
		n := int(min(int64(size), left))
		b.text = slices.Grow(b.text[:0], n)[:n]
		if _, err := x.file.ReadAt(b.text, b.offset); err != nil {
			return err
		}
		if int64(n) == left {
			return nil
		}
		if n = s.cut(b.text); n > 0 {
			b.text = b.text[:n]
			return nil
		}
		if size == limit+2 {
			return x.fault(b.line, "", datafile.LongLine(limit, s.longHint))
		}
	}
}

func (s scan[R]) work(j *job[R], raw bool) {
	defer close(j.done)
	if j.invalid = -1; !raw {
		j.invalid, j.wide = firstInvalid(j.text)
	}
	if j.invalid < 0 {
		j.result = s.study(&j.block)
	}
}

// firstInvalid returns the place of the first byte that is NUL or not UTF-8,
// or -1, and whether any character before it is beyond ASCII.
func firstInvalid(text []byte) (at int, wide bool) {
	at = bytes.IndexByte(text, 0)
	if at >= 0 {
		text = text[:at]
	}
	if isASCII(text) {
		return at, false
	}
	if utf8.Valid(text) {
		return at, true
	}
	for i := 0; ; {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return i, wide
		}
		wide, i = wide || size > 1, i+size
	}
}

// span is the part of a text file that holds a chunk.
type span struct {
	Offset, Size int64
	Line         int64
	Sum          uint32
}

var spanBuffers = sync.Pool{New: func() any { return new([]byte) }}

// read calls use with the span's text, which it must not keep.
func (s span) read(f *datafile.File, use func(b *block) (Chunk, error)) (Chunk, error) {
	buffer := spanBuffers.Get().(*[]byte)
	defer spanBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], int(s.Size))[:s.Size]
	if _, err := f.ReadAt(*buffer, s.Offset); err != nil {
		return nil, err
	}
	if crc32.Checksum(*buffer, castagnoli) != s.Sum {
		return nil, errors.Wrap(ErrChanged, f.Path)
	}
	return use(&block{text: *buffer, offset: s.Offset, line: s.Line})
}
