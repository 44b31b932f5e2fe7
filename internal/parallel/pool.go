package parallel

import (
	"math"
	"reflect"
	"sync/atomic"

	"github.com/pkg/errors"
)

const maxTasks = math.MaxInt32

var errGoexit = errors.New("parallel: a task called runtime.Goexit")

var shared = pool{boxes: map[reflect.Type]Task{}, finished: newSignal()}

// A pool runs one loop at a time, for the caller that acquired it.
//
// A helper may arrive late, even during a later loop. That is harmless, because
// it reads the task only after it has claimed an index, and a loop cannot end
// while one of its indices is claimed.
type pool struct {
	busy    atomic.Bool
	boxes   map[reflect.Type]Task
	helpers []*signal // helpers[k-1] wakes worker k
	_       [cacheLine]byte

	task      Task
	job       Job
	width     atomic.Int32
	remaining atomic.Int64 // indices not yet reported as done
	panicked  atomic.Pointer[any]
	finished  *signal // tells the caller that remaining may be zero
	_         [cacheLine]byte

	shares [maxThreads]share
}

func (p *pool) acquire() bool { return p.busy.CompareAndSwap(false, true) }

func (p *pool) release() { p.busy.Store(false) }

// run runs a loop of n turns on the caller and width-1 helpers.
func (p *pool) run(w *Worker, n, width int, task Task) {
	for len(p.helpers) < width-1 {
		wake := newSignal()
		p.helpers = append(p.helpers, wake)
		go p.help(len(p.helpers), wake)
	}
	p.task, p.job = task, w.job
	p.width.Store(int32(width))
	p.remaining.Store(int64(n))
	for k := range width {
		p.shares[k].set(k*n/width, (k+1)*n/width)
	}
	for _, wake := range p.helpers[:width-1] {
		wake.send()
	}
	w.inPool = true
	defer p.join(w)
	p.work(w, 0)
}

// join waits for the tasks that helpers have started, and raises the first
// panic of any task.
func (p *pool) join(w *Worker) {
	w.inPool = false
	for p.remaining.Load() != 0 {
		p.finished.wait()
	}
	p.job = Job{}
	if value := p.panicked.Load(); value != nil {
		p.panicked.Store(nil)
		panic(*value)
	}
}

// help is the life of worker k.
func (p *pool) help(k int, wake *signal) {
	// Only runtime.Goexit in a task ends the loop; the pool then needs a new worker.
	defer func() { go p.help(k, wake) }()
	w := &Worker{inPool: true}
	for {
		wake.wait()
		p.work(w, k)
		w.job = Job{}
	}
}

// work runs tasks on worker k until none is left unstarted.
func (p *pool) work(w *Worker, k int) {
	mark, claimed, returned := w.top, 0, false
	defer func() {
		w.top = mark
		if !returned {
			claimed += p.abort(recover())
		}
		if claimed > 0 && p.remaining.Add(int64(-claimed)) == 0 && k != 0 {
			p.finished.send()
		}
	}()
	width := int(p.width.Load())
	for step := 0; step < width && k < width; step++ {
		from := &p.shares[(k+step)%width]
		for i, ok := from.claim(step == 0); ok; i, ok = from.claim(step == 0) {
			claimed++
			w.job = p.job
			Poll(w)
			p.task.Run(w, i)
			w.top = mark
		}
	}
	returned = true
}

// abort records a task's panic, drops the unstarted tasks and returns their number.
func (p *pool) abort(recovered any) (dropped int) {
	if recovered == nil {
		recovered = errGoexit
	}
	p.panicked.CompareAndSwap(nil, &recovered)
	for k := range p.width.Load() {
		dropped += p.shares[k].drain()
	}
	return dropped
}

// A share is a range of unstarted indices, on a cache line of its own.
type share struct {
	bounds atomic.Uint64 // first<<32 | end
	_      [cacheLine - 8]byte
}

func (s *share) set(first, end int) { s.bounds.Store(uint64(first)<<32 | uint64(end)) }

// claim takes one index. The owner takes the first and others take the last,
// so that the owner keeps the same indices from one loop to the next.
func (s *share) claim(owner bool) (i int, ok bool) {
	for {
		bounds := s.bounds.Load()
		first, end := int(bounds>>32), int(uint32(bounds))
		switch {
		case first == end:
			return 0, false
		case owner && s.bounds.CompareAndSwap(bounds, bounds+1<<32):
			return first, true
		case !owner && s.bounds.CompareAndSwap(bounds, bounds-1):
			return end - 1, true
		}
	}
}

// drain takes all indices and returns their number.
func (s *share) drain() int {
	bounds := s.bounds.Swap(0)
	return int(uint32(bounds)) - int(bounds>>32)
}
