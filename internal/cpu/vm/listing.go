package vm

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/lists"
)

// ArenaBytes returns the working memory of one run.
func (p *Program) ArenaBytes() int { return p.code.ArenaBytes() }

// Listing describes the code.
func (p *Program) Listing() compile.Listing {
	last := len(p.code.Bodies) - 1
	describe := func(instr Instr) compile.Step {
		step := compile.Step{
			Name: instr.Name, Node: instr.Node, Uses: slices.Clone(instr.Uses),
			Outputs: lists.Map(instr.Out, func(v graph.View) graph.Type { return v.Type }),
			Bodies:  lists.Map(instr.Bodies, func(b *Body) int { return last - b.Index }),
		}
		if len(instr.Out) == 0 { // a check of an update
			step.Outputs = []graph.Type{instr.Node.Type()}
		}
		if instr.Detail != nil {
			step.Detail = instr.Detail.String()
		}
		if instr.Loop != nil && !instr.Loop.While {
			step.Turns = instr.Loop.Turns
		}
		return step
	}
	listing := compile.Listing{Target: kernel.ISA(), Peak: p.code.Main().Peak}
	for _, body := range slices.Backward(p.code.Bodies) {
		listing.Bodies = append(listing.Bodies, lists.Map(body.Instrs, describe))
	}
	for _, update := range p.code.Commit {
		step := describe(update.Instr)
		step.Node, step.Turns = nil, len(update.Table)
		listing.Bodies[0] = append(listing.Bodies[0], step)
	}
	return listing
}
