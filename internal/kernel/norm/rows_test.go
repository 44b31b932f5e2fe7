package norm

import (
	"math"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Package nodes checks the values. This covers sets that are large enough for partial sums.
func TestSetsOfRowsAreSeparate(t *testing.T) {
	const sets, rows, cols = 3, 150, 127
	wave := func(n int, step float64) []float64 {
		x := make([]float64, n)
		for i := range x {
			x[i] = math.Sin(step * float64(i))
		}
		return x
	}
	n := kernel.Norm[float64]{Weight: wave(cols, 1), Epsilon: 1e-5, Centred: true}
	grads := func(x, g []float64, sets int) Gradients[float64] {
		d := Gradients[float64]{make([]float64, len(x)), make([]float64, sets*cols), make([]float64, sets*cols)}
		RowsGrad(parallel.NewWorker(), n, d, x, g)
		return d
	}
	x, g := wave(sets*rows*cols, 2), wave(sets*rows*cols, 3)
	all := grads(x, g, sets)
	for set := range sets {
		part := func(x []float64) []float64 { return x[len(x)/sets*set:][:len(x)/sets] }
		alone := grads(part(x), part(g), 1)
		if !slices.Equal(part(all.X), alone.X) || !slices.Equal(part(all.Weight), alone.Weight) || !slices.Equal(part(all.Bias), alone.Bias) {
			t.Errorf("set %d has other gradients alone", set)
		}
	}
}
