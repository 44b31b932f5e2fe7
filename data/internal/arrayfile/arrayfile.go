// Package arrayfile reads any range of rows from a file that holds one array after
// a header, as .npy and IDX files do.
package arrayfile

import (
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/cells"
	"github.com/reprise-ml/reprise/internal/files/datafile"
	"github.com/reprise-ml/reprise/internal/files/npy"
)

// File is such a file. It has at least one element.
type File struct {
	content *datafile.File
	header  npy.Header
}

// Open reads the header of a file, which stays the caller's to close, and checks it against the size.
func Open(content *datafile.File, readHeader func(io.Reader) (npy.Header, error)) (*File, error) {
	h, err := readHeader(content.Reader(0))
	if err != nil {
		return nil, err
	}
	if err := h.CheckSize(content.Size); err != nil {
		return nil, err
	}
	if len(h.Shape) == 0 || h.Shape.Size() == 0 {
		return nil, errors.Errorf("an array of shape %v has no rows of data", h.Shape)
	}
	return &File{content, h}, nil
}

// DType returns the type of the decoded array.
func (f *File) DType() array.DType { return f.header.Element.DType() }

// Shape returns the shape of the whole array.
func (f *File) Shape() array.Shape { return f.header.Shape }

// RowBytes returns the size of a row, as stored or as decoded, whichever is more.
func (f *File) RowBytes() int64 {
	return max(cells.SampleBytes(f.DType(), f.Shape()[1:]), f.header.DataSize()/int64(f.Shape()[0]))
}

// Rows returns the rows from one up to another.
func (f *File) Rows(from, to int) (*array.Array, error) {
	h := f.header
	shape := slices.Concat(array.Shape{to - from}, h.Shape[1:])
	raw := make([]byte, shape.Size()*h.Element.Size)
	// In Fortran order, each element of a sample has a run of its own.
	runs := 1
	if h.Fortran {
		runs = shape[1:].Size()
	}
	size, perRow := len(raw)/runs, int64(len(raw)/runs/(to-from))
	for i := range runs {
		offset := h.Size + (int64(i)*int64(h.Shape[0])+int64(from))*perRow
		if _, err := f.content.ReadAt(raw[i*size:][:size], offset); err != nil {
			return nil, err
		}
	}
	if h.Fortran {
		raw = h.Element.ToC(raw, shape)
	}
	values, err := h.Element.Decode(raw, shape)
	return values, errors.Wrap(err, f.content.Path)
}
