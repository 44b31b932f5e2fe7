//go:build amd64 || arm64

package mpi

import "runtime"

// mayUse reports whether this process can run on a core: macOS pins nothing.
func mayUse(core int) bool { return core < runtime.NumCPU() }
