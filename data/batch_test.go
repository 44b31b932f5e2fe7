package data_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

// show formats the named arrays of each batch, one batch a line.
func show(t testing.TB, src data.Source, cfg data.Config, names ...string) (lines []string) {
	t.Helper()
	cfg.InOrder = true
	for _, b := range collect(t, must(data.NewReader(src, cfg)), data.Position{}) {
		var parts []string
		for _, name := range names {
			parts = append(parts, fmt.Sprint(b.Arrays[name].Shape(), b.Arrays[name].Float64s()))
		}
		lines = append(lines, strings.Join(parts, " | "))
	}
	return lines
}

// tagged returns sequences of those lengths. Sequence i has the steps 10i+1,
// 10i+2 and so on, and the label -i-1.
func tagged(lengths ...int) data.Source {
	var sequences []array.Map
	for i, n := range lengths {
		steps := make([]int32, n)
		for step := range steps {
			steps[step] = int32(10*i + step + 1)
		}
		sequences = append(sequences, array.Map{"x": array.Vector(steps...), "y": array.Scalar(int32(-i - 1))})
	}
	return data.FromSequences(sequences, "x")
}

func TestPadded(t *testing.T) {
	same(t, "plain", show(t, tagged(1, 3, 2), data.Config{BatchSize: 2}, "x", "x.lengths", "x.mask", "y"), []string{
		"[2 3] [1 0 0 11 12 13] | [2] [1 3] | [2 3] [1 0 0 1 1 1] | [2] [-1 -2]",
		"[1 2] [21 22] | [1] [2] | [1 2] [1 1] | [1] [-3]",
	})
	same(t, "budget", show(t, tagged(2, 2, 1, 9, 3, 1, 1), data.Config{Budget: 4, DropLast: true}, "y"),
		[]string{"[2] [-1 -2]", "[1] [-3]", "[1] [-4]", "[2] [-5 -6]"})
	same(t, "buckets", show(t, tagged(1, 3, 1, 5), data.Config{BatchSize: 2, Buckets: []int{2, 4}}, "x"),
		[]string{"[2 2] [1 0 21 0]", "[1 4] [11 12 13 0]", "[1 8] [31 32 33 34 35 0 0 0]"})
}

func TestPacked(t *testing.T) {
	same(t, "first fit", show(t, tagged(3, 2, 4, 1, 1), data.Config{Layout: data.Packed, BatchSize: 2, Steps: 4}, "x", "x.segments", "x.positions", "y"), []string{
		"[2 4] [1 2 3 31 11 12 41 0] | [2 4] [1 1 1 2 1 1 2 0] | [2 4] [0 1 2 0 0 1 0 0] | [2 4] [-1 -1 -1 -4 -2 -2 -5 0]",
		"[1 4] [21 22 23 24] | [1 4] [1 1 1 1] | [1 4] [0 1 2 3] | [1 4] [-3 -3 -3 -3]",
	})
	_, err := data.NewReader(tagged(2, 5), data.Config{Layout: data.Packed, Steps: 4})
	wantError(t, err, "sequence 1 has 5 samples", "room for 4")
}

func TestTruncated(t *testing.T) {
	same(t, "lanes", show(t, tagged(5, 1, 3, 1), data.Config{Layout: data.Truncated, BatchSize: 2, Steps: 3}, "x", "x.starts", "x.positions", "x.lengths"), []string{
		"[2 3] [1 2 3 11 21 22] | [2 3] [1 0 0 1 1 0] | [2 3] [0 1 2 0 0 1] | [2] [3 3]",
		"[2 3] [4 5 31 23 0 0] | [2 3] [0 0 1 0 0 0] | [2 3] [3 4 0 2 0 0] | [2] [3 1]",
	})
}

func TestSparseCapacities(t *testing.T) {
	file := must(data.OpenCTF(t.Context(), writeFile(t, "a.ctf", "|s 7:1.5 2:3\n|s\n|s 1:1 2:2 3:3 4:4 5:5\n"), data.CTFOptions{}))
	same(t, "batches", show(t, file, data.Config{BatchSize: 2}, "s.ids", "s.values", "s.counts"), []string{
		"[2 4] [7 2 0 0 0 0 0 0] | [2 4] [1.5 3 0 0 0 0 0 0] | [2] [2 0]",
		"[1 16] [1 2 3 4 5 0 0 0 0 0 0 0 0 0 0 0] | [1 16] [1 2 3 4 5 0 0 0 0 0 0 0 0 0 0 0] | [1] [5]",
	})
}

