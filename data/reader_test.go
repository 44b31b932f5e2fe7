package data_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

// counting is a user's own source. Step t of sequence id holds 1000*id + t + 1.
type counting struct {
	index data.Index
	first []int

	mu    sync.Mutex
	loads map[int]int
}

// newCounting returns a source whose chunks have sequences of those lengths.
func newCounting(lengths [][]int32) *counting {
	s := &counting{loads: map[int]int{}}
	s.index.Streams = []data.Stream{{Name: "x", DType: array.Int64, Timed: true}}
	id := 0
	for _, chunk := range lengths {
		info := data.ChunkInfo{Sequences: len(chunk), Lengths: chunk}
		for _, n := range chunk {
			info.Bytes += 8 * int64(n)
		}
		s.index.Chunks, s.first = append(s.index.Chunks, info), append(s.first, id)
		id += len(chunk)
	}
	return s
}

func evenSource(chunks, perChunk int) *counting {
	return newCounting(slices.Repeat([][]int32{slices.Repeat([]int32{1}, perChunk)}, chunks))
}

func (s *counting) Index() (*data.Index, error) { return &s.index, nil }

func (s *counting) Load(_ context.Context, chunk int) (data.Chunk, error) {
	s.mu.Lock()
	s.loads[chunk]++
	s.mu.Unlock()
	var values []int64
	starts := []int32{0}
	for i, n := range s.index.Chunks[chunk].Lengths {
		for t := range int(n) {
			values = append(values, int64(1000*(s.first[chunk]+i)+t+1))
		}
		starts = append(starts, int32(len(values)))
	}
	return data.Chunk{{Values: array.Vector(values...), Starts: starts}}, nil
}

func (s *counting) lengths() (all []int32) {
	for _, c := range s.index.Chunks {
		all = append(all, c.Lengths...)
	}
	return all
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func collect(t testing.TB, r *data.Reader, from data.Position) (batches []*data.Batch) {
	t.Helper()
	for b, err := range r.Resume(t.Context(), from) {
		if err != nil {
			t.Fatal(err)
		}
		batches = append(batches, b)
	}
	return batches
}

func sweepIDs(t testing.TB, src data.Source, cfg data.Config, sweep int) []int64 {
	t.Helper()
	return idsOf(collect(t, must(data.NewReader(src, cfg)), data.StartOf(sweep)))
}

func idsOf(batches []*data.Batch) (ids []int64) {
	for _, b := range batches {
		ids = append(ids, b.IDs...)
	}
	return ids
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s (-want +got):\n%s", what, cmp.Diff(want, got))
	}
}

// forRandomCases checks a property on random sources, windows and layouts.
func forRandomCases(t *testing.T, check func(t *testing.T, rng *rand.Rand, src *counting, cfg data.Config)) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 1))
		lengths := [][]int32{{3}}
		for range rng.IntN(12) {
			chunk := make([]int32, rng.IntN(9))
			for i := range chunk {
				chunk[i] = rng.Int32N(10)
			}
			lengths = append(lengths, chunk)
		}
		cfg := data.Config{Seed: rng.Uint64(), InOrder: rng.IntN(8) == 0, BatchSize: 1 + rng.IntN(5), Prefetch: rng.IntN(4)}
		cfg.Window = []data.Window{{}, {Chunks: 1 + rng.IntN(5)}, {Samples: 1 + rng.Int64N(80)}, {Bytes: 1 + rng.Int64N(900)}}[rng.IntN(4)]
		switch rng.IntN(6) {
		case 0:
			cfg.BatchSize, cfg.Budget = 0, 1+rng.IntN(25)
		case 1:
			cfg.Buckets, cfg.Budget = []int{2, 4, 7}, rng.IntN(2)*15
		case 2:
			cfg.Layout, cfg.Steps = data.Packed, 9+rng.IntN(8)
		case 3:
			cfg.Layout, cfg.Steps = data.Truncated, 1+rng.IntN(8)
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { check(t, rng, newCounting(lengths), cfg) })
	}
}

