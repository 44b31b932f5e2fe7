// Package loops holds the passes about repeats: it rolls those that stand back
// to back into loops, takes out of loops what need not be in them, and turns
// the other repeats into calls.
package loops

import (
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/outline"
)

// Shorter repeats gain nothing as loops, and lose fusion with their neighbours.
const minLoopOps = 32

// Find returns the repeats of a sequence that are worth rolling, in order.
func Find(s *ir.Sequence) ([]outline.Loop, error) {
	if len(s.Ops) < minLoopOps {
		return nil, nil
	}
	return find(s, turnKinds(s.Ops))
}

func find(s *ir.Sequence, kinds []int32) ([]outline.Loop, error) {
	return outline.FindLoops(abstract(s, kinds), outline.LoopOptions{
		MinOps: minLoopOps,
		Bytes:  func(v outline.Value) int64 { return int64(s.Output(v.Op, v.Output).Type().Bytes()) },
	})
}

// abstract describes the kinds and the wiring of a sequence to package outline.
func abstract(s *ir.Sequence, kinds []int32) []outline.Op {
	operands := 0
	for _, n := range s.Ops {
		operands += len(n.Inputs())
	}
	ops, values := make([]outline.Op, len(s.Ops)), make([]outline.Value, 0, operands)
	for at, kind := range kinds {
		n, first := s.Ops[at], len(values)
		for _, in := range n.Inputs() {
			value := outline.Value{Op: s.Position[in.ID()], Output: in.Index()}
			if value.Op < 0 {
				value.Op = -1 - in.ID()
			}
			values = append(values, value)
		}
		ops[at] = outline.Op{Kind: int(kind), Inputs: values[first:], Barrier: ir.IsBarrier(n)}
	}
	return ops
}
