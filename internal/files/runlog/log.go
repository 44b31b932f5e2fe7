// Package runlog defines the files in which a training run describes itself.
// Package train writes them, and package report reads them, also meanwhile.
package runlog

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/format"
)

// MetricsFile is the name of the log: one Record per line.
const MetricsFile = "metrics.jsonl"

// version is that of the format of both files.
const version = 1

// The splits that a record can be about.
const (
	Train      = "train"
	Validation = "validation"
)

// Record is the means of some steps of training, or of one validation.
type Record struct {
	Split       string            `json:"split"`
	Step        int               `json:"step"`
	Epoch       float64           `json:"epoch"`
	Seconds     float64           `json:"seconds"`
	Metrics     map[string]Number `json:"metrics"`
	LR          *Number           `json:"lr,omitempty"`
	GradNorm    *Number           `json:"grad_norm,omitempty"`
	MemoryBytes uint64            `json:"memory_bytes"`
}

// A storedRecord is a line of the log.
type storedRecord struct {
	Version int `json:"version"`
	Record
}

const maxRecordBytes = 1 << 20

var recordStart = fmt.Sprintf(`{"version":%d,"split":"`, version)

// Number is a float64 that JSON can hold whatever its value: NaN and the
// infinities are the strings "NaN", "+Inf" and "-Inf".
type Number float64

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	text := strconv.FormatFloat(float64(n), 'g', -1, 64)
	if math.IsNaN(float64(n)) || math.IsInf(float64(n), 0) {
		text = strconv.Quote(text)
	}
	return []byte(text), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(bytes.Trim(text, `"`)), 64)
	if err != nil {
		return errors.Errorf("%.40s is not a number", text)
	}
	*n = Number(value)
	return nil
}

// Log is a metrics file that is open for writing.
type Log struct{ file *os.File }

// Open opens the log in dir, and keeps the whole lines among its first size
// bytes. The rest tells of steps that no checkpoint holds, which will be taken again.
func Open(dir string, size int64) (*Log, error) {
	f, err := os.OpenFile(filepath.Join(dir, MetricsFile), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	if err := cut(f, size); err != nil {
		f.Close()
		return nil, errors.WithStack(err)
	}
	return &Log{f}, nil
}

func cut(f *os.File, size int64) error {
	start := make([]byte, len(recordStart))
	// A crash of the machine can leave zeros in place of what was never synced.
	if n, _ := f.ReadAt(start, 0); size == 0 && string(start[:n]) != recordStart[:n] && start[0] != 0 {
		return errors.Errorf("%s is not the log of a run, and would be overwritten: move it, or use another folder", f.Name())
	}
	end, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	end = min(end, size)
	tail := make([]byte, min(end, maxRecordBytes))
	end -= int64(len(tail))
	if _, err := f.ReadAt(tail, end); err != nil {
		return err
	}
	end += int64(bytes.LastIndexByte(tail, '\n') + 1)
	if err := f.Truncate(end); err != nil {
		return err
	}
	_, err = f.Seek(end, io.SeekStart)
	return err
}

// Append writes a record. After an error, no part of it is in the log.
func (l *Log) Append(r Record) error {
	line, err := json.Marshal(storedRecord{version, r})
	if err != nil {
		return errors.WithStack(err)
	}
	n, err := l.file.Write(append(line, '\n'))
	if err != nil {
		if end, err := l.file.Seek(int64(-n), io.SeekCurrent); err == nil {
			_ = l.file.Truncate(end) // failing that, readers skip the torn line
		}
	}
	return errors.WithStack(err)
}

// Sync makes the records durable, and returns the size to give to a later Open.
func (l *Log) Sync() (size int64, err error) {
	if err := l.file.Sync(); err != nil {
		return 0, errors.WithStack(err)
	}
	size, err = l.file.Seek(0, io.SeekCurrent)
	return size, errors.WithStack(err)
}

// Close closes the file.
func (l *Log) Close() error { return errors.WithStack(l.file.Close()) }

// Read calls visit with each record of the log in dir. It leaves out a last
// line that is still being written.
func Read(ctx context.Context, dir string, visit func(Record)) error {
	f, err := os.Open(filepath.Join(dir, MetricsFile))
	if err != nil {
		return errors.WithStack(err)
	}
	defer f.Close()
	lines := bufio.NewReaderSize(f, maxRecordBytes)
	for number := 1; ctx.Err() == nil; number++ {
		line, end := lines.ReadSlice('\n')
		if errors.Is(end, bufio.ErrBufferFull) {
			return errors.Errorf("%s:%d: the line is past the limit of %d bytes", f.Name(), number, maxRecordBytes)
		}
		if end != nil && !errors.Is(end, io.EOF) {
			return errors.WithStack(end)
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if len(line) > 0 && (end == nil || !torn(line)) {
			if err := visitLine(line, visit); err != nil {
				return errors.Wrapf(err, "%s:%d", f.Name(), number)
			}
		}
		if end != nil {
			return nil
		}
	}
	return errors.WithStack(ctx.Err())
}

// torn reports whether line is the start of a JSON value, and no more.
func torn(line []byte) bool {
	var value json.RawMessage
	err := json.NewDecoder(bytes.NewReader(bytes.TrimRight(line, "\x00"))).Decode(&value)
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

func visitLine(line []byte, visit func(Record)) error {
	r, err := format.Unmarshal[Record](line, version)
	if err != nil {
		return err
	}
	if r.Split != Train && r.Split != Validation {
		return errors.Errorf("the split is %.40q, not %q or %q", r.Split, Train, Validation)
	}
	visit(r)
	return nil
}
