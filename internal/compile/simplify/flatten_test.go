package simplify_test

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile/simplify"
	"github.com/reprise-ml/reprise/internal/testkit/passtest"
	"github.com/reprise-ml/reprise/nodes"
)

func TestFlattenChains(t *testing.T) {
	passtest.Run(t, simplify.FlattenChains, passtest.Cases{
		"flatten_a_result_that_grows_at_both_ends": func(in *passtest.Inputs) []*graph.Node {
			shared := nodes.Concat(0, in.Floats(1), in.Floats(2))
			all := nodes.Concat(0, nodes.Concat(0, in.Floats(3), nodes.Concat(0, shared, in.Floats(1))), in.Floats(2))
			return []*graph.Node{all, shared}
		},
		"flatten_slices_of_slices": func(in *passtest.Inputs) []*graph.Node {
			rest := nodes.Slice(nodes.Slice(in.Floats(9, 2), 0, 1, 9), 0, 2, 8)
			return []*graph.Node{nodes.Index(rest, 0, 1), nodes.SliceStep(rest, 0, 1, 6, 2), nodes.Index(rest, 1, 1)}
		},
	})
}

func TestFoldConstants(t *testing.T) {
	passtest.Run(t, simplify.FoldConstants, passtest.Cases{
		"fold_a_chain_of_constants": func(in *passtest.Inputs) []*graph.Node {
			x := in.Floats(2)
			factors := nodes.Mul(in.Graph.Const(array.Vector[float32](1, 2)), nodes.Sqrt(nodes.Like(x, 9)))
			return []*graph.Node{nodes.Mul(x, factors)}
		},
	})
}
