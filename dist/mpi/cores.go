//go:build (linux || darwin) && (amd64 || arm64)

package mpi

import (
	"os"
	"runtime"

	"github.com/reprise-ml/reprise/internal/parallel"
)

// maxCores is the length of a list of cores, with 1 for each that a rank may use.
const maxCores = 1024

// threadsFor returns a rank's share of its cores, each of which is divided among
// its users. A quota, such as a container's, shrinks the share in proportion.
func threadsFor(own, users []float32, quota int) int {
	var cores, share float64
	for core, allowed := range own {
		if allowed > 0 {
			cores++
			share += 1 / float64(users[core])
		}
	}
	const rounding = 1e-6
	return max(1, int(share*min(1, float64(quota)/max(cores, 1))+rounding))
}

// shareCores limits the threads that compute. The scheduler gets one more, so
// that gradients can leave while all those are busy.
func shareCores(own, users []float32) {
	threads := runtime.GOMAXPROCS(0)
	if os.Getenv("GOMAXPROCS") == "" {
		threads = threadsFor(own, users, threads)
	}
	parallel.SetLimit(threads)
	runtime.GOMAXPROCS(threads + 1)
}
