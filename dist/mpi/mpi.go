// Package mpi trains one model on the processes of an MPI job. One line of the
// configuration is all that it takes:
//
//	train.Config{Cluster: mpi.World{}, ...}
//
// The program is then started with mpirun or srun. Started by itself, it runs
// alone and needs no MPI.
//
// Open MPI or MPICH is loaded when the job starts, without cgo, on 64-bit Linux
// and macOS. A binary that imports this package is dynamically linked. A fault
// within MPI, such as the death of a rank, ends the whole job.
package mpi

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/train"
)

// World is all the processes that the launcher started. It is a [train.Cluster].
type World struct {
	_ sealed.Growable

	// Library is the name or path of the MPI library. The default is
	// $REPRISE_MPI_LIBRARY, or else the usual name for the launcher's MPI.
	Library string
	// Timeout is how long Join waits for the other processes. The default is ten minutes.
	Timeout time.Duration
}

const defaultTimeout = 10 * time.Minute

// process holds what MPI allows only once in the life of a process.
var process struct {
	sync.Mutex
	session *session
	users   int
	ended   bool
}

// Join connects to the other processes, and limits this one to its share of
// its host's cores unless $GOMAXPROCS is set. The context bounds the wait alone.
//
// MPI ends when the last connection is closed, and cannot start again. So a
// program that calls [train.Fit] more than once must itself Join first, and
// Close last.
func (w World) Join(ctx context.Context) (train.Collective, error) {
	job, err := findJob(os.Getenv)
	if err != nil {
		return nil, errors.Wrap(err, "mpi")
	}
	if job.size <= 1 {
		return &connection{size: 1}, nil
	}
	process.Lock()
	defer process.Unlock()
	if process.ended {
		return nil, errors.New("mpi: MPI has ended or failed in this process, and cannot start again: to train more than once, Join first and Close last")
	}
	if process.session == nil {
		w = World{Library: cmp.Or(w.Library, os.Getenv(libraryVariable)), Timeout: cmp.Or(w.Timeout, defaultTimeout)}
		if process.session, err = start(ctx, job, w); err != nil {
			process.ended = true
			return nil, errors.Wrap(err, "mpi")
		}
	}
	process.users++
	return &connection{session: process.session, rank: process.session.rank, size: job.size}, nil
}

type connection struct {
	session    *session // nil for a process that is alone
	rank, size int
	closed     bool
}

var errClosed = errors.New("mpi: the connection is closed")

func (c *connection) Rank() int { return c.rank }
func (c *connection) Size() int { return c.size }

func (c *connection) AllReduce(a *array.Array) error {
	switch {
	case c.closed:
		return errors.WithStack(errClosed)
	case a == nil || !a.DType().IsFloat():
		return errors.New("mpi: AllReduce needs an array of float32 or float64")
	case c.session == nil:
		return nil
	default:
		return errors.Wrap(c.session.allReduce(a), "mpi")
	}
}

func (c *connection) Broadcast(a *array.Array, root int) error {
	switch {
	case c.closed:
		return errors.WithStack(errClosed)
	case a == nil || a.DType() == array.String:
		return errors.New("mpi: Broadcast needs an array of numbers or bools")
	case root < 0 || root >= c.size:
		return errors.Errorf("mpi: there is no rank %d among %d", root, c.size)
	case c.session == nil:
		return nil
	default:
		return errors.Wrap(c.session.broadcast(a.Bytes(), root), "mpi")
	}
}

func (c *connection) Close() error {
	open := c.session != nil && !c.closed
	if c.closed = true; !open {
		return nil
	}
	process.Lock()
	defer process.Unlock()
	if process.users--; process.users > 0 {
		return nil
	}
	process.ended = true
	return errors.Wrap(c.session.end(), "mpi")
}
