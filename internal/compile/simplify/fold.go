package simplify

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
)

// maxFoldedSize bounds, in elements, what folding computes and adds to a program at one node.
const maxFoldedSize = 4096

// FoldConstants computes at compile time the ops that read only constants and cannot fail.
func FoldConstants(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	for _, n := range r.Nodes() {
		if isFoldable(n, n.Inputs()) {
			return w.Rewrite(r, fold)
		}
	}
	return r, nil
}

func fold(b *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
	if !isFoldable(n, inputs) {
		return nil
	}
	values, err := eval.Compute(n, lists.Map(inputs, (*graph.Node).Constant))
	if err != nil { // The op is faulty, which the back end explains.
		return nil
	}
	return lists.Map(values, b.Graph.Const)
}

func isFoldable(n *graph.Node, inputs []*graph.Node) bool {
	return n.Op().Infallible && ir.Fusable(n) && n.Shape().Size() <= maxFoldedSize &&
		lists.Every(inputs, func(in *graph.Node) bool { return in.Constant() != nil && broadcasts(in, n) })
}

func broadcasts(in, to *graph.Node) bool {
	shape, err := array.Broadcast(in.Shape(), to.Shape())
	return err == nil && shape.Equal(to.Shape())
}
