package data_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"weak"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

// Saved positions depend on these values. A change here breaks every checkpoint.
func TestOrderIsPinned(t *testing.T) {
	src := evenSource(6, 3)
	for _, c := range []struct {
		window data.Window
		want   string
	}{
		{data.Window{}, "[4 17 11 0 8 7 9 12 1 16 13 5 6 3 14 15 2 10]"},
		{data.Window{Chunks: 2}, "[8 7 6 12 13 14 0 1 11 9 2 17 16 10 4 15 5 3]"},
		{data.Window{Samples: 10}, "[8 7 6 12 13 0 14 1 11 9 17 2 4 16 10 5 3 15]"},
		{data.Window{Bytes: 100}, "[8 7 6 12 13 14 0 1 11 2 9 17 10 16 4 15 5 3]"},
	} {
		if got := fmt.Sprint(sweepIDs(t, src, data.Config{Seed: 42, Window: c.window}, 1)); got != c.want {
			t.Errorf("window %+v: got %s, want %s", c.window, got, c.want)
		}
	}
	r := must(data.NewReader(src, data.Config{Seed: 42, BatchSize: 4, Window: data.Window{Chunks: 2}}))
	_, held := data.Split(data.FromArrays(array.Map{"x": array.Vector[int64](0, 1, 2, 3, 4, 5, 6, 7, 8, 9)}), 0.3, 42)
	got := fmt.Sprintf("%s %s", must(json.Marshal(collect(t, r, data.StartOf(1))[1].Position())), dump(t, held))
	same(t, "position and split", got, `{"version":1,"sweep":1,"drawn":8,"data":"fe34f1a0d4a2f2d6","order":"085a4090136dd3ba","layout":"d0c731e2f14ff211"} x:int64=2 6 7`)
}

