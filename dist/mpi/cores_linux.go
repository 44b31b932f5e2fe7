//go:build amd64 || arm64

package mpi

import "golang.org/x/sys/unix"

// mayUse reports whether the launcher lets this process run on a core.
func mayUse(core int) bool {
	var allowed unix.CPUSet
	return unix.SchedGetaffinity(0, &allowed) == nil && allowed.IsSet(core)
}
