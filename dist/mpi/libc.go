//go:build (linux || darwin) && (amd64 || arm64)

package mpi

import (
	"unsafe"

	"github.com/ebitengine/purego"
)

// saveSignalHandlers returns a function that puts Go's handlers back. MPICH installs one
// for SIGUSR1 that would run on a goroutine's stack, and keep the signal from package os/signal.
func saveSignalHandlers() (restore func()) {
	const signals = 32
	saved := new([signals][32]uint64) // room for a struct sigaction
	sigaction, err := purego.Dlsym(purego.RTLD_DEFAULT, "sigaction")
	// It fails for the signals that can have no handler.
	for signal := 1; err == nil && signal < signals; signal++ {
		_ = call("sigaction", sigaction, uintptr(signal), 0, uintptr(unsafe.Pointer(&saved[signal])))
	}
	return func() {
		for signal := 1; err == nil && signal < signals; signal++ {
			_ = call("sigaction", sigaction, uintptr(signal), uintptr(unsafe.Pointer(&saved[signal])), 0)
		}
	}
}

// runExitHandlers does what C's exit would, and Go's does not. From version 4.3 on, MPICH takes its leave
// of the launcher only then; without that, the first rank to exit gets the others killed.
func (l *library) runExitHandlers() {
	if finalize, err := purego.Dlsym(purego.RTLD_DEFAULT, "__cxa_finalize"); err == nil && familyOf(l.version()) == mpich {
		purego.SyscallN(finalize, 0)
	}
}
