package data

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/digest"
	"github.com/reprise-ml/reprise/data/internal/idset"
)

// maxTailShare bounds the rows that GroupBy keeps in memory, as a share of their chunk.
const maxTailShare = 32

// GroupBy reads a table once, and makes a sequence of each run of rows that have
// the same value in a column. That column keeps one value a sequence, and the
// others become timed. A value that comes back later is an error.
func GroupBy(ctx context.Context, src Source, column string) (Source, error) {
	return readingStep(ctx, src, func(ctx context.Context, src Source) (Source, error) { return groupBy(ctx, src, column) })
}

func groupBy(ctx context.Context, src Source, column string) (Source, error) {
	x, places, err := indexWith(src, column)
	if err != nil {
		return nil, here.Wrapf(err, "GroupBy")
	}
	g := &grouped{src: src, table: x, key: places[0]}
	g.index = Index{Streams: slices.Clone(x.Streams), Fingerprint: digest.Of("%s by %d", x.Fingerprint, g.key)}
	for i, s := range x.Streams {
		if s.Timed || i == g.key && len(s.Shape) > 0 {
			return nil, here.Errorf("GroupBy: %v is not a column of a table", s)
		}
		g.index.Streams[i].Timed = i != g.key
	}
	if err := eachChunk(ctx, src, x, g.add); err != nil {
		return nil, here.Wrapf(err, "GroupBy %q", column)
	}
	return &derived{index: &g.index, load: g.load}, nil
}

// grouped is a table whose rows are grouped. It has a chunk for each of the
// table's in which a sequence starts.
type grouped struct {
	src   Source
	table *Index
	key   int
	index Index
	parts [][]rowRange // of each chunk

	chunk int // of the table, while it is indexed
	last  string
	seen  idset.Set
}

// rowRange is some rows of a table's chunk. If they are the few that end a
// sequence of the chunk before, they are kept, to spare loading this one twice.
type rowRange struct {
	chunk, from, to int
	kept            Chunk
}

func (g *grouped) add(c Chunk, info ChunkInfo, firstID int64) error {
	tail, lengths := 0, []int32(nil)
	for row := range info.Sequences {
		key := tokenAt(c[g.key].Values, row)
		switch {
		case key == "":
			return errors.Errorf("row %d has no id", firstID+int64(row)+1)
		case key == g.last && lengths == nil:
			tail++
		case key == g.last:
			lengths[len(lengths)-1]++
		case !g.seen.Add(key):
			return errors.Errorf("the id %.40q comes back in row %d, after other ids: sort the rows by id", key, firstID+int64(row)+1)
		default:
			g.last, lengths = key, append(lengths, 1)
		}
	}
	tailBytes := info.Bytes * int64(tail) / int64(max(info.Sequences, 1))
	if last := len(g.parts) - 1; tail > 0 {
		part, before := rowRange{chunk: g.chunk, to: tail}, &g.index.Chunks[last]
		if tail*maxTailShare <= info.Sequences {
			part.kept = c.take(countTo(0, tail))
		}
		if before.samples()+int64(tail) > maxChunkItems {
			return errors.Wrapf(ErrLimit, "a sequence has about %d rows", maxChunkItems)
		}
		g.parts[last] = append(g.parts[last], part)
		before.Lengths[before.Sequences-1] += int32(tail)
		before.Bytes += tailBytes
	}
	if lengths != nil {
		g.parts = append(g.parts, []rowRange{{chunk: g.chunk, from: tail, to: info.Sequences}})
		g.index.Chunks = append(g.index.Chunks, ChunkInfo{Sequences: len(lengths), Lengths: lengths, Bytes: info.Bytes - tailBytes})
	}
	g.chunk++
	return nil
}

func (g *grouped) load(ctx context.Context, chunk int) (Chunk, error) {
	var parts []Chunk
	for _, part := range g.parts[chunk] {
		if part.kept == nil {
			whole, err := load(ctx, g.src, g.table, part.chunk)
			if err != nil {
				return nil, err
			}
			part.kept = whole.take(countTo(part.from, part.to))
		}
		parts = append(parts, part.kept)
	}
	c, starts := joinChunks(parts), g.index.Chunks[chunk].starts()
	for i := range c {
		if i == g.key {
			c[i] = c[i].take(starts[:len(starts)-1])
		} else {
			c[i].Starts = starts
		}
	}
	return c, nil
}
