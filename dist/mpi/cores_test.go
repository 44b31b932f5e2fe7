//go:build (linux || darwin) && (amd64 || arm64)

package mpi

import "testing"

func TestThreadsFor(t *testing.T) {
	for _, c := range []struct {
		own, users  []float32
		quota, want int
	}{
		{[]float32{1, 1, 1, 1}, []float32{1, 1, 1, 1}, 4, 4},
		{[]float32{1, 1, 1, 1}, []float32{2, 2, 2, 2}, 4, 2},
		{[]float32{1, 1, 0, 0}, []float32{1, 1, 1, 1}, 2, 2}, // pinned by the launcher
		{[]float32{1, 1, 1, 1}, []float32{9, 9, 9, 9}, 4, 1},
		{[]float32{1, 1, 1, 1}, []float32{2, 2, 2, 2}, 2, 1}, // in a container with two cores' worth
		{[]float32{1, 1, 1, 1, 1, 1}, []float32{3, 3, 3, 3, 3, 3}, 6, 2},
	} {
		if got := threadsFor(c.own, c.users, c.quota); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
