package kernel

import (
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
)

func TestAdamInPlaceEqualsItsFourLoops(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkAdam[float32](t)
		checkAdam[float64](t)
	})
}

func checkAdam[T array.Float](t *testing.T) {
	rng, factors := newRand(), [4]T{0.9, 0.1, 0.999, 0.001}
	for n := range 70 {
		n += n / 69 * 2 * callLen
		random := func() []T { return guarded(t, uniform[T](rng, n)) }
		got, grad, eps, size := AdamState[T]{random(), random(), random()}, random(), random(), random()
		want, direction := AdamState[T]{slices.Clone(got.Value), slices.Clone(got.Mean), slices.Clone(got.Square)}, make([]T, n)
		blendGo(want.Mean, want.Mean, grad, factors[0], factors[1])
		blendSquareGo(want.Square, want.Square, grad, factors[2], factors[3])
		divRootGo(direction, want.Mean, want.Square, eps)
		subProductGo(want.Value, want.Value, direction, size)

		Adam(got, got, grad, eps, size, factors)
		requireSame(t, slices.Concat(got.Value, got.Mean, got.Square), slices.Concat(want.Value, want.Mean, want.Square), n)
	}
}
