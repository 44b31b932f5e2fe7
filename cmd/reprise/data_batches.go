package main

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
)

// batchFlags holds the flags of -batches.
type batchFlags struct {
	count, chunk  int
	rank, workers int
	seek          int64
	config        data.Config
}

func (f *batchFlags) register(flags *flag.FlagSet) {
	flags.IntVar(&f.count, "batches", 0, "print the sequence numbers of `K` batches, one JSON array a line")
	flags.Uint64Var(&f.config.Seed, "seed", 0, "the seed of the order")
	flags.BoolVar(&f.config.InOrder, "in-order", false, "do not shuffle")
	flags.IntVar(&f.config.BatchSize, "batch-size", 0, "the most `sequences` in a batch (32 unless -budget is set)")
	flags.IntVar(&f.config.Budget, "budget", 0, "the most `samples` in a batch")
	flags.IntVar(&f.chunk, "chunk", 0, "the `sequences` in a chunk (default: the file's own chunks)")
	flags.IntVar(&f.config.Window.Chunks, "window", 0, "the `chunks` in the shuffling window (default: 256 MiB)")
	flags.IntVar(&f.workers, "workers", 1, "how many workers share each batch")
	flags.IntVar(&f.rank, "rank", 0, "the worker whose share is printed, from 0")
	flags.Int64Var(&f.seek, "seek", 0, "start after so many `samples`")
}

func (f *batchFlags) check() error {
	if min(f.count, f.chunk, f.config.BatchSize, f.config.Budget, f.config.Window.Chunks) < 0 || f.seek < 0 {
		return usageErrorf("-batches, -batch-size, -budget, -chunk, -window and -seek cannot be negative")
	}
	if f.rank < 0 || f.rank >= f.workers {
		return usageErrorf("there is no -rank %d among %d -workers", f.rank, f.workers)
	}
	return nil
}

func (f *batchFlags) print(ctx context.Context, stdout io.Writer, src data.Source) error {
	index, err := src.Index()
	if err != nil {
		return err
	}
	reader, err := data.NewReader(bareSource{rechunk(index, f.chunk)}, f.config)
	if err == nil {
		reader, err = reader.Shard(f.rank, f.workers)
	}
	if err != nil {
		return err
	}
	position, _, err := reader.PositionAt(f.seek)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(stdout)
	left := f.count
	for batch, err := range reader.Cycle(ctx, position) {
		if err == nil {
			err = json.NewEncoder(out).Encode(append([]int64{}, batch.IDs...))
		}
		if err != nil {
			return err
		}
		if left--; left == 0 {
			break
		}
	}
	return errors.WithStack(out.Flush())
}

// bareSource has sequences but no streams, so that their order costs no reading.
type bareSource struct{ chunks []data.ChunkInfo }

func (s bareSource) Index() (*data.Index, error)                 { return &data.Index{Chunks: s.chunks}, nil }
func (bareSource) Load(context.Context, int) (data.Chunk, error) { return nil, nil }

// rechunk describes the sequences in chunks of size, or in their own if it is 0.
func rechunk(index *data.Index, size int) []data.ChunkInfo {
	if size == 0 {
		return index.Chunks
	}
	var (
		lengths []int32
		bytes   int64
		chunks  []data.ChunkInfo
	)
	for _, c := range index.Chunks {
		if bytes += c.Bytes; c.Lengths == nil {
			c.Lengths = slices.Repeat([]int32{1}, c.Sequences)
		}
		lengths = append(lengths, c.Lengths...)
	}
	for part := range slices.Chunk(lengths, size) {
		chunks = append(chunks, data.ChunkInfo{Sequences: len(part), Lengths: part, Bytes: bytes / int64(len(lengths)) * int64(len(part))})
	}
	return chunks
}
