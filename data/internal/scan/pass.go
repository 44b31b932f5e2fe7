package scan

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/datafile"
)

const (
	blockBytes = 256 << 10 // what one processor indexes at a time
	maxWaiting = 8         // blocks that wait for their merge
)

// Pass describes one pass over a text file. R is what is learnt from a block.
type Pass[R any] struct {
	// Cut returns the length of the whole records that text starts with.
	Cut func(text []byte) int
	// Study runs on several blocks at once.
	Study func(b *Block) R
	// Merge runs on one block after another.
	Merge func(b *Block, result R) error
	// LongHint is added to the error for a record past the limit.
	LongHint string
}

// job is a block on its way through a pass.
type job[R any] struct {
	Block
	done   chan struct{}
	result R
	err    error
	// invalid is the place of the first byte that is not text, or -1.
	invalid int
	// wide reports UTF-8 beyond ASCII before that place.
	wide bool
}

// Run scans the file of x from its start on.
func (p Pass[R]) Run(ctx context.Context, x *Indexer) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	jobs := make(chan *job[R], min(runtime.GOMAXPROCS(0), maxWaiting))
	spare := make(chan []byte, cap(jobs)+2)
	offset, line := x.offset, x.line
	running.Go(func() {
		defer close(jobs)
		for offset < x.file.Size && ctx.Err() == nil {
			j := &job[R]{Block: Block{Offset: offset, line: line}, done: make(chan struct{})}
			select {
			case j.Text = <-spare:
			default:
			}
			if j.err = p.read(x, &j.Block); j.err == nil {
				offset, line = offset+int64(len(j.Text)), line+int64(bytes.Count(j.Text, []byte{'\n'}))
				running.Go(func() { p.work(j, x.Raw) })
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
		if err := x.checkEncoding(&j.Block, j.invalid, j.wide); err != nil {
			return err
		}
		if err := p.Merge(&j.Block, j.result); err != nil {
			return err
		}
		x.sumUpTo(&j.Block, len(j.Text))
		spare <- j.Text
	}
	return errors.WithStack(ctx.Err())
}

// read fills b with at least one record, growing it as far as the limit allows.
func (p Pass[R]) read(x *Indexer, b *Block) error {
	limit, left := x.Limits.LineBytes, x.file.Size-b.Offset
	// No larger than the longest record with its CRLF, so that none hides in a block.
	for size := min(blockBytes, limit+2); ; size = min(2*size, limit+2) {
		n := int(min(int64(size), left))
		b.Text = slices.Grow(b.Text[:0], n)[:n]
		if _, err := x.file.ReadAt(b.Text, b.Offset); err != nil {
			return err
		}
		if int64(n) == left {
			return nil
		}
		if n = p.Cut(b.Text); n > 0 {
			b.Text = b.Text[:n]
			return nil
		}
		if size == limit+2 {
			return x.Fault(b.line, "", datafile.LongLine(limit, p.LongHint))
		}
	}
}

func (p Pass[R]) work(j *job[R], raw bool) {
	defer close(j.done)
	if j.invalid = -1; !raw {
		j.invalid, j.wide = firstInvalid(j.Text)
	}
	if j.invalid < 0 {
		j.result = p.Study(&j.Block)
	}
}
