package compile

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
)

var (
	addOp        = builtIn("add")
	sliceAddOp   = builtIn("slice_add")
	gatherOp     = builtIn("gather")
	scatterAddOp = builtIn("scatter_add")
	loopOp       = builtIn("loop")
	callOp       = builtIn("call")
)

func builtIn(name string) *graph.Op {
	op := graph.Lookup(name)
	if op == nil {
		panic("compile: package nodes registers no op named " + name)
	}
	return op
}

func holdsRegions(n *graph.Node) bool {
	_, ok := n.Attrs().(graph.RegionHolder)
	return ok
}

func isLoop(n *graph.Node) bool { return n.Op() == loopOp }

func isProduct(n *graph.Node) bool {
	_, ok := n.Attrs().(attr.MatMul)
	return ok
}

// isView reports whether n only addresses its first operand, in a way that is
// known at compile time. It is cheaper to build such a node again than to pass it on.
func isView(n *graph.Node) bool {
	return n.Op().View != nil && !n.Op().Effect && every(n.Inputs()[1:], func(in *graph.Node) bool { return in.Constant() != nil })
}
