package parallel

import (
	"sync/atomic"
	"time"
)

const (
	// Waking a parked goroutine takes tens of microseconds, longer than many
	// whole loops, so a waiter first spins for this long.
	spinTime = 250 * time.Microsecond

	spinsPerClockReading = 256
)

// The states of a signal.
const (
	quiet int32 = iota
	raised
	parked
)

// A signal wakes one waiting goroutine. Sends that nobody has yet waited for
// count as one.
type signal struct {
	state  atomic.Int32
	unpark chan struct{}
	_      [cacheLine - 16]byte
}

func newSignal() *signal { return &signal{unpark: make(chan struct{}, 1)} }

func (s *signal) send() {
	if s.state.Swap(raised) == parked {
		s.unpark <- struct{}{}
	}
}

func (s *signal) wait() {
	if !s.spin() && s.state.CompareAndSwap(quiet, parked) {
		<-s.unpark
	}
	s.state.Store(quiet)
}

// spin reports whether the signal was raised within spinTime.
func (s *signal) spin() bool {
	for deadline := now() + spinTime; now() < deadline; {
		for range spinsPerClockReading {
			if s.state.Load() == raised {
				return true
			}
		}
	}
	return false
}