func TestEverySampleComesOnceASweep(t *testing.T) {
	forRandomCases(t, func(t *testing.T, rng *rand.Rand, src *counting, cfg data.Config) {
		r, sweep := must(data.NewReader(src, cfg)), rng.IntN(3)
		batches := collect(t, r, data.StartOf(sweep))
		var got, want, wantIDs []int64
		for _, b := range batches {
			mask := array.Data[bool](b.Arrays["x.mask"])
			for i, v := range array.Data[int64](b.Arrays["x"]) {
				if mask[i] != (v != 0) {
					t.Fatalf("value %d has mask %t", v, mask[i])
				}
				if mask[i] {
					got = append(got, v)
				}
			}
			if cfg.Budget > 0 && b.Samples > cfg.Budget && b.Rows > 1 {
				t.Fatalf("%d rows hold %d samples, over the budget of %d", b.Rows, b.Samples, cfg.Budget)
			}
		}
		for id, n := range src.lengths() {
			wantIDs = append(wantIDs, int64(id))
			for step := range int(n) {
				want = append(want, int64(1000*id+step+1))
			}
		}
		same(t, "samples", slices.Sorted(slices.Values(got)), want)
		ids := slices.Sorted(slices.Values(idsOf(batches)))
		if cfg.Layout == data.Truncated {
			ids = slices.Compact(ids)
		}
		same(t, "ids", ids, wantIDs)
		same(t, "Count", r.Count(sweep), int64(len(batches)))
		same(t, "Progress", batches[len(batches)-1].Progress(), 1)
		for chunk, n := range src.loads {
			if n > 1 {
				t.Fatalf("chunk %d was loaded %d times", chunk, n)
			}
		}
	})
}

func TestOrderIgnoresBatchingAndPrefetch(t *testing.T) {
	forRandomCases(t, func(t *testing.T, rng *rand.Rand, src *counting, cfg data.Config) {
		one := data.Config{Seed: cfg.Seed, InOrder: cfg.InOrder, Window: cfg.Window, BatchSize: 1}
		other := one
		other.BatchSize, other.Budget, other.Prefetch = rng.IntN(9), rng.IntN(30), 1+rng.IntN(9)
		same(t, "order", sweepIDs(t, src, other, 1), sweepIDs(t, src, one, 1))
	})
}

func TestResumeFromAnyBatchUnderAnyWorkers(t *testing.T) {
	forRandomCases(t, func(t *testing.T, rng *rand.Rand, src *counting, cfg data.Config) {
		cfg.DropLast = rng.IntN(4) == 0
		whole := collect(t, must(data.NewReader(src, cfg)), data.StartOf(2))
		if len(whole) == 0 {
			return
		}
		stop := rng.IntN(len(whole))
		var position data.Position
		if err := json.Unmarshal(must(json.Marshal(whole[stop].Position())), &position); err != nil {
			t.Fatal(err)
		}
		workers, rest := 1+rng.IntN(7), whole[stop+1:]
		joined := make([]map[string][]float64, len(rest))
		for rank := range workers {
			clear(src.loads)
			share := collect(t, must(must(data.NewReader(src, cfg)).Shard(rank, workers)), position)
			same(t, "batches", len(share), len(rest))
			for i, b := range share {
				same(t, "position", must(json.Marshal(b.Position())), must(json.Marshal(rest[i].Position())))
				joined[i] = appendValues(joined[i], b)
			}
			for chunk, n := range src.loads {
				same(t, fmt.Sprint("loads of chunk ", chunk), n, 1)
			}
		}
		for i, b := range rest {
			same(t, "global batch", joined[i], appendValues(nil, b))
		}
	})
}

func appendValues(to map[string][]float64, b *data.Batch) map[string][]float64 {
	if to == nil {
		to = map[string][]float64{}
	}
	for name, a := range b.Arrays {
		to[name] = append(to[name], a.Float64s()...)
	}
	return to
}

func TestSeekLandsAtTheNextBoundary(t *testing.T) {
	forRandomCases(t, func(t *testing.T, rng *rand.Rand, src *counting, cfg data.Config) {
		cfg = data.Config{Seed: cfg.Seed, InOrder: cfg.InOrder, Window: cfg.Window}
		r, lengths := must(data.NewReader(src, cfg)), src.lengths()
		for range 4 {
			offset := rng.Int64N(3 * r.Samples())
			sweep := offset / r.Samples()
			want, wantOffset := sweepIDs(t, src, cfg, int(sweep)), sweep*r.Samples()
			for ; wantOffset < offset; want = want[1:] {
				wantOffset += int64(lengths[want[0]])
			}
			position, reached, err := r.PositionAt(offset)
			if err != nil {
				t.Fatal(err)
			}
			same(t, "offset", reached, wantOffset)
			same(t, "ids", fmt.Sprint(idsOf(collect(t, r, position))), fmt.Sprint(want))
		}
	})
}

func TestCycleNeverSpins(t *testing.T) {
	src := evenSource(1, 2)
	r := must(data.NewReader(src, data.Config{}))
	for b, err := range r.Cycle(t.Context(), collect(t, r, data.Position{})[0].Position()) {
		same(t, "the sweep after the end of the first", must(b, err).Position().Sweep(), 1)
		break
	}
	var last error
	for _, err := range must(data.NewReader(src, data.Config{DropLast: true})).Cycle(t.Context(), data.Position{}) {
		last = err
	}
	wantError(t, last, "no batches")
}
