package train

import (
	"context"

	"github.com/reprise-ml/reprise/array"
)

// A Cluster is a way to reach the other processes of a job, such as mpi.World.
//
// Neither it nor [Collective] will gain a method: a later ability will be an
// interface of its own, which an implementation may leave out.
type Cluster interface {
	// Join waits for the other processes, and connects to them.
	Join(ctx context.Context) (Collective, error)
}

// A Collective connects one process, a rank, to the others of its job.
//
// All ranks make the same calls in the same order, with arrays of the same type
// and size. Calls come one at a time, but from any goroutine. They take no
// context, because a rank that left early would strand the others. After an
// error, the only call is Close.
type Collective interface {
	// Rank returns the number of this process, from 0.
	Rank() int
	// Size returns the number of processes.
	Size() int
	// AllReduce replaces an array of floats with its sum over the ranks. Every
	// rank gets the same bits.
	AllReduce(a *array.Array) error
	// Broadcast replaces an array of numbers or bools with that of rank root.
	Broadcast(a *array.Array, root int) error
	// Close ends this use of the connection.
	Close() error
}
