package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Checkpoint returns a function that builds what f does, but keeps nothing from
// inside f for the backward pass, which computes those values again. That trades
// time for memory, and changes no result: random ops draw the same numbers, and
// effects and assignments happen once.
//
//	for _, block := range blocks {
//		x = nodes.Checkpoint(block.Forward)(x)
//	}
//
// f is called once per call, and may use outer nodes. Checkpoints may nest.
func Checkpoint(f func(x *graph.Node) *graph.Node) func(x *graph.Node) *graph.Node {
	return func(x *graph.Node) (y *graph.Node) {
		if f == nil {
			return graph.Fail("Checkpoint", errNilFunction, x)
		}
		sealed.Open(x.Graph()).BuildPart(func() { y = f(x) })
		return y
	}
}

// CheckpointN is Checkpoint for a function of one node or more, with any number of results.
func CheckpointN(f func(in ...*graph.Node) []*graph.Node) func(in ...*graph.Node) []*graph.Node {
	return func(in ...*graph.Node) (out []*graph.Node) {
		switch {
		case f == nil:
			return slices.Repeat([]*graph.Node{graph.Fail("CheckpointN", errNilFunction, in...)}, max(len(in), 1))
		case len(in) == 0:
			return []*graph.Node{graph.New().Fail("CheckpointN", errors.New("there is no operand to find the graph by; pass one"))}
		}
		sealed.Open(graph.Of(in...)).BuildPart(func() { out = f(in...) })
		return out
	}
}

var errNilFunction = errors.New("the function is nil")
