package parallel

import (
	"context"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/lease"
)

// A Job is what the kernels that run on a worker may know of the run that they serve.
type Job struct {
	// Done is closed when the results are no longer wanted.
	Done <-chan struct{}
	// Stable is the memory that is likely to be the same in the next run.
	Stable lease.Stable
}

// SetJob tells w, and the workers that help it, what they serve from now on.
func SetJob(w *Worker, job Job) { w.job = job }

// Stable returns that of w's job.
func Stable(w *Worker) lease.Stable { return w.job.Stable }

// ErrCancelled is the value that Poll panics with.
var ErrCancelled = errors.WithStack(context.Canceled)

// Poll panics if w's job is cancelled, so that no code goes on with half a
// result. [For] calls it before each task, and a long task should too.
func Poll(w *Worker) {
	if w.job.Done == nil {
		return
	}
	select {
	case <-w.job.Done:
		panic(ErrCancelled)
	default:
	}
}
