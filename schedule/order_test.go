package schedule_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reprise-ml/reprise/outline"
	"github.com/reprise-ml/reprise/schedule"
)

func mustOrder(t testing.TB, g schedule.Graph) []int {
	t.Helper()
	order, err := schedule.Order(g)
	if err != nil {
		t.Fatal(err)
	}
	return order
}

// mustPeak also fails if the order is not valid.
func mustPeak(t testing.TB, g schedule.Graph, order []int) schedule.Usage {
	t.Helper()
	peak, err := schedule.Peak(g, order)
	if err != nil {
		t.Fatal(err)
	}
	return peak
}

func TestKnownBestPeaksFromAnyOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	check := func(name string, n int, g schedule.Graph, want int) {
		for range 10 {
			if got := mustPeak(t, g, mustOrder(t, g)).Bytes; got != int64(want) {
				t.Errorf("%s(%d): peak %d, want %d", name, n, got, want)
			}
			g = shuffled(rng, g)
			for _, op := range g.Ops {
				rng.Shuffle(len(op.Reads), func(i, j int) { op.Reads[i], op.Reads[j] = op.Reads[j], op.Reads[i] })
			}
		}
	}
	for depth := 1; depth <= 10; depth++ {
		check("bifurcating", depth, bifurcating(depth), depth+2)
	}
	for _, n := range []int{5, 6, 7, 8, 9, 12, 21, 60} {
		check("grid", n, grid(n), 7*n-2)
	}
}

// peakByDefinition asks of each value at each position whether it is live.
func peakByDefinition(g schedule.Graph, order []int) schedule.Usage {
	var peak schedule.Usage
	for at, current := range order {
		here := schedule.Usage{Position: at}
		for v, size := range g.Sizes {
			written := slices.ContainsFunc(order[:at+1], func(op int) bool { return slices.Contains(g.Ops[op].Writes, v) })
			read := slices.ContainsFunc(order[at:], func(op int) bool { return slices.Contains(g.Ops[op].Reads, v) })
			if size > 0 && written && (read || slices.Contains(g.Outputs, v) || slices.Contains(g.Ops[current].Writes, v)) {
				here.Bytes += size
				here.Live = append(here.Live, v)
			}
		}
		if here.Bytes > peak.Bytes {
			peak = here
		}
	}
	return peak
}

func TestOrderIsValidAndChangesOnlyForGain(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 600 {
		g := tangled(rng, rng.IntN(40))
		given, order := identity(len(g.Ops)), mustOrder(t, g)
		before, after := mustPeak(t, g, given), mustPeak(t, g, order)
		if diff := cmp.Diff(peakByDefinition(g, order), after); diff != "" {
			t.Fatalf("Peak of %+v (-want +got):\n%s", g, diff)
		}
		if after.Bytes >= before.Bytes && !slices.Equal(order, given) {
			t.Fatalf("%+v: order %v has peak %d, the given order %d", g, order, after.Bytes, before.Bytes)
		}
		if again := mustOrder(t, g); !slices.Equal(order, again) {
			t.Fatalf("%+v: first %v, then %v", g, order, again)
		}
		g = shuffled(rng, g)
		mustPeak(t, g, mustOrder(t, g))
	}
}

