package tests

import (
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/graph"
)

// leastBudget asks for the impossible, to be told what is possible.
func leastBudget(t *testing.T, outputs []*graph.Node) int {
	t.Helper()
	_, err := reprise.CompileWith(outputs, reprise.Options{MemoryBudget: 1, Verify: true})
	var refusal *reprise.BudgetError
	if !errors.As(err, &refusal) {
		t.Fatalf("a budget of one byte gave %v", err)
	}
	return refusal.Least
}
