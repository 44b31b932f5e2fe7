// Package cpu is the back end for this machine's processors. It runs the passes
// that only a CPU wants, has package lower make code, and runs that on package vm.
package cpu

import (
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu/lower"
	"github.com/reprise-ml/reprise/internal/cpu/vm"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// Backend implements compile.Backend.
type Backend struct{}

func passes(o compile.Options) []compile.NamedPass {
	return []compile.NamedPass{
		// Staging has left only the products that must stay in a loop.
		{Name: "pack weights", Enabled: o.Batch, Run: packWeights},
	}
}

// Build implements compile.Backend.
func (Backend) Build(c *compile.Compiler, p compile.Program) (_ compile.Executable, err error) {
	if err := kernel.Err(); err != nil {
		return nil, err
	}
	if p, err = c.Run(passes(c.Options), p); err != nil {
		return nil, err
	}
	code, err := lower.Lower(p, lower.Options{Fuse: c.Fuse, CheckFinite: c.CheckFinite})
	if err != nil {
		return nil, err
	}
	return vm.NewProgram(code, c.Profile), nil
}