func TestRepeatedStructureKeepsOneOrder(t *testing.T) {
	const steps = 100
	rng := rand.New(rand.NewPCG(3, 3))
	g := recurrent(steps)
	// role tells apart the ops of one step, by the place of their value in recurrent's loops.
	role := func(v int) int {
		switch forward, backward := steps+1, 4*steps+5; {
		case v >= backward:
			return 4 + (v-backward)%6
		case v >= forward:
			return 1 + (v-forward)%3
		}
		return 0
	}
	for range 5 {
		order := mustOrder(t, g)
		// The saved states, and a few temporaries and sums.
		if peak, limit := mustPeak(t, g, order).Bytes, int64(steps+12)*8<<10; peak > limit {
			t.Errorf("peak %d, want at most %d", peak, limit)
		}
		var roles []outline.Op
		for _, op := range order {
			roles = append(roles, outline.Op{Kind: role(g.Ops[op].Writes[0])})
		}
		repeated := 0
		loops, err := outline.FindLoops(roles, outline.LoopOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, loop := range loops {
			if loop.Turns >= steps-3 {
				repeated += loop.Turns * loop.Length
			}
		}
		if repeated < 10*(steps-3) {
			t.Errorf("only %d of %d ops are in loops: %v", repeated, len(order), roles)
		}
		g = shuffled(rng, g)
	}
}

func TestCycleIsNamed(t *testing.T) {
	g := schedule.Graph{Sizes: []int64{1, 1}, Ops: []schedule.Op{
		{Reads: []int{1}},
		{Writes: []int{0}, After: []int{2}},
		{Reads: []int{0}, Writes: []int{1}},
	}}
	_, err := schedule.Order(g)
	if !errors.Is(err, schedule.ErrCycle) || !strings.Contains(err.Error(), "op 2 waits for 1, which waits for 2") {
		t.Errorf("got %v", err)
	}
	ring := schedule.Graph{Ops: make([]schedule.Op, 1000)}
	for i := range ring.Ops {
		ring.Ops[i].After = []int{(i + 1) % 1000}
	}
	if _, err := schedule.Order(ring); !errors.Is(err, schedule.ErrCycle) || len(err.Error()) > 400 {
		t.Errorf("long cycle: got %v", err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestBadGraphs(t *testing.T) {
	one := []int64{1}
	for want, g := range map[string]schedule.Graph{
		"negative size":            {Sizes: []int64{-1}},
		"overflow":                 {Sizes: []int64{math.MaxInt64, 1}},
		"value 1 is an output":     {Sizes: one, Outputs: []int{1}},
		"op 0 uses value -1":       {Sizes: one, Ops: []schedule.Op{{Reads: []int{-1}}}},
		"op 0 uses value 1":        {Sizes: one, Ops: []schedule.Op{{Writes: []int{1}}}},
		"must follow op 1":         {Ops: []schedule.Op{{After: []int{1}}}},
		"and again by op 1":        {Sizes: one, Ops: []schedule.Op{{Writes: []int{0}}, {Writes: []int{0}}}},
		"op 0 waits for 0: ops fo": {Sizes: one, Ops: []schedule.Op{{Reads: []int{0}, Writes: []int{0}}}},
	} {
		_, err := schedule.Order(g)
		wantError(t, err, want)
	}
}

func TestBadOrders(t *testing.T) {
	g := schedule.Graph{Sizes: []int64{1}, Ops: []schedule.Op{{Writes: []int{0}}, {Reads: []int{0}}, {After: []int{1}}}}
	for want, order := range map[string][]int{
		"has 2 ops":             {0, 1},
		"names op 3":            {0, 1, 3},
		"op 1 at both":          {0, 1, 1},
		"op 1 reads value 0":    {1, 0, 2},
		"op 2 must follow op 1": {0, 2, 1},
	} {
		_, err := schedule.Peak(g, order)
		wantError(t, err, want)
	}
}

// benchmarkGraphs calls run on graphs from the size of a loop body up to a million ops.
func benchmarkGraphs(b *testing.B, run func(*testing.B, schedule.Graph)) {
	rng := func() *rand.Rand { return rand.New(rand.NewPCG(4, 4)) }
	b.Run("residual/200", func(b *testing.B) { run(b, residual(rng(), 20)) })
	b.Run("residual/1M", func(b *testing.B) { run(b, residual(rng(), 100_000)) })
	b.Run("recurrent/1M", func(b *testing.B) { run(b, recurrent(100_000)) })
	b.Run("grid/1M", func(b *testing.B) { run(b, grid(1000)) })
	b.Run("bifurcating/786k", func(b *testing.B) { run(b, bifurcating(18)) })
}

func BenchmarkOrder(b *testing.B) {
	benchmarkGraphs(b, func(b *testing.B, g schedule.Graph) {
		var order []int
		for b.Loop() {
			order = mustOrder(b, g)
		}
		b.ReportMetric(float64(mustPeak(b, g, order).Bytes), "peak-bytes")
	})
}
