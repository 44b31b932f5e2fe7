package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
)

// SplitScans splits each loop of r into at most count shorter ones. The blocks of
// a backward pass read those of its forward pass, so no array holds all turns for it.
func SplitScans(w *ir.Rewriter, r *graph.Region, count int) (*graph.Region, error) {
	pieces := map[rowRange]*graph.Node{}
	return w.RewriteOps(r, ir.IsLoop, func(_ *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		return split(n, inputs, mathx.CeilDiv(n.Attrs().(attr.Loop).Turns, count), pieces)
	})
}

// rowRange is the rows [from, to) of a node.
type rowRange struct {
	whole    *graph.Node
	from, to int
}

// split builds the loop n as loops of at most length turns, or returns nil if it
// is that short. Blocks read their rows from pieces where they can, and leave
// there the rows that they stack.
func split(n *graph.Node, inputs []*graph.Node, length int, pieces map[rowRange]*graph.Node) []*graph.Node {
	loop := n.Attrs().(attr.Loop)
	if length >= loop.Turns {
		return nil
	}
	g, outputs := inputs[0].Graph(), slices.Clone(inputs[:loop.Carried])
	for _, stack := range n.Outputs()[loop.Carried:] {
		outputs = append(outputs, nodes.BroadcastTo(g.Const(array.Zeros(stack.DType())), stack.Shape()...))
	}
	starts := mathx.Below(mathx.CeilDiv(loop.Turns, length))
	if loop.Reverse {
		slices.Reverse(starts)
	}
	stacks := map[[2]int][]*graph.Node{} // by the rows of a block
	for _, i := range starts {
		from, to := i*length, min((i+1)*length, loop.Turns)
		block := loop
		block.Turns = to - from
		operands := slices.Concat(outputs[:loop.Carried], operandsOfTurns(loop, inputs, from, to, pieces))
		results := graph.ApplyN(ir.Loop, len(outputs), block, operands...)
		copy(outputs, results[:loop.Carried])
		// In place, since a concatenation would hold all rows twice.
		for k := loop.Carried; k < len(outputs); k++ {
			outputs[k] = nodes.UpdateAt(outputs[k], 0, g.Const(array.Scalar(int64(from))), results[k])
		}
		stacks[[2]int{from, to}] = results[loop.Carried:]
	}
	for rows, results := range stacks {
		for k, piece := range results {
			pieces[rowRange{outputs[loop.Carried+k], rows[0], rows[1]}] = piece
		}
	}
	return outputs
}

// operandsOfTurns returns the operands, but for the carried ones, that the turns [from, to) of a loop read.
func operandsOfTurns(loop attr.Loop, inputs []*graph.Node, from, to int, pieces map[rowRange]*graph.Node) (operands []*graph.Node) {
	for p := loop.Carried; p < len(loop.Body.Params()); p++ {
		first, _ := loop.Operands(p)
		switch in := inputs[first]; {
		case loop.IsTabled(p):
			operands = append(operands, inputs[first+from:first+to]...)
		case !loop.IsSliced(p):
			operands = append(operands, in)
		case pieces[rowRange{in, from, to}] != nil:
			operands = append(operands, pieces[rowRange{in, from, to}])
		case in.Constant() != nil: // stays one, for batching rules to read
			operands = append(operands, in.Graph().Const(array.Must(in.Constant().Rows(from, to))))
		default:
			operands = append(operands, nodes.Slice(in, 0, from, to))
		}
	}
	return operands
}
