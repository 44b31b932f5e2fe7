package data

import (
	"context"
	"crypto/sha256"
	"slices"
	"sort"
	"strconv"

	"github.com/pkg/errors"
)

// maxTailShare bounds the rows that GroupBy keeps in memory, as a share of their chunk.
const maxTailShare = 32

// GroupBy reads a table once, and makes a sequence of each run of rows that have
// the same value in a column. That column keeps one value a sequence, and the
// others become timed. A value that comes back later is an error.
func GroupBy(ctx context.Context, src Source, column string) (Source, error) {
	x, places, err := indexWith(src, column)
	if err != nil {
		return nil, here.Wrapf(err, "GroupBy")
	}
	g := &grouped{src: src, table: x, key: places[0]}
	g.index = Index{Streams: slices.Clone(x.Streams), Fingerprint: digest("%s by %d", x.Fingerprint, g.key)}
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
	seen  idSet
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
		case !g.seen.add(key):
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

// idSet remembers the ids of sequences. Rising numbers, the usual case, take
// one range for each gap; other ids take a hash each.
type idSet struct {
	ranges [][2]uint64 // first and last
	others map[[16]byte]struct{}
}

// add adds an id, and reports whether it is new.
func (s *idSet) add(id string) bool {
	if n, err := strconv.ParseUint(id, 10, 64); err == nil && (id[0] != '0' || id == "0") {
		return s.addNumber(n)
	}
	return s.addOther(id)
}

func (s *idSet) addNumber(n uint64) bool {
	last := len(s.ranges) - 1
	switch {
	case last < 0 || n > s.ranges[last][1] && n-1 != s.ranges[last][1]:
		s.ranges = append(s.ranges, [2]uint64{n, n})
	case n > s.ranges[last][1]:
		s.ranges[last][1] = n
	default:
		i := sort.Search(last, func(i int) bool { return s.ranges[i][1] >= n })
		return n < s.ranges[i][0] && s.addOther(strconv.FormatUint(n, 10))
	}
	return true
}

func (s *idSet) addOther(id string) bool {
	if s.others == nil {
		s.others = map[[16]byte]struct{}{}
	}
	sum, before := sha256.Sum256([]byte(id)), len(s.others)
	s.others[[16]byte(sum[:])] = struct{}{}
	return len(s.others) > before
}
