// Package compile holds the one list of passes that know no device, and the
// interface of the back ends that take over from there.
package compile

import (
	"cmp"
	"fmt"
	"io"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile/loops"
	"github.com/reprise-ml/reprise/internal/compile/memory"
	"github.com/reprise-ml/reprise/internal/compile/precision"
	"github.com/reprise-ml/reprise/internal/compile/simplify"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Options selects the passes, and what the code does besides its work.
type Options struct {
	Outline, Batch, Fuse bool
	Mixed                bool // precision
	CheckFinite, Profile bool
	Verify, OutputsOnly  bool
	NoWeightCopies       bool
	OnDevice             bool // and not on the CPU
	MemoryBudget         int
	Without              string    // names a pass to leave out, so that tests can tell that no other depends on it
	Dump                 io.Writer // gets the program as text after each pass, unless it is nil
}

// A NamedPass is a pass, and whether the options ask for it.
type NamedPass struct {
	Name    string
	Enabled bool
	Run     ir.Pass
}

func (c *Compiler) passes() []NamedPass {
	o, batchBytes := c.Options, 0
	if o.Batch {
		batchBytes = c.batchBytes
	}
	return []NamedPass{
		// First, while a part's nodes are as they were built.
		{"recompute checkpoints", !o.CheckFinite, memory.RecomputeMarked},
		// Before staging, which would widen a whole weight once, ahead of its loop.
		{"read stored", true, simplify.ReadStored},
		// Before rolling, since it gives the turns of a loop the same shapes.
		{"flatten chains", true, simplify.FlattenChains},
		// Early, since loops are first sought in the order in which nodes were built, and
		// every later pass then runs once per body.
		{"roll loops", o.Outline, loops.Roll(batchBytes, &c.remarks)},
		// Staging batches no loop that would stack more.
		{"split loops", o.Batch, loops.SplitForBatching(batchBytes)},
		// Also drops what a Scan computes in vain, so it runs without Batch too.
		{"stage loops", true, loops.Stage(batchBytes)},
		// After staging, which takes out of loops what is the same in every turn.
		// Not when checking, which has to see every op.
		{"fold constants", !o.CheckFinite, simplify.FoldConstants},
		// After staging, which turns the parts of all turns into a few large ones.
		{"join parts", o.Batch, simplify.JoinParts},
		// After joining, so that the gradient of looked-up rows is a concatenation of products.
		// Not on a device, where products are cheap and sums into a few rows wait for each other.
		{"multiply tables", o.Batch && !o.OnDevice, simplify.MultiplyTables},
		// Not when checking: pooling first would report a −Inf that the ReLU hides.
		{"pool first", o.Fuse && !o.CheckFinite, simplify.PoolFirst},
		// After all that moves products, and after staging, which decides what loops keep.
		{"mix precision", o.Mixed, precision.Mix},
		// Last, because nothing is fused or batched across a call.
		{"outline calls", o.Outline, loops.OutlineCalls},
	}
}

// A Compiler is the state of one compilation.
type Compiler struct {
	Options
	backend    Backend
	rewriter   *ir.Rewriter
	batchBytes int // what batching a loop may stack
	remarks    loops.Remarks
	dumped     string // the latest text
	dumpErr    error
}

// Result is an executable, the size of the graph that it came from, and its arithmetic.
type Result struct {
	Executable
	Nodes        int
	ProductFLOPs float64
	Remarks      loops.Remarks // on what was not rolled or batched
}

// Intercept may replace the code of each program. Only tests set it, to try all of theirs on another device too.
var Intercept func(g *graph.Graph, outputs []*graph.Node, options Options, code Executable) Executable

// Compile returns the code for outputs, and for the effects and assignments of g.
func Compile(g *graph.Graph, outputs []*graph.Node, backend Backend, options Options) (result Result, err error) {
	defer func() {
		if r := recover(); r != nil { // from the rules of a user's op
			err = errors.Errorf("panic while compiling: %v", r)
		}
	}()
	c := &Compiler{Options: options, backend: backend, rewriter: ir.NewRewriter(), batchBytes: defaultBatchBytes}
	program, nodes, err := extract(c.rewriter, g, outputs, options)
	if err != nil {
		return result, err
	}
	c.dump("extract", program.String)
	result, err = c.finish(program)
	if err == nil && options.MemoryBudget > 0 && result.ArenaBytes() > options.MemoryBudget {
		result, err = c.fitBudget(program, result.ArenaBytes())
	}
	if result.Nodes = nodes; Intercept != nil && err == nil {
		result.Executable = Intercept(g, outputs, options, result.Executable)
	}
	return result, cmp.Or(err, c.dumpErr)
}

func (c *Compiler) finish(program Program) (_ Result, err error) {
	c.remarks = nil
	if program, err = c.Run(c.passes(), program); err != nil {
		return Result{}, err
	}
	if c.Batch {
		c.remarks.AddUnbatched(program.Main)
	}
	code, err := c.backend.Build(c, program)
	if err != nil {
		return Result{}, err
	}
	c.dump("the back end", func() string { return code.Listing().String() })
	return Result{Executable: code, ProductFLOPs: ir.ProductFLOPs(program.Main), Remarks: c.remarks}, nil
}

// Run takes the main region, and those inside it, through the passes that are enabled.
func (c *Compiler) Run(passes []NamedPass, program Program) (_ Program, err error) {
	for _, p := range passes {
		if !p.Enabled || p.Name == c.Without {
			continue
		}
		if program.Main, err = c.rewriter.Everywhere(p.Run, program.Main); err != nil {
			return program, errors.WithMessage(err, p.Name)
		}
		c.dump(p.Name, program.String)
		if c.Verify {
			if err := sealed.Open(program.Main).Verify(); err != nil {
				return program, errors.WithMessagef(err, "after the pass %q", p.Name)
			}
		}
	}
	return program, nil
}

func (c *Compiler) dump(after string, text func() string) {
	if c.Dump == nil || c.dumpErr != nil {
		return
	}
	shown := text()
	if shown == c.dumped {
		shown = "(no change)\n"
	} else {
		c.dumped = shown
	}
	_, err := fmt.Fprintf(c.Dump, "== after %s ==\n%s\n", after, shown)
	c.dumpErr = errors.Wrap(err, "writing the passes")
}
