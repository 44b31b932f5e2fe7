package parallel

import (
	"testing"
	"time"
)

func TestPaceFollowsTheFasterWay(t *testing.T) {
	const microsecond = time.Microsecond
	var p Pace
	// Each case starts where the last left off, as when the machine's load changes.
	for _, c := range []struct{ pooled, alone, most time.Duration }{
		{60 * microsecond, 80 * microsecond, 61 * microsecond},
		{130 * microsecond, 80 * microsecond, 82 * microsecond},
		{20 * microsecond, 500 * microsecond, 21 * microsecond},
		{2 * shortJob, 3 * shortJob, 2 * shortJob},
	} {
		const settling, counted = 2 * roundJobs, 20 * roundJobs
		var total time.Duration
		for job := range settling + counted {
			elapsed := c.pooled
			if p.runsAlone() {
				elapsed = c.alone
			}
			if p.record(elapsed); job >= settling {
				total += elapsed
			}
		}
		if mean := total / counted; mean > c.most {
			t.Errorf("at %v with the pool and %v alone, a job took %v, want at most %v", c.pooled, c.alone, mean, c.most)
		}
	}
}

func TestPaceKeepsAWorkerOffThePool(t *testing.T) {
	setThreads(t, 2)
	w := NewWorker()
	for alone, want := range map[bool]int{true: 1, false: 2} {
		if (&Pace{alone: alone}).Begin(w); Width(w) != want {
			t.Errorf("alone is %v, and the width is %d", alone, Width(w))
		}
	}
}

// The clock of Windows may not tick once in a whole trial.
func TestPaceIsNotMisledByACoarseClock(t *testing.T) {
	const tick, pooled, alone = 15625 * time.Microsecond, 20 * time.Microsecond, 80 * time.Microsecond
	var p Pace
	var clock time.Duration
	for job := range 20 * roundJobs {
		start, elapsed := clock, pooled
		if p.runsAlone() {
			elapsed = alone
		}
		clock += elapsed
		if p.record(clock.Truncate(tick) - start.Truncate(tick)); p.alone {
			t.Fatalf("left the pool for a slower way after %d jobs", job)
		}
	}
}
