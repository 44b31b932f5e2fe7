package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/pkg/errors"
)

type taskFunc func(w *Worker, i int)

func (f taskFunc) Run(w *Worker, i int) { f(w, i) }

// counter adds one to each count, through inner loops of its own type if it has any depth.
type counter struct {
	counts []int
	depth  int
}

func (c counter) Run(w *Worker, i int) {
	if c.depth == 0 {
		Scratch[float32](w, 100)[99] = 1
		c.counts[i]++
		return
	}
	half := counter{c.counts[len(c.counts)*i/2 : len(c.counts)*(i+1)/2], c.depth - 1}
	half.start(w)
}

func (c counter) start(w *Worker) {
	if c.depth == 0 {
		For(w, len(c.counts), c)
	} else {
		For(w, 2, c)
	}
}

func setThreads(t testing.TB, n int) {
	if runtime.GOARCH == "wasm" && n > 1 {
		t.Skip("wasm has one thread")
	}
	old := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
	if got := Threads(); got != n {
		t.Fatalf("Threads() = %d, want %d", got, n)
	}
}

func checkCounts(t *testing.T, w *Worker) {
	for n := range 70 {
		c := counter{make([]int, n), n % 3}
		c.start(w)
		for i, count := range c.counts {
			if count != 1 {
				t.Errorf("index %d of %d ran %d times", i, n, count)
			}
		}
	}
}

func TestEachIndexRunsOnce(t *testing.T) {
	for _, threads := range []int{1, 2, 8, 3} {
		setThreads(t, threads)
		checkCounts(t, NewWorker())
	}
}

func TestConcurrentCallers(t *testing.T) {
	setThreads(t, 4)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 10 {
				checkCounts(t, NewWorker())
			}
		})
	}
	callers.Wait()
}

// together runs one task on each of n workers: none goes on until all have begun.
func together(w *Worker, n int, task taskFunc) {
	var begun sync.WaitGroup
	begun.Add(n)
	For(w, n, taskFunc(func(w *Worker, i int) {
		begun.Done()
		begun.Wait()
		task(w, i)
	}))
}

func TestWidthFollowsGOMAXPROCS(t *testing.T) {
	setThreads(t, 2)
	w := NewWorker()
	for _, threads := range []int{8, 1, 3} {
		runtime.GOMAXPROCS(threads)
		time.Sleep(2 * readingLifetime)
		if got := Width(w); got != threads {
			t.Fatalf("Width = %d, want %d", got, threads)
		}
		together(w, threads, func(inner *Worker, i int) {
			if Width(inner) != 1 || (inner == w) != (i == 0) {
				t.Errorf("task %d: width %d, on the caller: %v", i, Width(inner), inner == w)
			}
		})
	}
}

func TestUnstartedWorkIsTakenFromAHeldUpWorker(t *testing.T) {
	setThreads(t, 2)
	const n = 20
	for _, heldUp := range []int{0, n / 2} {
		var others sync.WaitGroup
		others.Add(n - 1)
		For(NewWorker(), n, taskFunc(func(_ *Worker, i int) {
			if i == heldUp {
				others.Wait()
			} else {
				others.Done()
			}
		}))
	}
}

func TestIdleHelpersPark(t *testing.T) {
	setThreads(t, 4)
	together(NewWorker(), 4, func(*Worker, int) {})
	deadline := time.Now().Add(time.Minute)
	for k, helper := range shared.helpers {
		for helper.state.Load() != parked {
			if time.Now().After(deadline) {
				t.Fatalf("helper %d is still spinning", k)
			}
			time.Sleep(time.Millisecond)
		}
	}
}

func recovered(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

func TestPanicReachesTheCallerAfterAllTasksStop(t *testing.T) {
	setThreads(t, 3)
	w := NewWorker()
	for culprit := range 3 {
		var finished atomic.Int32
		value := recovered(func() {
			together(w, 3, func(w *Worker, i int) {
				Scratch[bool](w, 1)
				if i == culprit {
					panic("boom")
				}
				time.Sleep(time.Millisecond)
				finished.Add(1)
			})
		})
		if value != "boom" || finished.Load() != 2 || Mark(w) != 0 {
			t.Errorf("recovered %v with %d tasks finished and mark %d", value, finished.Load(), Mark(w))
		}
		checkCounts(t, w)
	}
}

func TestPanicDropsUnstartedTasks(t *testing.T) {
	for _, threads := range []int{1, 4} {
		setThreads(t, threads)
		w := NewWorker()
		var started atomic.Int32
		value := recovered(func() {
			For(w, 1000, taskFunc(func(w *Worker, _ int) {
				Scratch[bool](w, 1)
				started.Add(1)
				panic("boom")
			}))
		})
		if value != "boom" || int(started.Load()) > threads || Mark(w) != 0 {
			t.Errorf("recovered %v with %d tasks started and mark %d", value, started.Load(), Mark(w))
		}
	}
}

func TestGoexitOnAHelperLeavesThePoolWhole(t *testing.T) {
	setThreads(t, 2)
	w := NewWorker()
	for range 2 {
		err, _ := recovered(func() {
			together(w, 2, func(inner *Worker, _ int) {
				if inner != w {
					runtime.Goexit()
				}
			})
		}).(error)
		if !errors.Is(err, errGoexit) {
			t.Errorf("recovered %v", err)
		}
	}
}

func TestWarmLoopsDoNotAllocate(t *testing.T) {
	// testing.AllocsPerRun would set GOMAXPROCS to 1, and so not use the pool.
	setThreads(t, 2)
	const runs = 1000
	w, c := NewWorker(), counter{make([]int, 16), 1}
	c.start(w)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range runs {
		c.start(w)
	}
	runtime.ReadMemStats(&after)
	// The runtime itself allocates a little, to start a thread or park a goroutine.
	if n := after.Mallocs - before.Mallocs; n > runs/20 {
		t.Errorf("%d allocations in %d loops", n, runs)
	}
}

func TestScratchIsAnAlignedStack(t *testing.T) {
	w := NewWorker()
	var taken [][]int32
	for n := 1; n < 1e5; n *= 3 {
		s := Scratch[int32](w, n)
		if len(s) != n || cap(s) != n || uintptr(unsafe.Pointer(&s[0]))%64 != 0 {
			t.Fatalf("Scratch(%d) has length %d and capacity %d at %p", n, len(s), cap(s), s)
		}
		s[0], s[n-1] = int32(n), int32(n)
		taken = append(taken, s)
	}
	runtime.GC()
	for _, s := range taken {
		if n := int32(len(s)); s[0] != n || s[n-1] != n {
			t.Errorf("the slice of %d was overwritten", n)
		}
	}
	mark := Mark(w)
	first := Scratch[float64](w, 3)
	Release(w, mark)
	For(w, 5, counter{counts: make([]int, 5)})
	if again := Scratch[float64](w, 3); &again[0] != &first[0] {
		t.Error("released memory was not reused")
	}
}

func BenchmarkFor(b *testing.B) {
	w := NewWorker()
	b.ReportAllocs()
	for b.Loop() {
		For(w, 8, taskFunc(func(*Worker, int) {}))
	}
}
