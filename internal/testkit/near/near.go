// Package near compares arrays up to rounding errors.
package near

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// The relative errors that a short computation may have.
const (
	tolerance32 = 2e-4
	tolerance64 = 1e-9
)

// All is Array for each pair of two lists.
func All(got, want []*array.Array, slack float64) error {
	if len(got) != len(want) {
		return errors.Errorf("got %d outputs, want %d", len(got), len(want))
	}
	for i := range got {
		if err := Array(got[i], want[i], slack); err != nil {
			return errors.Wrapf(err, "output %d", i)
		}
	}
	return nil
}

// Array returns an error unless got has the type, shape and values of want.
// NaNs, infinities and all but floats must match exactly. The tolerance of
// floats is multiplied by slack.
func Array(got, want *array.Array, slack float64) error {
	if got.Equal(want) {
		return nil
	}
	if got == nil || want == nil || !graph.TypeOf(got).Equal(graph.TypeOf(want)) || !want.DType().IsFloat() {
		return errors.Errorf("got %v, want %v", got, want)
	}
	tolerance := slack * tolerance64
	if want.DType() == array.Float32 {
		tolerance = slack * tolerance32
	}
	// An element may be small only because greater terms cancelled.
	floor := 0.1 * (0.1 + greatestFinite(want))
	for i := range want.Size() {
		g, w := got.Float(i), want.Float(i)
		same := g == w || math.IsNaN(g) && math.IsNaN(w)
		if within := !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*(math.Abs(w)+floor); !same && !within {
			return errors.Errorf("element %d of %v is %v, want %v", i, graph.TypeOf(want), g, w)
		}
	}
	return nil
}

func greatestFinite(a *array.Array) float64 {
	greatest := 0.0
	for i := range a.Size() {
		if v := math.Abs(a.Float(i)); v > greatest && !math.IsInf(v, 0) {
			greatest = v
		}
	}
	return greatest
}
