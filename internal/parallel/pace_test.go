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
