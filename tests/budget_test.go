package tests

import (
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// leastBudget asks for the impossible, to be told what is possible.
func leastBudget(t *testing.T, outputs []*graph.Node) int {
	t.Helper()
	_, err := reprise.Compile(outputs, reprise.Options{MemoryBudget: 1, Verify: true})
	var refusal *reprise.BudgetError
	if !errors.As(err, &refusal) {
		t.Fatalf("a budget of one byte gave %v", err)
	}
	return refusal.Least
}

func TestBudgetRecomputes(t *testing.T) {
	for name, loss := range map[string]func(*model) *graph.Node{
		"lstm":                     func(m *model) *graph.Node { return lstmLoss(m, 64) },
		"gru with dropout":         func(m *model) *graph.Node { return gruLoss(m, 32) },
		"transformer with dropout": func(m *model) *graph.Node { return transformerLoss(m, 12) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(2, array.Float64)
			outputs := []*graph.Node{descend(m, loss(m))}
			free, least := compiled(t, outputs, reprise.Options{}), leastBudget(t, outputs)
			if 10*least > 7*free.Stats().ArenaBytes {
				t.Errorf("the least budget is %d bytes, of %d without one", least, free.Stats().ArenaBytes)
			}
			for _, budget := range []int{least, (least + free.Stats().ArenaBytes) / 2} {
				tight := compiled(t, outputs, reprise.Options{MemoryBudget: budget})
				if tight.Stats().ArenaBytes > budget {
					t.Errorf("the arena has %d bytes under a budget of %d", tight.Stats().ArenaBytes, budget)
				}
				requireClose(t, tight, m.ran(t, tight), m.ran(t, free), m.rounding())
			}
			if _, err := reprise.Compile(outputs, reprise.Options{MemoryBudget: least - 1}); err == nil {
				t.Errorf("a budget below the least, %d, was met", least)
			}
		})
	}
}

func TestWithoutBatchingABudgetChangesNoBit(t *testing.T) {
	m := newModel(2, array.Float32)
	outputs := []*graph.Node{descend(m, lstmLoss(m, 64))}
	free := compiled(t, outputs, reprise.Options{NoBatching: true})
	tight := compiled(t, outputs, reprise.Options{NoBatching: true, MemoryBudget: free.Stats().ArenaBytes * 3 / 4})
	requireClose(t, tight, m.ran(t, tight), m.ran(t, free), 0)
}
