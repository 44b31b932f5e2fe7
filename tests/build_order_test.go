package tests

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// rebuiltAtRandom builds what a loss needs again, in a random order in which it
// can be built, and with the operands of commutative ops in either order.
func rebuiltAtRandom(rng *rand.Rand, loss *graph.Node) *graph.Node {
	made, waiting, readers := map[*graph.Node]*graph.Node{}, map[*graph.Node]int{}, map[*graph.Node][]*graph.Node{}
	var ready []*graph.Node
	for _, n := range graph.Ancestors(loss) {
		if waiting[n] = len(n.Inputs()); waiting[n] == 0 {
			ready = append(ready, n)
		}
		for _, in := range n.Inputs() {
			readers[in] = append(readers[in], n)
		}
	}
	for len(ready) > 0 {
		i := rng.IntN(len(ready))
		n := ready[i]
		ready = slices.Delete(ready, i, i+1)
		switch inputs := lists.Map(n.Inputs(), func(in *graph.Node) *graph.Node { return made[in] }); {
		case len(inputs) == 0:
			made[n] = n
		case n.Op().Commutative && rng.IntN(2) == 0:
			made[n] = graph.Apply(n.Op(), n.Attrs(), inputs[1], inputs[0])
		default:
			made[n] = sealed.Open(n.Graph()).Copy(n, inputs...)
		}
		for _, reader := range readers[n] {
			if waiting[reader]--; waiting[reader] == 0 {
				ready = append(ready, reader)
			}
		}
	}
	return made[loss]
}

func TestTheOrderOfBuildingDoesNotMatter(t *testing.T) {
	const steps, shuffles = 48, 3
	for name, build := range map[string]func(*model, int) *graph.Node{
		"lstm": lstmLoss, "bidirectional gru": gruLoss, "interleaved layers": interleavedLoss, "transformer": transformerLoss,
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(1, array.Float64)
			loss := build(m, steps)
			written := compiled(t, withGradients(m, loss), reprise.Options{})
			want := m.ran(t, written)
			var sizes []int
			for range shuffles {
				program := compiled(t, withGradients(m, rebuiltAtRandom(m.rng, loss)), reprise.Options{})
				requireClose(t, program, m.ran(t, program), want, m.rounding())
				sizes = append(sizes, program.Stats().Instructions)
			}
			if limit := 2 * written.Stats().Instructions; slices.Min(sizes) != slices.Max(sizes) || sizes[0] > limit {
				t.Errorf("shuffled orders give %v instructions; want one size, of at most %d", sizes, limit)
			}
		})
	}
}
