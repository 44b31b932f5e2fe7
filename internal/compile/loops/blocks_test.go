package loops_test

import (
	"testing"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile/loops"
	"github.com/reprise-ml/reprise/internal/testkit/passtest"
	"github.com/reprise-ml/reprise/nodes"
)

// projecting is a loop of nine turns whose batching stacks a product of 64 bytes a turn.
func projecting(options nodes.ScanOptions) passtest.Function {
	return func(in *inputs) []*graph.Node {
		u := in.Floats(3, 8)
		_, all := nodes.Scan([]*graph.Node{in.Floats(2, 8)}, []*graph.Node{in.Floats(9, 2, 3)}, func(states, rows []*graph.Node) (next, outputs []*graph.Node) {
			h := []*graph.Node{nodes.Add(states[0], nodes.MatMul(rows[0], u))}
			return h, h
		}, options)
		return all
	}
}

func TestBatchingWithinALimit(t *testing.T) {
	forward := projecting(nodes.ScanOptions{})
	passtest.Run(t, loops.SplitForBatching(5*64), passtest.Cases{"split_in_two": forward, "split_in_reverse": projecting(nodes.ScanOptions{Reverse: true})})
	passtest.Run(t, loops.SplitForBatching(9*64), passtest.Cases{"split_leaves_what_fits": forward})
	passtest.Run(t, loops.SplitForBatching(2*64), passtest.Cases{"split_leaves_large_turns": forward})
	passtest.Run(t, loops.Stage(2*64), passtest.Cases{
		"stage_leaves_large_turns": forward,
		"stage_unchanged_state": func(in *inputs) []*graph.Node {
			final, _ := nodes.Scan([]*graph.Node{in.Floats(3), in.Floats(3)}, nil, func(states, _ []*graph.Node) (next, _ []*graph.Node) {
				return []*graph.Node{nodes.Mul(states[0], nodes.Cos(states[1])), states[1]}, nil
			}, nodes.ScanOptions{Turns: 4})
			return final
		},
	})
}
