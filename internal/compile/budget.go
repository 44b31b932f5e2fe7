package compile

import (
	"fmt"
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/compile/memory"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// defaultBatchBytes bounds what batching a loop may stack, unless a budget asks for less.
const defaultBatchBytes = 256 << 20

// maxDeviceBlocks bounds the search where each try takes seconds, and more for each block.
const maxDeviceBlocks = 16

// OverBudgetError says that a program does not fit its memory budget.
type OverBudgetError struct{ Least int }

func (e *OverBudgetError) Error() string { return fmt.Sprintf("the program needs %d bytes", e.Least) }

// fitBudget tries ways to save memory, from the fastest on, for a program that
// needs free bytes without any. They do not depend on the budget, so the least
// that a refusal reports can be met, and nothing below it can.
func (c *Compiler) fitBudget(program Program, free int) (Result, error) {
	code, least, err := c.tryBlocks(program, free)
	if err == nil && least > c.MemoryBudget && c.Batch {
		batched := least
		c.Batch = false
		code, least, err = c.tryBlocks(program, free)
		least = min(least, batched)
	}
	if err == nil && least > c.MemoryBudget {
		return Result{}, &OverBudgetError{Least: min(least, free)}
	}
	return code, err
}

// tryBlocks cuts a program into ever more blocks, since fewer batch better and repeat
// less, until it fits. It returns the last code, and the least memory that any took.
func (c *Compiler) tryBlocks(program Program, free int) (code Result, least int, err error) {
	least = math.MaxInt
	// Past some number of blocks, what is saved at their ends outweighs what is inside one.
	for blocks, worse := 1, 0; worse < 2 && least > c.MemoryBudget && (!c.OnDevice || blocks <= maxDeviceBlocks); blocks *= 2 {
		c.batchBytes = min(mathx.CeilDiv(free, max(blocks, 2)), defaultBatchBytes)
		if code, err = c.finishInBlocks(program, blocks); err != nil {
			return Result{}, 0, err
		}
		if worse++; code.ArenaBytes() < least {
			least, worse = code.ArenaBytes(), 0
		}
	}
	return code, least, nil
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
