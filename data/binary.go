package data

import (
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/files/datafile"
	"github.com/reprise-ml/reprise/internal/files/npy"
)

// OpenNPY opens a NumPy .npy file as one stream of that name, whose sequences
// are the rows along the first axis. Types that arrays lack are widened.
func OpenNPY(ctx context.Context, path, stream string, options FileOptions) (*File, error) {
	return openRows(ctx, path, stream, &options, npy.ReadHeader)
}

// OpenIDX opens an IDX file, the format of MNIST, as one stream of that name,
// whose sequences are the rows along the first axis. [Zip] joins the images to
// their labels.
func OpenIDX(ctx context.Context, path, stream string, options FileOptions) (*File, error) {
	return openRows(ctx, path, stream, &options, readIDXHeader)
}

var idxElements = map[byte]npy.Element{
	0x08: {Kind: 'u', Size: 1},
	0x09: {Kind: 'i', Size: 1},
	0x0b: {Kind: 'i', Size: 2, Big: true},
	0x0c: {Kind: 'i', Size: 4, Big: true},
	0x0d: {Kind: 'f', Size: 4, Big: true},
	0x0e: {Kind: 'f', Size: 8, Big: true},
}

func isIDX(head []byte) bool {
	return len(head) >= 4 && head[0] == 0 && head[1] == 0 && idxElements[head[2]].Size > 0
}

func readIDXHeader(r io.Reader) (npy.Header, error) {
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil {
		return npy.Header{}, errors.Wrap(err, "the header is truncated")
	}
	if !isIDX(magic[:]) {
		return npy.Header{}, errors.Errorf("this is not an IDX file: it starts with % x", magic)
	}
	axes := make([]uint32, magic[3])
	if err := binary.Read(r, binary.BigEndian, axes); err != nil {
		return npy.Header{}, errors.Wrap(err, "the header is truncated")
	}
	h := npy.Header{Element: idxElements[magic[2]], Size: int64(len(magic) + 4*len(axes))}
	for _, n := range axes {
		h.Shape = append(h.Shape, int(n))
	}
	return h, errors.Wrap(h.Shape.Check(), "the header is corrupt")
}

// rowFile is a file that holds one array after a header.
type rowFile struct {
	*datafile.File
	header npy.Header
}

func openRows(ctx context.Context, path, stream string, options *FileOptions, readHeader func(io.Reader) (npy.Header, error)) (*File, error) {
	file, err := options.open(ctx, path, false)
	if err != nil {
		return nil, here.Wrap(err)
	}
	f := rowFile{File: file}
	var src Source
	if f.header, err = readHeader(file.Reader(0)); err == nil {
		src, err = f.source(stream, options)
	}
	if err != nil {
		_ = file.Close()
		return nil, here.Wrapf(err, "%s", path)
	}
	return &File{src: src, notes: file.Notes, closers: []func() error{file.Close}}, nil
}

func (f rowFile) source(name string, options *FileOptions) (Source, error) {
	h := f.header
	if err := h.CheckSize(f.Size); err != nil {
		return nil, err
	}
	if len(h.Shape) == 0 || h.Shape.Size() == 0 {
		return nil, errors.Errorf("an array of shape %v has no rows of data", h.Shape)
	}
	stream := Stream{Name: name, DType: h.Element.DType(), Shape: h.Shape[1:]}
	rowBytes := max(stream.sampleBytes(), h.DataSize()/int64(h.Shape[0]))
	limits := options.Limits.orDefaults()
	for _, err := range []error{stream.check(), limits.CheckDimension(int64(stream.Shape.Size())), limits.CheckDecoded(rowBytes)} {
		if err != nil {
			return nil, err
		}
	}
	fingerprint, err := f.Fingerprint()
	if err != nil {
		return nil, err
	}
	return fromRows(&Index{Streams: []Stream{stream}, Fingerprint: fingerprint}, h.Shape[0], rowBytes, options.ChunkBytes, f.rows), nil
}

func (f rowFile) rows(from, to int) (Chunk, error) {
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
		if _, err := f.ReadAt(raw[i*size:][:size], offset); err != nil {
			return nil, err
		}
	}
	if h.Fortran {
		raw = h.Element.ToC(raw, shape)
	}
	values, err := h.Element.Decode(raw, shape)
	return Chunk{{Values: values}}, errors.Wrap(err, f.Path)
}

// fromRows returns a source of n rows of equal size, any range of which can be read.
func fromRows(index *Index, n int, rowBytes int64, chunkBytes int, rows func(from, to int) (Chunk, error)) Source {
	perChunk := int(max(1, int64(chunkBytes)/max(1, rowBytes)))
	for left := n; left > 0; left -= perChunk {
		size := min(left, perChunk)
		index.Chunks = append(index.Chunks, ChunkInfo{Sequences: size, Bytes: int64(size) * rowBytes})
	}
	return &derived{index: index, rows: rows, load: func(_ context.Context, chunk int) (Chunk, error) {
		return rows(chunk*perChunk, chunk*perChunk+index.Chunks[chunk].Sequences)
	}}
}
