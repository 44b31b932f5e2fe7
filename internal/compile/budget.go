package compile

import (
	"fmt"
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/compile/memory"
)

// defaultBatchBytes bounds what batching a loop may stack, unless a budget asks for less.
const defaultBatchBytes = 256 << 20

// OverBudgetError says that a program does not fit its memory budget.
type OverBudgetError struct{ Least int }

func (e *OverBudgetError) Error() string { return fmt.Sprintf("the program needs %d bytes", e.Least) }

// fitBudget tries ways to save memory, from the fastest on, for a program that
// needs free bytes without any. They do not depend on the budget, so the least
// that a refusal reports can be met, and nothing below it can.
func (c *Compiler) fitBudget(program Program, free int) (Result, error) {
	least, batching := free, c.Batch
	for _, c.Batch = range []bool{true, false} {
		if c.Batch && !batching {
			continue
		}
		// Past some number of blocks, what is saved at their ends outweighs what is inside one.
		for blocks, best, worse := 1, math.MaxInt, 0; worse < 2; blocks *= 2 {
			c.batchBytes = min(max(free/max(blocks, 4), 1), defaultBatchBytes)
			code, err := c.finishInBlocks(program, blocks)
			if err != nil || code.ArenaBytes() <= c.MemoryBudget {
				return code, err
			}
			if worse++; code.ArenaBytes() < best {
				best, worse = code.ArenaBytes(), 0
			}
			least = min(least, best)
		}
	}
	return Result{}, &OverBudgetError{Least: least}
}

func (c *Compiler) finishInBlocks(program Program, blocks int) (_ Result, err error) {
	if c.rewriter.KeepEqualNodes = false; blocks > 1 {
		if program.Main, err = memory.Cut(c.rewriter, program.Main, blocks); err != nil {
			return Result{}, errors.WithMessage(err, "recompute")
		}
		c.dump(fmt.Sprintf("recompute in %d blocks", blocks), program.String)
	}
	return c.finish(program)
}
