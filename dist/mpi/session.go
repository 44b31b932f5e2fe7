//go:build (linux || darwin) && (amd64 || arm64)

package mpi

import (
	"context"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/pkg/errors"
	"golang.org/x/sys/unix"

	"github.com/reprise-ml/reprise/array"
)

const (

	// maxMessage keeps counts inside the C int that MPI takes.
	maxMessage = 1 << 30

	// A rank that waits asks this often without a pause, and then naps between asks.
	eagerPolls     = 32
	minNap, maxNap = 20 * time.Microsecond, 500 * time.Microsecond
)

// A session is MPI between its start and its end. One thread makes all the calls.
type session struct {
	*library
	rank  int
	calls chan func()
}

func start(ctx context.Context, j job, w World) (*session, error) {
	s := &session{calls: make(chan func())}
	begun := make(chan error, 1)
	go s.serve(j, w.Library, begun)
	select {
	case err := <-begun:
		if err != nil {
			return nil, err
		}
		return s, nil
	case <-ctx.Done():
		return nil, errors.Wrapf(ctx.Err(), "waiting for %d processes to join", j.size)
	case <-time.After(w.Timeout):
		// MPICH's launcher does not notice a process that exits before it joins.
		return nil, errors.Errorf("not all %d processes joined within %v: look for an error from one of them, or raise World.Timeout", j.size, w.Timeout)
	}
}

// serve is the life of MPI's thread.
func (s *session) serve(j job, name string, begun chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	restore := saveSignalHandlers()
	if s.library, err = load(j, name); err == nil {
		err = s.begin(j)
	}
	restore()
	if begun <- err; err != nil {
		return
	}
	for call := range s.calls {
		call()
	}
}

// do runs f on MPI's thread.
func (s *session) do(f func() error) error {
	done := make(chan error)
	s.calls <- func() { done <- f() }
	return <-done
}

func (s *session) begin(j job) error {
	var provided, rank, size int32
	if err := call("MPI_Init_thread", s.initThread, 0, 0, s.funneled, uintptr(unsafe.Pointer(&provided))); err != nil {
		return err
	}
	if err := call("MPI_Comm_size", s.commSize, s.world, uintptr(unsafe.Pointer(&size))); err != nil {
		return err
	}
	// Under a launcher that it does not understand, a library runs each process alone.
	if int(size) != j.size {
		return errors.Errorf("%s sees %d of the %d processes, so it does not match the launcher: %s", s.name, size, j.size, j.advice())
	}
	if err := call("MPI_Comm_rank", s.commRank, s.world, uintptr(unsafe.Pointer(&rank))); err != nil {
		return err
	}
	s.rank = int(rank)
	return s.divideHost()
}

// divideHost counts the ranks that may use each core of this host.
func (s *session) divideHost() error {
	var host uintptr
	if err := call("MPI_Comm_split_type", s.commSplitType, s.world, s.sameHost, 0, s.noInfo, uintptr(unsafe.Pointer(&host))); err != nil {
		return err
	}
	own := make([]float32, maxCores)
	for core := range own {
		if mayUse(core) {
			own[core] = 1
		}
	}
	users := slices.Clone(own)
	if err := call("MPI_Allreduce", s.allreduce, s.inPlace, uintptr(unsafe.Pointer(&users[0])), maxCores, s.float, s.sum, host); err != nil {
		return err
	}
	shareCores(own, users)
	return nil
}

func (s *session) allReduce(a *array.Array) error {
	datatype, width := s.float, a.DType().Size()
	if a.DType() == array.Float64 {
		datatype = s.double
	}
	return s.exchange(a.Bytes(), func(part []byte) error {
		return call("MPI_Allreduce", s.allreduce, s.inPlace, uintptr(unsafe.Pointer(&part[0])), uintptr(len(part)/width), datatype, s.sum, s.world)
	})
}

func (s *session) broadcast(data []byte, root int) error {
	return s.exchange(data, func(part []byte) error {
		return call("MPI_Bcast", s.bcast, uintptr(unsafe.Pointer(&part[0])), uintptr(len(part)), s.byte, uintptr(root), s.world)
	})
}

// exchange runs a collective on each message's worth of data.
func (s *session) exchange(data []byte, collective func(part []byte) error) error {
	return s.do(func() error {
		if err := s.awaitAll(); err != nil {
			return err
		}
		for part := range slices.Chunk(data, maxMessage) {
			if err := collective(part); err != nil {
				return err
			}
		}
		return nil
	})
}

// awaitAll sleeps until every rank has arrived. MPI would wait by spinning, on
// a core that the backward pass needs.
func (s *session) awaitAll() error {
	var request uintptr
	var status [8]int64 // room for an MPI_Status
	var done int32
	began := time.Now()
	err := call("MPI_Ibarrier", s.ibarrier, s.world, uintptr(unsafe.Pointer(&request)))
	for polls := 0; err == nil && done == 0; polls++ {
		if polls >= eagerPolls {
			nap(min(max(time.Since(began)/8, minNap), maxNap))
		}
		err = call("MPI_Test", s.test, uintptr(unsafe.Pointer(&request)), uintptr(unsafe.Pointer(&done)), uintptr(unsafe.Pointer(&status)))
	}
	return err
}

// nap is time.Sleep for less than the millisecond to which an idle runtime rounds.
func nap(d time.Duration) {
	timeout := unix.NsecToTimeval(int64(d))
	_, _ = unix.Select(0, nil, nil, nil, &timeout) // a signal only ends the nap early
}

func (s *session) end() error {
	defer close(s.calls)
	return s.do(func() error {
		defer s.runExitHandlers()
		return call("MPI_Finalize", s.finalize)
	})
}