func splitMix(key, i uint64) uint64 {
	z := key + (i+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// The documented formula, in exact arithmetic and with one plain sort.
func TestOrderFollowsItsFormula(t *testing.T) {
	const chunks, perChunk, seed, sweep = 9, 70, 5, 3
	key := func(use uint64) uint64 { return splitMix(splitMix(splitMix(0, use), seed), sweep) }
	for _, window := range []int64{1, 4, chunks} {
		keys := map[int64]*big.Int{}
		for id := range int64(chunks * perChunk) {
			place := int64(0)
			for other := range uint64(chunks) {
				if window < chunks && splitMix(key(0), other) < splitMix(key(0), uint64(id/perChunk)) {
					place++
				}
			}
			k := new(big.Int).SetUint64(splitMix(key(1), uint64(id)))
			keys[id] = k.Add(k.Mul(k, big.NewInt(window)), new(big.Int).Lsh(big.NewInt(place), 64))
		}
		want := slices.SortedFunc(maps.Keys(keys), func(a, b int64) int { return keys[a].Cmp(keys[b]) })
		same(t, "order", sweepIDs(t, evenSource(chunks, perChunk), data.Config{Seed: seed, Window: data.Window{Chunks: int(window)}}, sweep), want)
	}
}

func TestShuffleIsUnbiased(t *testing.T) {
	const trials, permutations = 2400, 24
	// The first shuffles sequences, the second chunks alone.
	for _, c := range []struct {
		src    data.Source
		window data.Window
	}{{evenSource(2, 2), data.Window{}}, {evenSource(4, 1), data.Window{Chunks: 1}}} {
		counts := map[string]float64{}
		for i := range trials {
			counts[fmt.Sprint(sweepIDs(t, c.src, data.Config{Seed: uint64(i / 40), Window: c.window}, i%40))]++
		}
		var chiSquared float64
		for _, n := range counts {
			const expected = trials / permutations
			chiSquared += (n - expected) * (n - expected) / expected
		}
		if len(counts) != permutations || chiSquared > 49.7 { // the 99.9th percentile for 23 degrees of freedom
			t.Errorf("window %+v: %d permutations, χ² = %.1f", c.window, len(counts), chiSquared)
		}
	}
	src := evenSource(5, 10)
	if slices.Equal(sweepIDs(t, src, data.Config{Seed: 1}, 0), sweepIDs(t, src, data.Config{Seed: 0}, 1)) {
		t.Error("seed 1, sweep 0 has the order of seed 0, sweep 1")
	}
}

func TestResumeLoadsAboutOneWindow(t *testing.T) {
	const window = 4
	src := evenSource(500, 5)
	r := must(data.NewReader(src, data.Config{BatchSize: 2, Prefetch: 1, Window: data.Window{Chunks: window}}))
	for _, offset := range []int64{7400, 2498, 1200, 3} {
		clear(src.loads)
		position, _, _ := r.PositionAt(offset)
		for b, err := range r.Resume(t.Context(), position) {
			if err != nil || len(b.Window()) > window+1 || !slices.Contains(b.Window(), int(b.IDs[1]/5)) {
				t.Fatalf("offset %d: error %v, or the window %v does not fit the ids %v", offset, err, b.Window(), b.IDs)
			}
			break
		}
		if most := 2*window + 2*min(runtime.GOMAXPROCS(0), 8); len(src.loads) > most {
			t.Errorf("offset %d: loaded %d chunks, want at most %d", offset, len(src.loads), most)
		}
	}
}

// watched keeps weak pointers to the chunks that it has loaded.
type watched struct {
	*counting
	mu     sync.Mutex
	chunks []weak.Pointer[array.Array]
}

func (w *watched) Load(ctx context.Context, chunk int) (data.Chunk, error) {
	c, err := w.counting.Load(ctx, chunk)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.chunks = append(w.chunks, weak.Make(c[0].Values))
	return c, err
}

func TestWaitingSequencesDoNotPinTheirChunks(t *testing.T) {
	// Each chunk leaves one sequence in a bucket that fills only at the end.
	lengths := slices.Repeat([][]int32{append(slices.Repeat([]int32{1}, 100), 9)}, 100)
	src := &watched{counting: newCounting(lengths)}
	r := must(data.NewReader(src, data.Config{BatchSize: 101, Buckets: []int{1, 9}, Prefetch: 1, Window: data.Window{Chunks: 2}}))
	for b, err := range r.Sweep(t.Context(), 0) {
		if err != nil {
			t.Fatal(err)
		}
		if b.Progress() > 0.7 {
			runtime.GC()
			src.mu.Lock()
			live := slices.DeleteFunc(slices.Clone(src.chunks), func(p weak.Pointer[array.Array]) bool { return p.Value() == nil })
			src.mu.Unlock()
			if most := 6 + 2*min(runtime.GOMAXPROCS(0), 8); len(live) > most {
				t.Errorf("%d chunks are in memory, want at most %d", len(live), most)
			}
			break
		}
	}
}

func TestForeignPositionsAreRefused(t *testing.T) {
	src, cfg := newCounting([][]int32{{5, 6}, {7, 8}, {9}}), data.Config{Layout: data.Truncated, BatchSize: 2, Steps: 2, Window: data.Window{Chunks: 1}}
	position := collect(t, must(data.NewReader(src, cfg)), data.Position{})[0].Position()
	with := func(change func(*data.Config)) data.Config { c := cfg; change(&c); return c }
	changed := newCounting([][]int32{{5, 6}, {7, 8}, {9}})
	changed.index.Fingerprint = "edited"
	for _, c := range []struct {
		src  data.Source
		cfg  data.Config
		want string
	}{
		{changed, cfg, "other data"},
		{newCounting([][]int32{{5}, {6, 7, 8}, {9}}), cfg, "other chunks"},
		{src, with(func(c *data.Config) { c.Seed = 1 }), "Seed"},
		{src, with(func(c *data.Config) { c.Window.Chunks = 2 }), "Window"},
		{src, with(func(c *data.Config) { c.BatchSize = 3 }), "BatchSize"},
	} {
		r := must(data.NewReader(c.src, c.cfg))
		for _, err := range []error{r.Check(position), sweepError(t, r, position)} {
			wantError(t, err, c.want)
			same(t, "is ErrPosition", errors.Is(err, data.ErrPosition), true)
		}
	}
	same(t, "is ErrPosition", errors.Is(json.Unmarshal([]byte(`{"version":2}`), &position), data.ErrPosition), true)
}

func sweepError(t testing.TB, r *data.Reader, from data.Position) (last error) {
	for _, err := range r.Resume(t.Context(), from) {
		last = cmp.Or(last, err)
	}
	return last
}

func FuzzPosition(f *testing.F) {
	rng := rand.New(rand.NewPCG(1, 1))
	lengths := make([]int32, 20)
	for i := range lengths {
		lengths[i] = rng.Int32N(7)
	}
	var readers []*data.Reader
	for _, cfg := range []data.Config{{Buckets: []int{2, 4}}, {Layout: data.Packed, Steps: 7}, {Layout: data.Truncated, Steps: 2}} {
		cfg.BatchSize, cfg.Window.Chunks = 2, 2
		readers = append(readers, must(data.NewReader(newCounting(slices.Collect(slices.Chunk(lengths, 4))), cfg)))
		f.Add(must(json.Marshal(collect(f, readers[len(readers)-1], data.Position{})[1].Position())))
	}
	f.Add([]byte(`{"version":1,"sweep":-1}`))
	f.Add([]byte(`{"version":1,"drawn":99}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var position data.Position
		if json.Unmarshal(text, &position) != nil {
			return
		}
		for _, r := range readers {
			if checked, resumed := r.Check(position), sweepError(t, r, position); (checked == nil) != (resumed == nil) {
				t.Fatalf("Check gives %v, but Resume %v", checked, resumed)
			}
		}
	})
}
