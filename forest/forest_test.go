package forest_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func matrix[T array.Element](cols int, values ...T) *array.Array {
	return array.Must(array.FromSlice(values, len(values)/cols, cols))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// smallForest has a tree whose nodes are out of order, a lone leaf, and a root with one child.
// Their ids are 0 to 4, 5, and 6 to 7.
func smallForest(threshold float64) *forest.Forest {
	return must(forest.New(2,
		forest.Tree{{Left: 4, Right: 1, Feature: 1, Threshold: threshold}, {Left: 3, Right: 2, Threshold: -1}, {Value: 1}, {Value: 2}, {Value: 3}},
		forest.Tree{{Value: 10}},
		forest.Tree{{Right: 1}, {Value: 100}},
	))
}

var smallRows = matrix(2, 0, 1.5, -2, 2, math.NaN(), math.NaN())

func TestDiscretizer(t *testing.T) {
	for mode, want := range map[forest.Mode][]*array.Array{
		forest.PathMode: {matrix[int64](3, 1, 7, 0, 2, 3, 7, 2, 4, 7), matrix(3, 1.0, 1, 0, 1, 1, 1, 1, 1, 1), array.Vector[int64](2, 3, 3)},
		forest.LeafMode: {matrix[int64](3, 1, 5, 7, 3, 5, 7, 4, 5, 7), matrix(3, slices.Repeat([]float64{1}, 9)...), array.Vector[int64](3, 3, 3)},
	} {
		layer := forest.NewDiscretizer(smallForest(2), mode)
		build := func(in []*graph.Node) []*graph.Node {
			sparse := layer.Forward(in[0])
			return []*graph.Node{sparse.IDs, sparse.Values, sparse.Lengths}
		}
		optest.CheckWith(t, build, optest.Options{Want: want, Order: optest.NoGradient}, smallRows)
		optest.CheckWith(t, build, optest.Options{Order: optest.NoGradient}, array.Zeros(array.Float32, 0, 2))
	}
}

func TestScoresAndLeaves(t *testing.T) {
	f := smallForest(2)
	optest.CheckWith(t, func(in []*graph.Node) []*graph.Node { return []*graph.Node{f.Scores(in[0]), f.Leaves(in[0])} },
		optest.Options{Want: []*array.Array{matrix(1, 113.0, 112, 111), matrix[int64](3, 4, 0, 1, 3, 0, 1, 2, 0, 1)}, Order: optest.NoGradient}, smallRows)
	if got := []int{f.Features(), f.Outputs(), f.Trees(), f.Nodes()}; !slices.Equal(got, []int{2, 1, 3, 8}) {
		t.Errorf("the features, outputs, trees and nodes are %v", got)
	}
}

func TestNewRefusesMalformedTrees(t *testing.T) {
	for want, tree := range map[string]forest.Tree{
		"there are no nodes":               {},
		"node 0: child 2 is not among":     {{Left: 1, Right: 2}, {}},
		"node 0: child -1 is not among":    {{Left: -1}},
		"node 2: child 1 is reached twice": {{Left: 1}, {Left: 2}, {Right: 1}},
		"node 0: child 1 is reached twice": {{Left: 1, Right: 1}, {}},
		"node 1 cannot be reached":         {{}, {Left: 2}, {Left: 1}},
		"node 0: feature 2 is not among":   {{Left: 1, Right: 2, Feature: 2}, {}, {}},
		"node 0: the threshold is NaN":     {{Left: 1, Right: 2, Threshold: math.NaN()}, {}, {}},
	} {
		_, err := forest.New(2, forest.Tree{{}}, tree)
		wantError(t, err, "tree 1: "+want)
	}
}

func TestNodesTestEqualitySetsAndMissingValues(t *testing.T) {
	stump := func(test forest.Node) forest.Tree {
		test.Left, test.Right = 1, 2
		return forest.Tree{test, {}, {}}
	}
	f := must(forest.New(1, stump(forest.Node{OrEqual: true}), stump(forest.Node{MissingLeft: true}), stump(forest.Node{Among: []float64{7, 1e-40}})))
	got := must(eval.Run([]*graph.Node{f.Leaves(graph.New().Const(matrix(1, 0, 1e-40, 7, math.NaN())))}, nil))[0]
	if want := matrix[int64](3, 1, 2, 2, 2, 2, 1, 2, 2, 1, 2, 1, 2); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestADeepTreeNeedsNoDeepStack(t *testing.T) {
	chain := make(forest.Tree, 100000)
	for i := range len(chain) - 1 {
		chain[i].Left = i + 1
	}
	sparse := forest.NewDiscretizer(must(forest.New(0, chain)), forest.PathMode).Forward(graph.New().Const(array.Zeros(array.Float32, 0)))
	if got := must(eval.Run([]*graph.Node{sparse.Lengths}, nil))[0].Float(0); got != 99999 {
		t.Errorf("the path has %v nodes", got)
	}
}

type model struct {
	Trees  *forest.Discretizer
	Linear *forest.SparseLinear
}

func newModel(f *forest.Forest, mode forest.Mode, seed uint64) *model {
	return &model{forest.NewDiscretizer(f, mode), forest.NewSparseLinear(rand.New(rand.NewPCG(seed, 0)), f.Nodes(), 1)}
}

func (m *model) build() []*graph.Node {
	return []*graph.Node{m.Linear.Forward(m.Trees.Forward(graph.New().Const(smallRows)))}
}

func TestTheModeIsSavedWithTheLayer(t *testing.T) {
	trained := newModel(smallForest(2), forest.LeafMode, 1)
	saved := must(nn.Variables(trained)).Values()
	load := func(m *model) *model {
		if err := must(nn.Variables(m)).Load(saved); err != nil {
			t.Fatal(err)
		}
		return m
	}
	fresh := newModel(smallForest(2), forest.PathMode, 2)
	stale := fresh.build()
	if got, want := must(eval.Run(load(fresh).build(), nil))[0], must(eval.Run(trained.build(), nil))[0]; !got.Equal(want) {
		t.Errorf("the loaded model gives %v, and the saved one %v", got, want)
	}
	_, err := eval.Run(stale, nil)
	wantError(t, err, "mode has changed")
	_, err = eval.Run(load(newModel(smallForest(3), forest.LeafMode, 2)).build(), nil)
	wantError(t, err, "another forest")
}

func TestSparseLinear(t *testing.T) {
	layer := &forest.SparseLinear{Weight: graph.NewVariable(matrix[float32](1, 1, 10, 100)), Bias: graph.NewVariable(array.Vector[float32](0.5))}
	g := graph.New()
	y := layer.Forward(forest.Sparse{IDs: g.Const(matrix[int64](2, 2, 0, 2, 9)), Values: g.Const(matrix(2, 2.0, 3, 4, 5)), Lengths: g.Const(array.Vector[int64](2, 1))})
	grads := autodiff.VJP([]*graph.Node{y}, []*graph.Node{g.Const(matrix[float32](1, 1, 10))}, []*graph.Node{g.Read(layer.Weight), g.Read(layer.Bias)})
	want := []*array.Array{matrix[float32](1, 3, 0, 42), array.Vector[float32](11), matrix[float32](1, 203.5, 400.5)}
	if got := must(eval.Run(append(grads, y), nil)); !slices.EqualFunc(got, want, (*array.Array).Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLayerFaults(t *testing.T) {
	f := smallForest(2)
	for want, build := range map[string]func(x *graph.Node) *graph.Node{
		"2 features in the last axis": func(x *graph.Node) *graph.Node { return f.Scores(x.Graph().Const(array.Vector(1.0))) },
		"nil node":                    func(*graph.Node) *graph.Node { return forest.NewDiscretizer(f, forest.LeafMode).Forward(nil).Lengths },
		"the forest is nil":           func(x *graph.Node) *graph.Node { return forest.NewDiscretizer(nil, forest.PathMode).Forward(x).IDs },
		"not made by New or Read":     new(forest.Forest).Leaves,
		"not made by NewDiscretizer":  func(x *graph.Node) *graph.Node { return new(forest.Discretizer).Forward(x).IDs },
		"no mode 7":                   func(x *graph.Node) *graph.Node { return forest.NewDiscretizer(f, 7).Forward(x).IDs },
		"positive sizes": func(x *graph.Node) *graph.Node {
			return forest.NewSparseLinear(nil, 0, 1).Forward(forest.Sparse{IDs: x})
		},
	} {
		wantError(t, build(graph.New().Const(smallRows)).Graph().Err(), want)
	}
}
