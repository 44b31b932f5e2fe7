package nodes_test

import (
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

// indexingWorkloads are built on a float32 matrix [rows, 256] and on ids [rows/8, 16] of its rows.
var indexingWorkloads = []struct {
	name  string
	build func(x, ids *graph.Node) *graph.Node
}{
	{"embedding", nodes.Embedding},
	{"embedding_gradient", func(x, ids *graph.Node) *graph.Node {
		return autodiff.Grad(nodes.Sum(nodes.Square(nodes.Embedding(x, ids))), x)[0]
	}},
	{"embedding_bag", func(x, ids *graph.Node) *graph.Node { return nodes.EmbeddingBag(x, ids, nodes.BagOptions{}) }},
	{"dropout", func(x, _ *graph.Node) *graph.Node { return nodes.Dropout(x, 0.1) }},
	{"normal", func(x, _ *graph.Node) *graph.Node { return nodes.Normal(x.Graph(), x.DType(), x.Shape()...) }},
	{"categorical", func(x, _ *graph.Node) *graph.Node { return nodes.Categorical(x) }},
	{"sort", func(x, _ *graph.Node) *graph.Node { return nodes.Sort(x, 1, nodes.Ascending) }},
	{"top_k", func(x, _ *graph.Node) *graph.Node { return list(nodes.TopK(x, 1, 5, nodes.Descending))[0] }},
	{"hash_bucket", func(x, _ *graph.Node) *graph.Node {
		return nodes.HashBucket(nodes.BroadcastTo(target(x.Graph(), array.Scalar("a string that is too long for a buffer on the stack")), x.Dim(0)), 1000)
	}},
}

// prepareWorkload returns a function that runs the workload once.
func prepareWorkload(tb testing.TB, build func(x, ids *graph.Node) *graph.Node, rows int) func() {
	g, r := graph.NewWithMode(graph.Training), optest.NewRandom(1)
	nodes.DrawFrom(g, nodes.NewRandomKey(1))
	x := array.Zeros(array.Float32, rows, 256)
	for i, v := range r.Normal(rows, 256).Float64s() {
		x.SetFloat(i, v)
	}
	y := build(target(g, x), target(g, r.Integers(rows, rows/8, 16)))
	program, err := reprise.Compile(list(y), reprise.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	ctx, out := tb.Context(), []*array.Array{array.Zeros(y.DType(), y.Shape()...)}
	return func() {
		if err := program.RunInto(ctx, nil, out); err != nil {
			tb.Fatal(err)
		}
	}
}

func TestIndexingAllocatesNothing(t *testing.T) {
	for _, w := range indexingWorkloads {
		if count := testing.AllocsPerRun(5, prepareWorkload(t, w.build, 16)); count > 0 {
			t.Errorf("%s allocates %v times a run", w.name, count)
		}
	}
}

func BenchmarkIndexing(b *testing.B) {
	for _, w := range indexingWorkloads {
		b.Run(w.name, func(b *testing.B) {
			for run := prepareWorkload(b, w.build, 1024); b.Loop(); {
				run()
			}
		})
	}
}
