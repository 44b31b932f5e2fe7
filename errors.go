package reprise

import (
	"fmt"

	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// ErrNotFinite is the cause of a run that [Options.CheckFinite] has stopped, and
// of a training step whose loss or gradient is NaN or infinite.
var ErrNotFinite = compile.ErrNotFinite

// BudgetError is the error for an [Options.MemoryBudget] that cannot be met.
type BudgetError struct {
	_ sealed.Growable

	Budget int // what was asked for, in bytes
	Least  int // the smallest budget that can be met
}

// Error gives both figures.
func (e *BudgetError) Error() string {
	return fmt.Sprintf("the program does not fit a memory budget of %d bytes; the least that it fits is %d", e.Budget, e.Least)
}
