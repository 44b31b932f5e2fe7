package reprise

import (
	"io"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Options adjusts compilation. The zero value is the fastest at full precision.
type Options struct {
	_ sealed.Growable

	// MemoryBudget bounds the arena of a run, in bytes. To meet it, values of
	// the forward pass are computed again for the backward pass rather than kept.
	// Zero means no bound.
	MemoryBudget int

	// Precision trades accuracy for speed and memory.
	Precision Precision

	// Device is where the program runs. Variables move there and back by
	// themselves. With CheckFinite the program runs on the CPU all the same.
	Device Device

	// CheckFinite stops a run at the first op that gives a NaN or an infinity,
	// with an error that names it and wraps ErrNotFinite. An op may pass on the −∞
	// of a mask. Ops run one by one, so the program is slow and MemoryBudget is ignored.
	CheckFinite bool

	// OutputsOnly leaves out the graph's assignments, such as an optimizer's step,
	// and the effects that no output needs. It is for looking at a training graph.
	OutputsOnly bool

	// Profile times every instruction, for Program.Profile.
	Profile bool

	// Verify checks the graph after every pass. It is for the authors of ops.
	Verify bool

	// Dump gets the program as text after each pass of the compiler. If it is
	// nil, the text is added to the file that the environment variable
	// REPRISE_DUMP names, if any; "-" is standard error. The text is for
	// people, and may differ from release to release.
	Dump io.Writer

	// NoOutlining keeps repeats spelled out, rather than as loops and calls.
	NoOutlining bool
	// NoBatching keeps every product inside its loop. It also keeps sums out
	// of fused loops. Both reorder sums, so of the three options here only this one changes rounding.
	NoBatching bool
	// NoFusion runs elementwise ops one by one.
	NoFusion bool

	// NoWeightCopies has products lay out a weight in each run, rather than keep a
	// second copy of it. That saves the memory, and costs time where a batch has few rows.
	NoWeightCopies bool
}

// Compile returns a program that computes the outputs. Each run also carries
// out the assignments and effects of their graph. If building the graph
// failed, the error is its first fault, a *graph.Error.
func Compile(outputs []*graph.Node, options Options) (*Program, error) {
	if len(outputs) == 0 {
		return nil, errors.New("Compile needs an output to find the graph by; for a program that only assigns, name any of its nodes")
	}
	return compileGraph(graph.Of(outputs...), outputs, options.newBackend(), options)
}

func compileGraph(g *graph.Graph, outputs []*graph.Node, backend compile.Backend, options Options) (*Program, error) {
	start := time.Now()
	if len(outputs) > 0 {
		graph.Check("Compile", outputs...)
	}
	for _, err := range []error{g.Err(), faultOf(g, outputs)} {
		if err != nil {
			return nil, errors.WithStack(err)
		}
	}
	if options.MemoryBudget < 0 {
		return nil, errors.Errorf("the memory budget is negative: %d", options.MemoryBudget)
	}
	if options.Precision > MixedBFloat16 {
		return nil, errors.Errorf("there is no %v", options.Precision)
	}
	if options.Dump == nil {
		options.Dump = dumpFromEnvironment()
	}
	result, err := compile.Compile(g, outputs, backend, options.passes())
	if over := (*compile.OverBudgetError)(nil); errors.As(err, &over) {
		return nil, errors.WithStack(&BudgetError{Budget: options.MemoryBudget, Least: over.Least})
	}
	if err != nil {
		return nil, err
	}
	p := &Program{
		code:        result.Executable,
		outputs:     ir.TypesOf(outputs),
		nodes:       result.Nodes,
		flops:       result.ProductFLOPs,
		compileTime: time.Since(start),
		remarks:     result.Remarks,
	}
	if p.warnIfSpelledOut(); !options.OutputsOnly {
		warnIfTrainsUnasked(g, outputs)
	}
	return p, nil
}

// faultOf refuses outputs that are not nodes of g.
func faultOf(g *graph.Graph, outputs []*graph.Node) error {
	i := slices.IndexFunc(outputs, func(n *graph.Node) bool { return n.Graph() != g })
	switch {
	case i < 0:
		return nil
	case outputs[i].Graph().Err() != nil:
		return outputs[i].Graph().Err()
	default:
		return errors.Errorf("output %d is a node of another graph", i)
	}
}

func (o Options) passes() compile.Options {
	passes := compile.Options{Mixed: o.Precision == MixedBFloat16, CheckFinite: o.CheckFinite, Profile: o.Profile, Verify: o.Verify, Dump: o.Dump}
	passes.NoWeightCopies, passes.OutputsOnly, passes.OnDevice = o.NoWeightCopies, o.OutputsOnly, o.onDevice()
	if !o.CheckFinite {
		passes.Outline, passes.Batch, passes.Fuse, passes.MemoryBudget = !o.NoOutlining, !o.NoBatching, !o.NoFusion, o.MemoryBudget
	}
	return passes
}
