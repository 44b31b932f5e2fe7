// Package measure times training steps, in the same way for every program of the comparison.
package measure

import (
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"
)

var processStart = time.Now()

// Result is the line of JSON that each program of the comparison prints.
type Result struct {
	Peer       string  `json:"peer"`
	Version    string  `json:"version"`
	Workload   string  `json:"workload"`
	Precision  string  `json:"precision,omitempty"`
	Threads    int     `json:"threads"`
	Steps      int     `json:"steps,omitempty"`
	MedianMS   float64 `json:"median_ms,omitempty"`
	MinMS      float64 `json:"min_ms,omitempty"`
	FirstStepS float64 `json:"first_step_s,omitempty"` // from the start of the process
	PeakRSSMB  float64 `json:"peak_rss_mb"`            // in units of 2²⁰ bytes
	GFLOPS     float64 `json:"gflops,omitempty"`       // of products, convolutions and attention
	Params     int     `json:"params,omitempty"`
	FirstLoss  float64 `json:"first_loss,omitempty"`
	LastLoss   float64 `json:"last_loss,omitempty"`

	// Only Go programs give these.
	AllocsPerStep *float64 `json:"allocs_per_step,omitempty"`
	CPUMS         float64  `json:"cpu_ms,omitempty"`     // processor time per step, over all threads
	GemmShare     float64  `json:"gemm_share,omitempty"` // GFLOPS over that of the float32 gemm workload
}

// Step takes one step and returns its loss.
type Step func() (loss float64, err error)

const warmSteps, leastSteps = 3, 5

// Warm takes the first step and a few more, which are not timed.
func (r *Result) Warm(step Step) error {
	loss, err := step()
	r.FirstLoss, r.FirstStepS = Round(loss, 4), Round(time.Since(processStart).Seconds(), 3)
	for i := 0; i < warmSteps && err == nil; i++ {
		_, err = step()
	}
	return err
}

// Time takes steps for a while, and at least five.
func (r *Result) Time(step Step, duration time.Duration) error {
	var times []time.Duration
	cpu := cpuTime()
	for end := time.Now().Add(duration); len(times) < leastSteps || time.Now().Before(end); {
		start := time.Now()
		loss, err := step()
		if err != nil {
			return err
		}
		times = append(times, time.Since(start))
		r.LastLoss = Round(loss, 4)
	}
	r.Steps = len(times)
	r.CPUMS = milliseconds((cpuTime() - cpu) / time.Duration(r.Steps))
	slices.Sort(times)
	r.MinMS, r.MedianMS = milliseconds(times[0]), milliseconds((times[(r.Steps-1)/2]+times[r.Steps/2])/2)
	return nil
}

// CountAllocations takes a tenth as many steps again, apart from the timed
// ones so that the timer's own allocations do not count.
func (r *Result) CountAllocations(step Step) error {
	steps := max(r.Steps/10, 2)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range steps {
		if _, err := step(); err != nil {
			return err
		}
	}
	runtime.ReadMemStats(&after)
	r.AllocsPerStep = new(Round(float64(after.Mallocs-before.Mallocs)/float64(steps), 2))
	return nil
}

// PeakRSSMB returns the most memory that the process has held. Without Linux's
// own count, it is what the Go runtime has taken from the system.
func PeakRSSMB() float64 {
	// getrusage would not do: its figure includes the process that started this one.
	status, _ := os.ReadFile("/proc/self/status")
	if match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status); match != nil {
		if kilobytes, err := strconv.Atoi(string(match[1])); err == nil {
			return Megabytes(kilobytes << 10)
		}
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return Megabytes(int(stats.Sys))
}

// Megabytes converts to units of 2²⁰ bytes.
func Megabytes(bytes int) float64 { return Round(float64(bytes)/(1<<20), 2) }

// Round keeps a number of decimal places.
func Round(x float64, places int) float64 {
	scale := math.Pow10(places)
	return math.Round(x*scale) / scale
}

func milliseconds(d time.Duration) float64 { return Round(d.Seconds()*1e3, 4) }
