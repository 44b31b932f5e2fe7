// Package datafile gives random access to a user's data file. It spools what
// cannot be read in place, such as gzip, a pipe or UTF-16, to a temporary file,
// and notices when the file changes.
package datafile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// The kinds of fault that callers can test for.
var (
	ErrChanged = errors.New("the file changed while it was being read")
	ErrLimit   = errors.New("past a limit")
)

// Options bounds and places the spool.
type Options struct {
	TempDir    string
	SpoolBytes int64
	LineBytes  int // 0 for a file that has no lines
}

// File is the content of a file. It holds no descriptor unless it is spooled,
// so a data set may have any number of files.
type File struct {
	Path  string // as the user gave it
	Size  int64
	Notes []string // what was done to the content

	opts     Options
	absolute string
	stamp    Stamp
	spool    *os.File
}

// Stamp tells versions of a file apart. It is zero for a pipe.
type Stamp struct {
	Size     int64
	Modified time.Time
}

func (s Stamp) matches(info os.FileInfo) bool {
	return s.Size == info.Size() && s.Modified.Equal(info.ModTime())
}

// Open opens a file, decompressed if it starts like gzip.
func Open(ctx context.Context, path string, opts Options) (*File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	in, err := os.Open(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return nil, errors.WithStack(err)
	}
	if info.IsDir() {
		return nil, errors.Errorf("%s is a folder, not a file", path)
	}
	f := &File{Path: path, Size: info.Size(), opts: opts, absolute: absolute}
	if info.Mode().IsRegular() {
		f.stamp = Stamp{info.Size(), info.ModTime()}
	}
	buffered := bufio.NewReader(in)
	if magic, _ := buffered.Peek(3); string(magic) == "\x1f\x8b\x08" {
		f.Notes = append(f.Notes, "compressed with gzip")
		err = f.gunzip(ctx, buffered)
	} else if !info.Mode().IsRegular() {
		err = f.replace(ctx, buffered)
	}
	if convert, ok := ctx.Value(converterKey{}).(Converter); ok && err == nil {
		err = f.Convert(ctx, convert)
	}
	if err == nil && info.Mode().IsRegular() {
		err = f.checkStamp(in)
	}
	if err != nil {
		_ = f.Close()
		return nil, errors.Wrap(err, path)
	}
	return f, nil
}

func (f *File) gunzip(ctx context.Context, r io.Reader) error {
	plain, err := gzip.NewReader(r)
	if err == nil {
		err = f.replace(ctx, plain)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the gzip data is truncated")
	}
	return errors.Wrap(err, "decompressing gzip")
}

// Identity returns the absolute path and the version of the file.
func (f *File) Identity() (string, Stamp) { return f.absolute, f.stamp }

// replace makes what r yields the content of f.
func (f *File) replace(ctx context.Context, r io.Reader) error {
	return f.rewrite(ctx, func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// rewrite makes what write writes the content of f.
func (f *File) rewrite(ctx context.Context, write func(io.Writer) error) error {
	spool, err := os.CreateTemp(f.opts.TempDir, "reprise-spool-")
	if err != nil {
		return errors.Wrap(err, "spooling (TempDir chooses where)")
	}
	// Where the system allows it, not even a killed process leaves this behind.
	_ = os.Remove(spool.Name())
	w := &spoolWriter{ctx: ctx, to: spool, opts: f.opts}
	if err := write(w); err != nil {
		_ = discard(spool)
		return errors.WithStack(err)
	}
	err = f.Close()
	f.spool, f.Size = spool, w.size
	return err
}

// spoolWriter stops a small file that unpacks to a huge one.
type spoolWriter struct {
	ctx  context.Context
	to   io.Writer
	opts Options
	size int64
	line int64 // bytes since the last line break
}

func (w *spoolWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if w.size += int64(len(p)); w.size > w.opts.SpoolBytes {
		return 0, PastLimit(advice.RaiseSpoolBytes, "the content has more than %d bytes", w.opts.SpoolBytes)
	}
	if w.opts.LineBytes > 0 {
		w.line += int64(len(p))
		if i := bytes.LastIndexAny(p, "\r\n"); i >= 0 {
			w.line = int64(len(p) - i - 1)
		}
		// Four times, since the text may yet turn out to be UTF-32.
		if w.line/4 > int64(w.opts.LineBytes) {
			return 0, LongLine(w.opts.LineBytes, "")
		}
	}
	return w.to.Write(p)
}

func discard(spool *os.File) error {
	err := spool.Close()
	_ = os.Remove(spool.Name())
	return errors.WithStack(err)
}

// Close removes the spool, if there is one.
func (f *File) Close() error {
	if f.spool == nil {
		return nil
	}
	if err := discard(f.spool); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

// ReadAt implements io.ReaderAt. It fails with ErrChanged if the file's size or
// time of change is no longer what Open saw.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if f.spool != nil {
		return f.spool.ReadAt(p, offset)
	}
	in, err := os.Open(f.absolute)
	if err != nil {
		return 0, errors.WithStack(err)
	}
	defer in.Close()
	n, err := in.ReadAt(p, offset)
	if err := f.checkStamp(in); err != nil {
		return 0, errors.Wrap(err, f.Path)
	}
	return n, err
}

func (f *File) checkStamp(in *os.File) error {
	info, err := in.Stat()
	if err == nil && !f.stamp.matches(info) {
		err = ErrChanged
	}
	return errors.WithStack(err)
}

// Head returns the first n bytes, or all if there are fewer.
func (f *File) Head(n int) ([]byte, error) {
	head := make([]byte, min(int64(n), f.Size))
	_, err := f.ReadAt(head, 0)
	return head, err
}

// Fingerprint returns a checksum of the content: of all of it up to 64 MiB, and
// of that much, evenly spread, beyond.
func (f *File) Fingerprint() (string, error) {
	const blocks, blockSize = 1024, 64 << 10
	sum, buffer := crc32.NewIEEE(), make([]byte, min(f.Size, blockSize))
	for offset := int64(0); offset < f.Size; offset += max(blockSize, f.Size/blocks) {
		block := buffer[:min(f.Size-offset, blockSize)]
		if _, err := f.ReadAt(block, offset); err != nil {
			return "", err
		}
		sum.Write(block)
	}
	return fmt.Sprintf("%d %08x", f.Size, sum.Sum32()), nil
}

// Reader returns a buffered reader of the content from offset on.
func (f *File) Reader(offset int64) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(f, offset, f.Size-offset), int(min(f.Size, 256<<10)))
}
