package ir

import (
	"github.com/reprise-ml/reprise/graph"
	_ "github.com/reprise-ml/reprise/nodes" // registers the built-in ops
)

// The built-in ops that several passes know.
var (
	Add        = BuiltIn("add")
	Mul        = BuiltIn("mul")
	SliceAdd   = BuiltIn("slice_add")
	Gather     = BuiltIn("gather")
	ScatterAdd = BuiltIn("scatter_add")
	Sum        = BuiltIn("sum")
	Concat     = BuiltIn("concat")
	MatMul     = BuiltIn("matmul")
	Conv       = BuiltIn("conv")
	Slice      = BuiltIn("slice")
	Convert    = BuiltIn("convert")
	Transpose  = BuiltIn("transpose")
	Loop       = BuiltIn("loop")
	Call       = BuiltIn("call")
)

// BuiltIn returns an op of package nodes. Call it when a package starts, so
// that a wrong name fails every test.
func BuiltIn(name string) *graph.Op {
	op := graph.Lookup(name)
	if op == nil {
		panic("ir: package nodes registers no op named " + name)
	}
	return op
}

// Checkpoint gives a value memory of its own, apart from the stacked values
// of its loop, and ends that loop: no repeat spans it.
var Checkpoint = graph.Register(graph.Op{
	Name:    "checkpoint",
	Shape:   sameTypes,
	Forward: func(*graph.Call) error { return nil },
	InPlace: true,
	Storage: true,
})

// Fence passes a value on at no cost, and nothing is fused across it.
var Fence = graph.Register(graph.Op{Name: "fence", Shape: sameTypes, View: sameLayout, Batch: batchAlike, Storage: true})

// Unbatched is a Fence that also keeps the loop around it from being batched.
var Unbatched = graph.Register(graph.Op{Name: "unbatched", Shape: sameTypes, View: sameLayout, Batch: batchAlike, Storage: true})

func sameTypes(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, nil }

func sameLayout(_ *graph.Node, in graph.Layout) (graph.Layout, bool) { return in, true }

func batchAlike(b *graph.Batch) []*graph.Node {
	return []*graph.Node{graph.Apply(b.Node.Op(), nil, b.In[0])}
}
