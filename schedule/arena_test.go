package schedule_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/reprise-ml/reprise/schedule"
)

func mustPlan(t testing.TB, buffers []schedule.Buffer) schedule.Arena {
	t.Helper()
	arena, err := schedule.Plan(buffers)
	if err != nil {
		t.Fatal(err)
	}
	return arena
}

// scheduled returns the buffers of a graph in its scheduled order, and their peak.
func scheduled(t testing.TB, g schedule.Graph) ([]schedule.Buffer, int64) {
	t.Helper()
	order := mustOrder(t, g)
	buffers, err := schedule.Lifetimes(g, order)
	if err != nil {
		t.Fatal(err)
	}
	return buffers, mustPeak(t, g, order).Bytes
}

func checkLayout(t *testing.T, buffers []schedule.Buffer, arena schedule.Arena) {
	t.Helper()
	for i, a := range buffers {
		start, end := arena.Offsets[i], arena.Offsets[i]+a.Size
		if start < 0 || start%schedule.Alignment != 0 || end > arena.Size {
			t.Fatalf("buffer %d is at [%d, %d) in an arena of %d", i, start, end, arena.Size)
		}
		for j, b := range buffers[:i] {
			together := a.First <= b.Last && b.First <= a.Last
			if together && max(start, arena.Offsets[j]) < min(end, arena.Offsets[j]+b.Size) {
				t.Fatalf("buffers %d (%v at %d) and %d (%v at %d) overlap", i, a, start, j, b, arena.Offsets[j])
			}
		}
	}
}

func TestLiveBuffersNeverOverlap(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for range 300 {
		buffers := make([]schedule.Buffer, rng.IntN(60))
		for i := range buffers {
			first := rng.IntN(30)
			buffers[i] = schedule.Buffer{Size: 37 * rng.Int64N(40), First: first, Last: first + rng.IntN(1+rng.IntN(30))}
			if rng.IntN(50) == 0 {
				buffers[i].Last = math.MaxInt
			}
		}
		checkLayout(t, buffers, mustPlan(t, buffers))
	}
}

func TestArenaIsNearThePeakInTraining(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	graphs := []schedule.Graph{recurrent(1), recurrent(8), recurrent(600), residual(rng, 600)}
	for range 200 {
		graphs = append(graphs, residual(rng, 1+rng.IntN(24)))
	}
	for i, g := range graphs {
		buffers, peak := scheduled(t, g)
		arena := mustPlan(t, buffers)
		checkLayout(t, buffers, arena)
		if float64(arena.Size) > 1.1*float64(peak) {
			t.Errorf("graph %d, of %d ops: arena %d, peak %d", i, len(g.Ops), arena.Size, peak)
		}
	}
}

func TestBadBuffers(t *testing.T) {
	for want, b := range map[string]schedule.Buffer{
		"negative size":     {Size: -1},
		"from 2 through 1":  {Size: 1, First: 2, Last: 1},
		"from -1 through 0": {Size: 1, First: -1},
		"overflow":          {Size: math.MaxInt64},
	} {
		_, err := schedule.Plan([]schedule.Buffer{b})
		wantError(t, err, want)
	}
}

func BenchmarkPlan(b *testing.B) {
	benchmarkGraphs(b, func(b *testing.B, g schedule.Graph) {
		for v := range g.Sizes {
			g.Sizes[v] *= schedule.Alignment // so that padding does not count as waste
		}
		buffers, peak := scheduled(b, g)
		var arena schedule.Arena
		for b.Loop() {
			arena = mustPlan(b, buffers)
		}
		b.ReportMetric(float64(arena.Size)/float64(peak), "arena/peak")
	})
}