// wideTable has enough columns to be held row by row. Row i of column c is 1000c + i.
func wideTable(rows int) data.Source {
	columns := array.Map{"text": array.Vector(slices.Repeat([]string{"t"}, rows)...)}
	for c := range 6 {
		a := array.Zeros([]array.DType{array.Float64, array.Int64, array.Float32}[c%3], rows)
		for i := range rows {
			a.SetFloat(i, float64(1000*c+i))
		}
		columns[fmt.Sprint(c)] = a
	}
	return data.FromArrays(columns)
}

func TestWideTableKeepsItsRowsTogether(t *testing.T) {
	for rank := range 3 {
		r := must(must(data.NewReader(wideTable(601), data.Config{BatchSize: 100})).Shard(rank, 3))
		for _, b := range collect(t, r, data.Position{}) {
			for c := range 6 {
				want := []float64{}
				for _, id := range b.IDs {
					want = append(want, float64(1000*c)+float64(id))
				}
				same(t, "column", b.Arrays[fmt.Sprint(c)].Float64s(), want)
			}
		}
	}
}

func TestReleasedBatchesMakeNoGarbage(t *testing.T) {
	r := must(data.NewReader(wideTable(4000), data.Config{BatchSize: 4}))
	var before, after runtime.MemStats
	n := 0
	for b := range r.Sweep(t.Context(), 0) {
		if n++; n == 100 {
			runtime.ReadMemStats(&before)
		} else if n == 900 {
			runtime.ReadMemStats(&after)
		}
		b.Release()
	}
	if mallocs := after.Mallocs - before.Mallocs; n != 1000 || mallocs > 80 {
		t.Errorf("800 of %d batches took %d allocations", n, mallocs)
	}
}

func TestKeptBatchesSurviveAndReleasedOnesAreClean(t *testing.T) {
	r := must(data.NewReader(tagged(3, 3, 3, 1, 3, 2, 1, 3, 3, 1, 2, 3, 1, 3), data.Config{BatchSize: 1, Buckets: []int{3}, Prefetch: 1}))
	want, kept := collect(t, r, data.Position{}), map[int]*data.Batch{}
	i := 0
	for b := range r.Sweep(t.Context(), 0) {
		same(t, "batch", appendValues(nil, b), appendValues(nil, want[i]))
		if i%4 == 0 {
			kept[i] = b
		} else {
			b.Arrays["extra"] = b.Arrays["x"]
			b.Release()
		}
		i++
	}
	for i, b := range kept {
		same(t, "kept batch", appendValues(nil, b), appendValues(nil, want[i]))
	}
}

// faulty is a source whose later chunks load as a test says.
type faulty struct {
	*counting
	load func(ctx context.Context) (data.Chunk, error)
}

func (f faulty) Load(ctx context.Context, chunk int) (data.Chunk, error) {
	if chunk < 2 {
		return f.counting.Load(ctx, chunk)
	}
	return f.load(ctx)
}

// A bubble fails if any goroutine is left behind in it.
func TestPrefetchStops(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			src := faulty{evenSource(50, 2), func(ctx context.Context) (data.Chunk, error) { <-ctx.Done(); return nil, ctx.Err() }}
			var errs []error
			for _, err := range must(data.NewReader(src, data.Config{BatchSize: 1, InOrder: true})).Sweep(ctx, 0) {
				errs = append(errs, err)
				if synctest.Wait(); !cancelled {
					break
				}
				cancel()
			}
			if errs[0] != nil || cancelled && (len(errs) != 2 || !errors.Is(errs[1], context.Canceled)) {
				t.Errorf("the loop saw %v", errs)
			}
		})
	}
}

func TestFaultsOfASourceReachTheCaller(t *testing.T) {
	gives := func(c data.Chunk, err error) func(context.Context) (data.Chunk, error) {
		return func(context.Context) (data.Chunk, error) { return c, err }
	}
	for want, load := range map[string]func(context.Context) (data.Chunk, error){
		"disk on fire":         gives(nil, errors.New("disk on fire")),
		"panicked":             func(context.Context) (data.Chunk, error) { panic("oops") },
		"0 columns":            gives(nil, nil),
		"length is given as 1": gives(data.Chunk{{Values: array.Vector[int64](1, 2), Starts: []int32{0, 2}}}, nil),
		"Values has shape":     gives(data.Chunk{{Values: array.Vector[int64](), Starts: []int32{0, 1}}}, nil),
	} {
		var errs []error
		for _, err := range must(data.NewReader(faulty{evenSource(4, 1), load}, data.Config{BatchSize: 1, InOrder: true})).Sweep(t.Context(), 0) {
			errs = append(errs, err)
		}
		same(t, "items of the loop", len(errs), 3)
		wantError(t, errs[2], want)
	}
}

