package reprise

import (
	"context"
	"slices"
	"time"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/compile/loops"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Program is a compiled graph. Concurrent runs each get an arena of their own.
type Program struct {
	_ sealed.Growable

	code        compile.Executable
	outputs     []graph.Type
	nodes       int
	flops       float64
	compileTime time.Duration
	remarks     loops.Remarks
}

// Run computes the outputs, in new arrays that belong to the caller. It does
// not change the inputs, and ignores those that the program does not read.
func (p *Program) Run(ctx context.Context, inputs array.Map) ([]*array.Array, error) {
	if err := p.code.Fits(); err != nil {
		return nil, err
	}
	outputs := make([]*array.Array, len(p.outputs))
	for i, t := range p.outputs {
		outputs[i] = array.Zeros(t.DType, t.Shape...)
	}
	if err := p.RunInto(ctx, inputs, outputs); err != nil {
		return nil, err
	}
	return outputs, nil
}

// RunInto is Run that writes into the caller's arrays, and once warm allocates
// nothing. An output may be the same array as an input. After an error the
// outputs hold nothing of use.
func (p *Program) RunInto(ctx context.Context, inputs array.Map, outputs []*array.Array) error {
	return p.code.Run(ctx, inputs, outputs)
}

// Outputs returns the types of the outputs.
func (p *Program) Outputs() []graph.Type { return slices.Clone(p.outputs) }
