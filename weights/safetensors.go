package weights

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/files/atomicfile"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// ErrFormat is the error for a file that is damaged, or is not in the format
// that it was read as.
var ErrFormat = errors.New("not a valid safetensors file")

// File is what a safetensors file holds.
type File struct {
	_ sealed.Growable

	Arrays   array.Map
	Metadata map[string]string
}

// ReadFile reads the safetensors file at path. It widens bfloat16 and float16 to
// float32, and int8 to int32. Floats of 8 bits become float32, and other integers int32 or int64.
//
// A path that ends in ".index.json" is the index of shards beside it, which are read as one file.
func ReadFile(path string) (File, error) { return reader(wideEncoding).readFile(path) }

// ReadFileNarrow is ReadFile that keeps those three types.
func ReadFileNarrow(path string) (File, error) { return reader(narrowEncoding).readFile(path) }

// ReadMetadata reads only the metadata of the safetensors file at path. It does
// not check the arrays, which may be of any type.
func ReadMetadata(path string) (map[string]string, error) {
	h, err := withOpen(path, readHeader)
	return h.metadata, err
}

// Read is ReadFile for a stream of the given size in bytes.
func Read(r io.Reader, size int64) (File, error) {
	f, err := reader(wideEncoding).read(r, size)
	return f, here.Wrap(err)
}

// ReadNarrow is ReadFileNarrow for a stream of the given size in bytes.
func ReadNarrow(r io.Reader, size int64) (File, error) {
	f, err := reader(narrowEncoding).read(r, size)
	return f, here.Wrap(err)
}

func withOpen[T any](path string, read func(io.Reader, int64) (T, error)) (result T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return result, here.Wrap(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return result, here.Wrap(err)
	}
	if !info.Mode().IsRegular() {
		return result, here.Errorf("%s is not a regular file", path)
	}
	result, err = read(f, info.Size())
	return result, here.Wrapf(err, "%s", path)
}

// A reader picks the encoding for each dtype of a file.
type reader func(dtype string) encoding

func (encodingOf reader) read(r io.Reader, size int64) (File, error) {
	h, err := readHeader(r, size)
	if err == nil {
		err = h.check()
	}
	if err != nil {
		return File{}, err
	}
	f := File{Arrays: make(array.Map, len(h.entries)), Metadata: h.metadata}
	for _, e := range h.entries {
		if f.Arrays[e.name], err = encodingOf(e.DType).read(r, e.Shape); err != nil {
			return File{}, errors.Wrapf(err, "array %.80q", e.name)
		}
	}
	return f, nil
}

// WriteFile writes f to path and syncs it. The file appears whole or not at
// all: after a failure or a crash, any older file is as it was.
func WriteFile(path string, f File) error {
	return here.Wrap(atomicfile.Write(path, f.write))
}

// Write writes f in the safetensors format. Equal contents give equal bytes.
// Arrays of strings have no place in the format, and are refused.
func Write(w io.Writer, f File) error { return here.Wrap(f.write(w)) }

func (f File) write(w io.Writer) error {
	if err := f.check(); err != nil {
		return err
	}
	// With the widest elements first, every array is aligned without padding.
	names := slices.SortedFunc(maps.Keys(f.Arrays), func(a, b string) int {
		return cmp.Or(f.Arrays[b].DType().Size()-f.Arrays[a].DType().Size(), cmp.Compare(a, b))
	})
	header, err := f.header(names)
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return errors.WithStack(err)
	}
	for _, name := range names {
		if _, err := w.Write(f.Arrays[name].Bytes()); err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}

func (f File) check() error {
	for name, a := range f.Arrays {
		switch {
		case name == metadataKey || !utf8.ValidString(name):
			return errors.Errorf("an array cannot be named %.80q", name)
		case a == nil:
			return errors.Errorf("array %q is nil", name)
		case dtypeNames[a.DType()] == "":
			return errors.Errorf("array %q holds %v, which safetensors cannot store; put text in the metadata", name, a.DType())
		}
	}
	for key, value := range f.Metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return errors.Errorf("metadata %.80q is not UTF-8; encode it, as base64 for instance", key)
		}
	}
	return checkByteOrder()
}

// header returns the length and the JSON that describe the arrays, laid out in the given order.
func (f File) header(names []string) ([]byte, error) {
	fields := map[string]any{}
	if len(f.Metadata) > 0 {
		fields[metadataKey] = f.Metadata
	}
	var offset int64
	for _, name := range names {
		a := f.Arrays[name]
		end := offset + int64(len(a.Bytes()))
		fields[name] = entry{DType: dtypeNames[a.DType()], Shape: append([]int{}, a.Shape()...), Offsets: []int64{offset, end}}
		offset = end
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	for len(text)%lengthBytes != 0 {
		text = append(text, ' ')
	}
	if len(text) > maxHeaderBytes {
		return nil, errors.Errorf("names and metadata take %d bytes, and the format allows %d", len(text), maxHeaderBytes)
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), nil
}
