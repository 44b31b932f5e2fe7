package schedule_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/schedule"
)

func TestOrderByStructureIgnoresTheGivenOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for name, model := range map[string]*tape{"one layer": gated(1, 50), "two layers": gated(2, 50), "transformer": transformer(24)} {
		var first []int
		for range 4 {
			g := shuffled(rng, model.Graph)
			for i, op := range g.Ops {
				kind := model.kinds[op.Writes[0]]
				g.Ops[i].Kind, g.Ops[i].Commutative = slices.Index(model.kinds, kind), kind == "add"
			}
			order, err := schedule.OrderByStructure(g)
			if err != nil {
				t.Fatal(err)
			}
			var values []int
			written := make([]bool, len(g.Sizes))
			for _, op := range order {
				if slices.ContainsFunc(g.Ops[op].Reads, func(v int) bool { return !written[v] }) {
					t.Fatalf("%s: op %d comes before what it reads", name, op)
				}
				written[g.Ops[op].Writes[0]], values = true, append(values, g.Ops[op].Writes[0])
			}
			if slices.Contains(written, false) || len(order) != len(g.Ops) {
				t.Fatalf("%s: the order is no permutation", name)
			}
			if first == nil {
				first = values
			}
			if !slices.Equal(values, first) {
				t.Errorf("%s: two shuffles give different orders", name)
			}
			if size := model.outlinedSize(t, g, order); 4*size > len(g.Ops) {
				t.Errorf("%s: %d ops outline to %d steps", name, len(g.Ops), size)
			}
		}
	}
}
