package weights

import (
	"io"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/files/atomicfile"
	"github.com/reprise-ml/reprise/internal/files/npy"
)

// ReadNPYFile reads the NumPy .npy file at path. It may be in either byte order,
// and in C or Fortran order. A uint64 becomes an int64 if it fits.
func ReadNPYFile(path string) (*array.Array, error) { return withOpen(path, readNPY) }

// ReadNPY reads a .npy file of the given size in bytes.
func ReadNPY(r io.Reader, size int64) (*array.Array, error) {
	a, err := readNPY(r, size)
	return a, here.Wrap(err)
}

// npyFault is an [ErrFormat] whose text does not speak of safetensors.
type npyFault struct{ error }

func (f npyFault) Unwrap() []error { return []error{ErrFormat, f.error} }

func readNPY(r io.Reader, size int64) (*array.Array, error) {
	h, err := npy.ReadHeader(r)
	if err == nil {
		err = h.CheckSize(size)
	}
	if err != nil {
		return nil, npyFault{err}
	}
	raw := make([]byte, h.DataSize())
	if _, err := io.ReadFull(r, raw); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, npyFault{errors.New("the file is truncated")}
	} else if err != nil {
		return nil, errors.WithStack(err)
	}
	if h.Fortran {
		raw = h.Element.ToC(raw, h.Shape)
	}
	a, err := h.Element.Decode(raw, h.Shape)
	if err != nil {
		return nil, npyFault{err}
	}
	return a, nil
}

// WriteNPYFile writes a to path as a .npy file and syncs it. The file appears
// whole or not at all.
func WriteNPYFile(path string, a *array.Array) error {
	return here.Wrap(atomicfile.Write(path, func(w io.Writer) error { return writeNPY(w, a) }))
}

// WriteNPY writes a in the .npy format. Strings become NumPy's Unicode type.
func WriteNPY(w io.Writer, a *array.Array) error { return here.Wrap(writeNPY(w, a)) }

func writeNPY(w io.Writer, a *array.Array) error {
	if a == nil {
		return errors.New("the array is nil")
	}
	element, raw, err := npy.Encode(a)
	if err != nil {
		return err
	}
	header, err := npy.Header{Element: element, Shape: a.Shape()}.Encode()
	if err != nil {
		return err
	}
	if _, err = w.Write(header); err == nil {
		_, err = w.Write(raw)
	}
	return errors.WithStack(err)
}
