package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	maxThreads = 256

	// Reading GOMAXPROCS takes the scheduler's lock, so loops trust a reading
	// for this long.
	readingLifetime = 50 * time.Microsecond
)

var (
	epoch = time.Now()

	reading struct{ threads, expiry atomic.Int64 }

	limit atomic.Int64 // 0 for none
)

// SetLimit caps [Threads] at n, which leaves the rest of GOMAXPROCS to
// goroutines that must not wait for a loop. A limit of 0 removes the cap.
func SetLimit(n int) {
	limit.Store(int64(n))
	Threads()
}

// now returns the monotonic time since the process started.
func now() time.Duration { return time.Since(epoch) }

// Threads returns the most goroutines that a loop may use: GOMAXPROCS, up to
// 256 or the limit. It asks the runtime each time; hot paths should call [Width].
func Threads() int {
	threads := min(runtime.GOMAXPROCS(0), maxThreads)
	if n := int(limit.Load()); n > 0 {
		threads = min(threads, n)
	}
	reading.threads.Store(int64(threads))
	reading.expiry.Store(int64(now() + readingLifetime))
	return threads
}

// Width returns how many goroutines a [For] on w can expect: 1 inside a
// parallel loop or by its [Pace], and otherwise a reading of [Threads] at most 50 µs old.
func Width(w *Worker) int {
	switch {
	case census != nil && !w.inPool:
		return census.threads
	case w.inPool || w.alone:
		return 1
	case int64(now()) < reading.expiry.Load():
		return int(reading.threads.Load())
	default:
		return Threads()
	}
}
