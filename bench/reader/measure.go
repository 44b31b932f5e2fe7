package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
)

type sweepResult struct {
	Case      string `json:"case"`
	FileMB    int64  `json:"file_mb"`
	WindowMB  int64  `json:"window_mb"`
	Threads   int    `json:"threads"`
	Sequences int64  `json:"sequences"`
	// Each of these passes parses every number. Opening checks and indexes them,
	// parsing loads each chunk, and a sweep also shuffles and batches.
	ParseRate float64 `json:"parse_mb_per_s"`
	OpenRate  float64 `json:"open_mb_per_s"`
	SweepRate float64 `json:"sweep_mb_per_s"`
	IndexMB   float64 `json:"index_mb"`
	// LiveMB is the heap in use three quarters into the sweep, garbage apart.
	LiveMB float64 `json:"live_mb"`
	// PeakMB is the most memory that was resident up to the end of the sweep, on Linux.
	PeakMB  float64        `json:"peak_rss_mb,omitempty"`
	Resumes []resumeResult `json:"resumes"`
}

type resumeResult struct {
	At           float64 `json:"at"` // the fraction of the sweep
	FirstBatchMS float64 `json:"first_batch_ms"`
	// WindowMS is the time to a window's worth of batches, or to the sweep's end.
	WindowMS float64 `json:"window_ms"`
}

func measureSweep(ctx context.Context, s settings, open func() (*data.File, error)) (*sweepResult, error) {
	result := &sweepResult{Case: s.name, FileMB: s.bytes / mb, WindowMB: s.window / mb, Threads: runtime.GOMAXPROCS(0)}
	heap, start := liveHeap(), time.Now()
	file, err := open()
	if err != nil {
		return nil, err
	}
	result.OpenRate = round(float64(s.bytes) / mb / time.Since(start).Seconds())
	reader, err := data.NewReader(file, data.Config{BatchSize: s.batch, Window: data.Window{Bytes: s.window}})
	if err != nil {
		return nil, err
	}
	result.IndexMB, start = round((liveHeap()-heap)/mb), time.Now()
	for batch, err := range reader.Sweep(ctx, 0) {
		if err != nil {
			return nil, err
		}
		if result.Sequences += int64(batch.Rows); result.LiveMB == 0 && batch.Progress() >= 0.75 {
			result.LiveMB = round(liveHeap() / mb)
		}
		batch.Release()
	}
	result.SweepRate, result.PeakMB = round(float64(s.bytes)/mb/time.Since(start).Seconds()), peakMB()
	if result.Sequences != reader.Sequences() {
		return nil, errors.Errorf("the sweep had %d of %d sequences", result.Sequences, reader.Sequences())
	}
	start = time.Now()
	if err := loadAll(ctx, file); err != nil {
		return nil, err
	}
	result.ParseRate = round(float64(s.bytes) / mb / time.Since(start).Seconds())
	window := float64(s.window) / float64(decodedBytes(file))
	for _, at := range []float64{0, 0.1, 0.5, 0.9, 0.999} {
		resume, err := measureResume(ctx, reader, at, window)
		if err != nil {
			return nil, err
		}
		result.Resumes = append(result.Resumes, resume)
	}
	return result, nil
}

func loadAll(ctx context.Context, file *data.File) error {
	index, _ := file.Index() // an open file has no fault
	errs := make([]error, runtime.GOMAXPROCS(0))
	var loaders sync.WaitGroup
	for i := range errs {
		loaders.Go(func() {
			for chunk := i; chunk < len(index.Chunks) && errs[i] == nil; chunk += len(errs) {
				_, errs[i] = file.Load(ctx, chunk)
			}
		})
	}
	loaders.Wait()
	return cmp.Or(errs...)
}

// measureResume times a resume at a fraction of the sweep, of which a window is another.
func measureResume(ctx context.Context, reader *data.Reader, at, window float64) (resumeResult, error) {
	result := resumeResult{At: at}
	position, _, err := reader.PositionAt(int64(at * float64(reader.Samples())))
	if err != nil {
		return result, err
	}
	start := time.Now()
	for batch, err := range reader.Resume(ctx, position) {
		if err != nil {
			return result, err
		}
		if result.WindowMS = round(1000 * time.Since(start).Seconds()); result.FirstBatchMS == 0 {
			result.FirstBatchMS = result.WindowMS
		}
		if batch.Progress() >= at+window {
			break
		}
		batch.Release()
	}
	return result, nil
}

type shuffleResult struct {
	FileMB    int64    `json:"file_mb"`
	DecodedMB int64    `json:"decoded_mb"`
	Windows   []mixing `json:"windows"`
}

type mixing struct {
	WindowMB int64 `json:"window_mb"`
	// Entropy is the mean entropy of a batch's labels, as a fraction of that of
	// the file's: 0 if each batch has one label, and near 1 for a uniform shuffle.
	Entropy float64 `json:"label_entropy"`
	Labels  float64 `json:"labels_per_batch"`
}

func measureShuffle(ctx context.Context, s settings, open func() (*data.File, error)) (*shuffleResult, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	result := &shuffleResult{FileMB: s.bytes / mb, DecodedMB: decodedBytes(file) / mb}
	for _, window := range []int64{4, 16, 64} {
		reader, err := data.NewReader(file, data.Config{BatchSize: s.batch, Window: data.Window{Bytes: window * mb}})
		if err != nil {
			return nil, err
		}
		var entropy, labels, batches float64
		for batch, err := range reader.Sweep(ctx, 0) {
			if err != nil {
				return nil, err
			}
			var counts [classes]float64
			for _, label := range array.Data[int64](batch.Arrays["label"]) {
				counts[label]++
			}
			for _, n := range counts {
				if p := n / float64(batch.Rows); p > 0 {
					entropy, labels = entropy-p*math.Log(p), labels+1
				}
			}
			batches++
			batch.Release()
		}
		result.Windows = append(result.Windows, mixing{window, round(entropy / batches / math.Log(classes)), round(labels / batches)})
	}
	return result, nil
}

func decodedBytes(file *data.File) (n int64) {
	index, _ := file.Index() // an open file has no fault
	for _, c := range index.Chunks {
		n += c.Bytes
	}
	return n
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// peakMB returns the process's peak resident memory, or 0 where there is no /proc.
func peakMB() float64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return round(kibibytes * 1024 / mb)
}

func round(v float64) float64 { return math.Round(100*v) / 100 }
