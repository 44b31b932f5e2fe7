package jsonl

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"regexp"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/datafile"
)

// frame is a table as pandas writes it by default: an object of columns, each an
// object of cells under their index. With orient="index" the two are swapped.
type frame struct {
	outer, inner [][]byte // the keys, in their quotes
	cells        [][]byte // by outer and then inner key
}

var (
	frameStart  = regexp.MustCompile(`^\s*\{\s*"([^"\\]|\\.)*"\s*:\s*\{`)
	indexKey    = regexp.MustCompile(`^"(-?\d+|\d{4}-\d\d-\d\d[^"]*)"$`)
	errNotFrame = errors.New("the object is not a table")
)

// Prepare turns content that is one frame, from start on, into JSON Lines, and
// returns where they start. It leaves any other content alone.
func Prepare(ctx context.Context, content *datafile.File, start int64, limits datafile.Limits) (int64, error) {
	text, err := onlyObject(content, start, limits.DecodedBytes)
	if text == nil {
		return start, err
	}
	t, ok := parseFrame(text)
	if !ok {
		return start, nil
	}
	areIndex := func(keys [][]byte) bool {
		return !slices.ContainsFunc(keys, func(key []byte) bool { return !indexKey.Match(key) })
	}
	names, rows, columnStep, rowStep := t.outer, len(t.inner), len(t.inner), 1
	if !areIndex(t.inner) {
		if !areIndex(t.outer) {
			return start, nil
		}
		names, rows, columnStep, rowStep = t.inner, len(t.outer), 1, len(t.inner)
	}
	content.Notes = append(content.Notes, "read as a table that pandas wrote, without its index")
	return 0, errors.Wrap(content.Convert(ctx, func(_ *datafile.File, to io.Writer) error {
		w := bufio.NewWriter(to)
		var line []byte
		for row := range rows {
			line = append(line[:0], '{')
			for i, name := range names {
				line = append(append(append(append(line, name...), ':'), t.cells[i*columnStep+row*rowStep]...), ',')
			}
			line[len(line)-1] = '}'
			if _, err := w.Write(append(bytes.ReplaceAll(line, []byte("\n"), nil), '\n')); err != nil {
				return errors.WithStack(err)
			}
		}
		return errors.WithStack(w.Flush())
	}), content.Path)
}

// onlyObject returns the content if it may be a frame. Of JSON Lines it reads little more than a line.
func onlyObject(content *datafile.File, start, limit int64) ([]byte, error) {
	left := content.Size - start
	for size := int64(64 << 10); ; size *= 4 {
		text := make([]byte, min(size, left))
		if _, err := content.ReadAt(text, start); err != nil {
			return nil, err
		}
		if !frameStart.Match(text) {
			return nil, nil
		}
		end := bytes.IndexByte(text, '{')
		for end < len(text) && text[end] != '}' {
			end = itemEnd(text, end+1)
		}
		switch {
		case end < len(text) && skipSpaces(text, end+1) < len(text), left > limit:
			return nil, nil
		case size >= left:
			return text, nil
		}
	}
}

func parseFrame(text []byte) (t frame, ok bool) {
	p := &parser{text: text}
	// members calls value at each value of an object.
	members := func(value func(key []byte) error) error {
		if p.peek() != '{' {
			return errNotFrame
		}
		_, err := p.items(0, '}', func() error {
			if p.peek() != '"' {
				return errNotFrame
			}
			from := p.at
			_, err := p.quoted()
			if key := text[from:p.at]; err == nil && p.accept(':') {
				return value(key)
			}
			return errNotFrame
		})
		return err
	}
	err := members(func(outer []byte) error {
		t.outer = append(t.outer, outer)
		n := 0
		err := members(func(inner []byte) error {
			if len(t.outer) == 1 {
				t.inner = append(t.inner, inner)
			}
			if n++; n > len(t.inner) || !bytes.Equal(t.inner[n-1], inner) {
				return errNotFrame
			}
			from := p.at
			err := p.skip(0)
			t.cells = append(t.cells, text[from:p.at])
			return err
		})
		if n != len(t.inner) {
			return errNotFrame
		}
		return err
	})
	return t, err == nil && len(t.cells) > 0
}
