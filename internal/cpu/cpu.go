// Package cpu is the back end for this machine's processors. It runs the passes
// that only a CPU wants, has package lower make code, and runs that on package vm.
package cpu

import (
	"log/slog"
	"sync"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu/lower"
	"github.com/reprise-ml/reprise/internal/cpu/vm"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/lists"
)

// Backend implements compile.Backend. Its programs share their working memory.
type Backend struct{ workspaces vm.Workspaces }

// New returns a back end that shares nothing with others.
func New() Backend { return Backend{vm.NewWorkspaces()} }

func passes(o compile.Options, p compile.Program) []compile.NamedPass {
	return []compile.NamedPass{
		// Staging has left only the products that must stay in a loop.
		{Name: "pack weights", Enabled: o.Batch, Run: packWeights(p.Main, keptParams(p, o))},
	}
}

// Build implements compile.Backend.
func (b Backend) Build(c *compile.Compiler, p compile.Program) (_ compile.Executable, err error) {
	if err := kernel.Err(); err != nil {
		return nil, err
	}
	if c.Mixed && !kernel.FastBFloat16() {
		tellOfSlowBFloat16()
	}
	if p, err = c.Run(passes(c.Options, p), p); err != nil {
		return nil, err
	}
	code, err := lower.Lower(p, lower.Options{Fuse: c.Fuse, FuseSums: c.Batch, CheckFinite: c.CheckFinite})
	if err != nil {
		return nil, err
	}
	return vm.NewProgram(code, vm.Options{Workspaces: b.workspaces, Timed: c.Profile, KeepLayouts: keepsLayouts(p, c.Options)}), nil
}

var tellOfSlowBFloat16 = sync.OnceFunc(func() {
	slog.Warn("reprise: this CPU has no instructions for bfloat16, so mixed precision saves memory but gains no speed", "isa", kernel.ISA())
})

// keepsLayouts reports whether the weights are likely to stay as they are for
// many runs. A training graph that assigns none has another program do so.
func keepsLayouts(p compile.Program, o compile.Options) bool {
	return p.Mode != graph.Training && !o.NoWeightCopies
}

// keptParams marks the parameters of the main region whose layouts are kept between runs.
func keptParams(p compile.Program, o compile.Options) []bool {
	kept := lists.Map(p.Leaves, func(leaf *graph.Node) bool { return keepsLayouts(p, o) && leaf.Variable() != nil })
	for _, u := range p.Updates {
		for _, target := range u.Targets {
			kept[p.Main.Results()[target].ID()] = false
		}
	}
	return kept
}
