package data

import (
	"context"
	"runtime"
	"slices"

	"github.com/pkg/errors"
)

// rewrite returns the sequences of src with other streams. change gets its own
// list of columns, but must not write to their arrays.
func rewrite(src Source, x *Index, streams []Stream, change func(Chunk) (Chunk, error)) Source {
	if err := checkStreams(streams); err != nil {
		return broken(err)
	}
	index := &Index{Streams: streams, Chunks: slices.Clone(x.Chunks), Fingerprint: x.Fingerprint}
	for i := range index.Chunks {
		c := &index.Chunks[i]
		c.Bytes = max(c.Bytes-c.denseBytes(x.Streams), 0) + c.denseBytes(streams)
	}
	return &derived{index: index, load: func(ctx context.Context, chunk int) (Chunk, error) {
		c, err := load(ctx, src, x, chunk)
		if err != nil {
			return nil, err
		}
		return change(slices.Clone(c))
	}}
}

// denseBytes returns what the dense streams take in the chunk, apart from text.
func (c ChunkInfo) denseBytes(streams []Stream) (n int64) {
	samples := c.samples()
	for _, s := range streams {
		if !s.Sparse && s.Timed {
			n += samples * s.sampleBytes()
		} else if !s.Sparse {
			n += int64(c.Sequences) * s.sampleBytes()
		}
	}
	return n
}

// eachChunk visits the chunks in order, and loads several at a time.
func eachChunk(ctx context.Context, src Source, x *Index, visit func(c Chunk, info ChunkInfo, firstID int64) error) error {
	chunks := make([]Chunk, min(runtime.GOMAXPROCS(0), maxLoaders))
	var firstID int64
	for first := 0; first < len(x.Chunks); first += len(chunks) {
		n := min(len(chunks), len(x.Chunks)-first)
		err := inParallel(ctx, n, func(i int) (err error) {
			chunks[i], err = load(ctx, src, x, first+i)
			return err
		})
		if err != nil {
			return err
		}
		for i, info := range x.Chunks[first : first+n] {
			if err := visit(chunks[i], info, firstID); err != nil {
				return err
			}
			firstID += int64(info.Sequences)
		}
	}
	return nil
}

// derived is a source made from functions, or one that holds a fault.
type derived struct {
	withPast

	index *Index
	err   error
	load  func(ctx context.Context, chunk int) (Chunk, error)
	// rows, if not nil, reads any range of sequences.
	rows func(from, to int) (Chunk, error)
}

func broken(err error) Source { return &derived{err: err} }

func (d *derived) Index() (*Index, error) { return d.index, d.err }

func (d *derived) Load(ctx context.Context, chunk int) (Chunk, error) {
	if d.err != nil {
		return nil, d.err
	}
	if chunk < 0 || chunk >= len(d.index.Chunks) {
		return nil, errors.Errorf("there is no chunk %d among %d", chunk, len(d.index.Chunks))
	}
	if err := ctx.Err(); err != nil {
		return nil, errors.WithStack(err)
	}
	return d.load(ctx, chunk)
}
