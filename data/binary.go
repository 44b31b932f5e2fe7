package data

import (
	"cmp"
	"context"
	"io"

	"github.com/reprise-ml/reprise/data/internal/arrayfile"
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
	return openRows(ctx, path, stream, &options, arrayfile.ReadIDXHeader)
}

func openRows(ctx context.Context, path, stream string, options *FileOptions, readHeader func(io.Reader) (npy.Header, error)) (*File, error) {
	content, err := options.open(ctx, path, false)
	if err != nil {
		return nil, here.Wrap(err)
	}
	src, err := rowSource(content, stream, options, readHeader)
	if err != nil {
		_ = content.Close()
		return nil, here.Wrapf(err, "%s", path)
	}
	return &File{src: src, notes: content.Notes, closers: []func() error{content.Close}}, nil
}

func rowSource(content *datafile.File, name string, options *FileOptions, readHeader func(io.Reader) (npy.Header, error)) (Source, error) {
	f, err := arrayfile.Open(content, readHeader)
	if err != nil {
		return nil, err
	}
	stream, limits := Stream{Name: name, DType: f.DType(), Shape: f.Shape()[1:]}, options.Limits.orDefaults()
	if err := cmp.Or(stream.check(), limits.CheckDimension(int64(stream.Shape.Size())), limits.CheckDecoded(f.RowBytes())); err != nil {
		return nil, err
	}
	fingerprint, err := content.Fingerprint()
	if err != nil {
		return nil, err
	}
	index := &Index{Streams: []Stream{stream}, Fingerprint: fingerprint}
	return fromRows(index, f.Shape()[0], f.RowBytes(), options.ChunkBytes, func(from, to int) (Chunk, error) {
		values, err := f.Rows(from, to)
		if err != nil {
			return nil, err
		}
		return Chunk{{Values: values}}, nil
	}), nil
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