func TestBadConfigs(t *testing.T) {
	for want, cfg := range map[string]data.Config{
		"negative":          {BatchSize: -1},
		"one positive size": {Window: data.Window{Chunks: 1, Bytes: 1}},
		"need Steps":        {Layout: data.Packed},
		"use Buckets":       {Steps: 4},
		"rising":            {Buckets: []int{4, 4}},
		"Padded layout":     {Layout: data.Truncated, Steps: 2, Budget: 5},
	} {
		_, err := data.NewReader(tagged(1), cfg)
		wantError(t, err, want)
	}
	r := must(data.NewReader(tagged(1), data.Config{Layout: data.Truncated, Steps: 1 << 30}))
	wantError(t, sweepError(t, r, data.Position{}), "past the limit")
	_, err := r.Shard(2, 2)
	wantError(t, err, "no rank 2")
}

func TestTransformRepeats(t *testing.T) {
	src := tagged(3, 5, 2, 4, 1)
	transform := data.Transform{
		Streams: []data.Stream{{Name: "noise", DType: array.Float64}},
		Func: func(seq array.Map, rng *rand.Rand) error {
			array.Data[int32](seq["x"])[0] += 1000
			seq["noise"] = array.Scalar(rng.Float64())
			return nil
		},
	}
	noise := func(cfg data.Config, sweep int) map[float64]float64 {
		cfg.Transform = transform
		byLabel, marked := map[float64]float64{}, 0
		for _, b := range collect(t, must(data.NewReader(src, cfg)), data.StartOf(sweep)) {
			for i, label := range b.Arrays["y"].Float64s() {
				byLabel[label] = b.Arrays["noise"].Float(i)
			}
			marked += len(slices.DeleteFunc(b.Arrays["x"].Float64s(), func(v float64) bool { return v < 1000 || v > 2000 }))
		}
		same(t, "first steps changed once", marked, 5)
		delete(byLabel, 0)
		return byLabel
	}
	want := noise(data.Config{BatchSize: 1}, 0)
	same(t, "other batches", noise(data.Config{BatchSize: 4, InOrder: true}, 0), want)
	same(t, "lanes", noise(data.Config{BatchSize: 2, Layout: data.Truncated, Steps: 2}, 0), want)
	if next := noise(data.Config{}, 1); next[-1] == want[-1] || want[-1] == want[-2] {
		t.Errorf("sweeps or sequences share their noise: %v and %v", want, next)
	}
	for want, change := range map[string]func(array.Map){
		"must be described": func(seq array.Map) { seq["z"] = seq["y"] },
		"does not fit":      func(seq array.Map) { seq["y"] = array.Scalar(1.0) },
		"cannot grow":       func(seq array.Map) { seq["x"] = array.Zeros(array.Int32, 9) },
		"panic: oops":       func(array.Map) { panic("oops") },
	} {
		r := must(data.NewReader(src, data.Config{Transform: data.Transform{Func: func(seq array.Map, _ *rand.Rand) error { change(seq); return nil }}}))
		wantError(t, sweepError(t, r, data.Position{}), "sequence", want)
	}
}

func TestBatchesIgnoreTheNumberOfThreads(t *testing.T) {
	transform := data.Transform{Func: func(seq array.Map, rng *rand.Rand) error {
		x := array.Data[int64](seq["x"])
		for i := range x {
			runtime.Gosched() // so that sequences interleave on few cores too
			x[i] += rng.Int64N(1 << 40)
		}
		return nil
	}}
	forRandomCases(t, func(t *testing.T, _ *rand.Rand, src *counting, cfg data.Config) {
		cfg.Transform = transform
		read := func(threads int) (lines []string) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
			for _, b := range collect(t, must(data.NewReader(src, cfg)), data.StartOf(1)) {
				lines = append(lines, fmt.Sprint(b.IDs, b.Arrays["x"].Shape(), array.Data[int64](b.Arrays["x"])))
			}
			return lines
		}
		same(t, "batches", read(8), read(1))
	})
}
