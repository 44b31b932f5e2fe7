// Package compile is the list of passes that turn a graph into code.
//
// Every pass maps a region to a new one with the same parameters and results,
// and never changes the one it was given.
package compile

import (
	"fmt"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/cpu/lower"
	"github.com/reprise-ml/reprise/internal/cpu/vm"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Options selects the passes.
type Options struct {
	Outline, Batch, Fuse bool
	CheckFinite          bool
	Verify               bool
	MemoryBudget         int
}

type pass struct {
	name    string
	enabled func(Options) bool
	run     func(c *compiler, r *graph.Region) (*graph.Region, error)
}

var passes = []pass{
	// First, since loops are found in the order in which nodes were built, and
	// every later pass then runs once per body.
	{"roll loops", func(o Options) bool { return o.Outline }, (*compiler).rollLoops},
	// Also drops what a Scan computes in vain, so it runs without Batch too.
	{"stage loops", func(Options) bool { return true }, (*compiler).stageLoops},
	// After staging, which turns the parts of all turns into a few large ones.
	{"join parts", func(o Options) bool { return o.Batch }, (*compiler).joinParts},
	// After joining, so that the gradient of looked-up rows is a concatenation of products.
	{"multiply tables", func(o Options) bool { return o.Batch }, (*compiler).multiplyTables},
	// After staging, which leaves only the products that must stay in a loop.
	{"pack weights", func(o Options) bool { return o.Batch }, (*compiler).packWeights},
	// Not when checking: pooling first would report a −Inf that the ReLU hides.
	{"pool first", func(o Options) bool { return o.Fuse && !o.CheckFinite }, (*compiler).poolFirst},
	// Last, because nothing is fused or batched across a call.
	{"outline calls", func(o Options) bool { return o.Outline }, (*compiler).outlineCalls},
}

type compiler struct {
	options Options
	regions regionSet
	// recomputing stops equal nodes from being merged, which would undo it.
	recomputing bool
}

// Result is compiled code, and the size of the graph that it came from.
type Result struct {
	Code  *vm.Code
	Nodes int
}

// OverBudgetError says that a program does not fit its memory budget.
type OverBudgetError struct{ Least int }

func (e *OverBudgetError) Error() string { return fmt.Sprintf("the program needs %d bytes", e.Least) }

// Compile returns the code for outputs, and for the effects and assignments of g.
func Compile(g *graph.Graph, outputs []*graph.Node, options Options) (result Result, err error) {
	defer func() {
		if r := recover(); r != nil { // from the rules of a user's op
			err = errors.Errorf("panic while compiling: %v", r)
		}
	}()
	if err := kernel.Err(); err != nil {
		return result, err
	}
	c := &compiler{options: options, regions: newRegionSet()}
	program, nodes, err := c.extract(g, outputs)
	if err != nil {
		return result, err
	}
	code, err := c.finish(program)
	if err == nil && options.MemoryBudget > 0 && code.ArenaBytes() > options.MemoryBudget {
		code, err = c.fitBudget(program, code.ArenaBytes())
	}
	return Result{code, nodes}, err
}

func (c *compiler) finish(program lower.Program) (*vm.Code, error) {
	for _, p := range passes {
		if !p.enabled(c.options) {
			continue
		}
		var err error
		if program.Main, err = c.everywhere(p, program.Main, map[*graph.Region]*graph.Region{}); err != nil {
			return nil, errors.WithMessage(err, p.name)
		}
		if c.options.Verify {
			if err := sealed.Open(program.Main).Verify(); err != nil {
				return nil, errors.WithMessagef(err, "after the pass %q", p.name)
			}
		}
	}
	return lower.Lower(program, lower.Options{Fuse: c.options.Fuse, CheckFinite: c.options.CheckFinite})
}

// fitBudget cuts loops into ever more blocks, since fewer blocks batch better.
func (c *compiler) fitBudget(program lower.Program, least int) (*vm.Code, error) {
	c.recomputing = true
	flat := newSequence(program.Main)
	loops := forwardLoops(flat)
	longest := 0
	for _, loop := range loops {
		longest = max(longest, loop.turns)
	}
	// Past some number of blocks, what is saved at their ends outweighs what is inside one.
	for blocks, worse := 2, 0; blocks < 2*longest && worse < 2; blocks *= 2 {
		var err error
		if program.Main, err = c.recompute(flat, loops, blocks); err != nil {
			return nil, errors.WithMessage(err, "recompute")
		}
		code, err := c.finish(program)
		if err != nil || code.ArenaBytes() <= c.options.MemoryBudget {
			return code, err
		}
		if worse++; code.ArenaBytes() < least {
			least, worse = code.ArenaBytes(), 0
		}
	}
	return nil, &OverBudgetError{Least: least}
}
