package weights

import (
	"io"
	"maps"
	"os"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// Reader reads the arrays of a safetensors file one by one, into memory that
// the caller has. Goroutines may share one.
type Reader struct {
	file    *os.File
	start   int64 // of the first array
	entries map[string]entry
}

// Open checks the header of the safetensors file at path, and reads no array.
func Open(path string) (*Reader, error) {
	r := &Reader{entries: map[string]entry{}}
	h, err := withOpen(path, func(file io.Reader, size int64) (header, error) {
		h, err := readHeader(file, size)
		if err != nil {
			return h, err
		}
		r.start = size - h.rest
		return h, h.check()
	})
	if err != nil {
		return nil, err
	}
	for _, e := range h.entries {
		r.entries[e.name] = e
	}
	if r.file, err = os.Open(path); err != nil {
		return nil, here.Wrap(err)
	}
	return r, nil
}

// Close closes the file.
func (r *Reader) Close() error { return here.Wrap(r.file.Close()) }

// Names returns the names of the arrays, sorted.
func (r *Reader) Names() []string { return slices.Sorted(maps.Keys(r.entries)) }

// Type returns the element type that [ReadFileNarrow] would give an array, and its
// shape. If the file has no such array, the type is array.Invalid.
func (r *Reader) Type(name string) (array.DType, array.Shape) {
	e, ok := r.entries[name]
	if !ok {
		return array.Invalid, nil
	}
	return narrowEncoding(e.DType).dtype, slices.Clone(e.Shape)
}

// ReadAt fills dst with the elements of an array from the given one on, in
// row-major order. If dst has another element type, they are converted as by
// [array.Array.As].
func (r *Reader) ReadAt(dst *array.Array, name string, first int) error {
	e, ok := r.entries[name]
	switch size := array.Shape(e.Shape).Size(); {
	case !ok:
		return here.Errorf("%s has no array %.80q", r.file.Name(), name)
	case dst == nil || dst.DType() == array.String:
		return here.Errorf("ReadAt needs an array of numbers to fill")
	case first < 0 || first > size-dst.Size():
		return here.Errorf("array %.80q has %d elements, and so not %d from %d on", name, size, dst.Size(), first)
	}
	stored := narrowEncoding(e.DType)
	from := io.NewSectionReader(r.file, r.start+e.Offsets[0]+int64(first*stored.size), int64(dst.Size()*stored.size))
	return here.Wrapf(errors.Wrapf(stored.readInto(from, dst), "array %.80q", name), "%s", r.file.Name())
}

func (e encoding) readInto(r io.Reader, dst *array.Array) error {
	if e.widen == nil && e.dtype == dst.DType() && e.dtype != array.Bool && !e.unsigned {
		return readFull(r, dst.Bytes())
	}
	for first := 0; first < dst.Size(); first += widenedAtOnce {
		part, err := e.read(r, []int{min(dst.Size()-first, widenedAtOnce)})
		if err != nil {
			return err
		}
		for i := range part.Size() {
			dst.SetFloat(first+i, part.Float(i))
		}
	}
	return nil
}
