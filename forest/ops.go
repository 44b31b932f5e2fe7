package forest

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
)

// Scores maps rows [..., features] to their raw scores, float64 [..., outputs]:
// the bias plus one leaf value per tree, before any sigmoid or softmax.
// [Forest.Predict] is what most uses want.
func (f *Forest) Scores(x *graph.Node) *graph.Node { return f.sum(x, math.MaxInt) }

// sum adds the leaves of so many first trees to the bias.
func (f *Forest) sum(x *graph.Node, trees int) *graph.Node {
	ends := graph.Apply(leavesOp, f, x)
	if !ends.Valid() {
		return ends
	}
	g, trees := x.Graph(), min(trees, f.Trees())
	bias := nodes.BroadcastTo(g.Const(array.Vector(f.bias...)), withLast(x.Shape(), f.Outputs())...)
	table := g.Const(array.Must(array.FromSlice(f.values, f.Nodes(), f.width)))
	if f.width > 1 {
		return nodes.Add(bias, nodes.Sum(nodes.Gather(table, 0, nodes.Slice(ends, -1, 0, trees)), -2))
	}
	values := nodes.Squeeze(nodes.Gather(table, 0, ends), -1)
	if len(f.linear) > 0 {
		values = graph.Apply(linearOp, f, nodes.StopGradient(nodes.Cast(x, array.Float64)), ends)
	}
	return nodes.ScatterAdd(bias, -1, g.Const(array.Vector(f.outputs[:trees]...)), nodes.Slice(values, -1, 0, trees))
}

// Leaves maps rows [..., features] to the leaf that each reaches in each tree,
// int64 [..., trees], numbered as in the model's source: XGBoost's node id,
// LightGBM's leaf index, or the position in a Tree.
func (f *Forest) Leaves(x *graph.Node) *graph.Node {
	ends := graph.Apply(leavesOp, f, x)
	if !ends.Valid() {
		return ends
	}
	return nodes.Gather(x.Graph().Const(array.Vector(f.numbers...)), 0, ends)
}

// Both ops take the rows, and have the forest as their attribute.
var (
	// leavesOp gives the id of the last node in each tree.
	leavesOp = graph.Register(graph.Op{
		Name: "forest_leaves",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			f := attrs.(*Forest)
			if err := f.checkRows(in[0]); err != nil {
				return nil, err
			}
			return []graph.Type{{DType: array.Int64, Shape: withLast(in[0].Shape, f.Trees())}}, nil
		},
		Forward:   walk,
		Cost:      walkCost,
		Decompose: decomposeLeaves,
	})
	// pathsOp gives the ids of the visited nodes but the roots, padded with 0, and their number.
	pathsOp = graph.Register(graph.Op{
		Name: "forest_paths",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			f := attrs.(*Forest)
			if err := f.checkRows(in[0]); err != nil {
				return nil, err
			}
			ids := withLast(in[0].Shape, f.depths)
			return []graph.Type{{DType: array.Int64, Shape: ids}, {DType: array.Int64, Shape: ids[:len(ids)-1]}}, nil
		},
		Forward:   walk,
		Cost:      walkCost,
		Decompose: decomposePaths,
	})
)

func (f *Forest) checkRows(x graph.Type) error {
	if f == nil || f.Outputs() == 0 {
		return errors.New("the forest is nil, or was not made by New or Read")
	}
	if !x.DType.IsFloat() || len(x.Shape) == 0 || x.Shape[len(x.Shape)-1] != f.features {
		return errors.Errorf("the forest takes floats with %d features in the last axis", f.features)
	}
	return nil
}

// withLast returns the shape with another length for its last axis.
func withLast(shape array.Shape, length int) array.Shape {
	return slices.Concat(shape[:len(shape)-1], []int{length})
}

const (
	// stepCost is the arithmetic that takes as long as passing one node.
	stepCost = 16
	// rowsPerPart rows go through a tree while it is in the cache.
	rowsPerPart = 64
)

func walkCost(n *graph.Node) float64 {
	shape := n.Shape()
	return stepCost * float64(shape[:len(shape)-1].Size()) * float64(n.Attrs().(*Forest).depths)
}

func walk(c *graph.Call) error {
	if c.In[0].DType == array.Float32 {
		walkRows[float32](c)
	} else {
		walkRows[float64](c)
	}
	return nil
}

func walkRows[T array.Float](c *graph.Call) {
	shape := c.In[0].Shape
	task := walker[T]{forest: c.Attrs.(*Forest), x: graph.Data[T](c.In[0]), rows: shape[:len(shape)-1].Size(), ids: graph.Data[int64](c.Out[0])}
	if len(c.Out) > 1 {
		task.lengths = graph.Data[int64](c.Out[1])
	}
	graph.Parallel(c.Worker, mathx.CeilDiv(task.rows, rowsPerPart), task)
}

type walker[T array.Float] struct {
	forest       *Forest
	x            []T
	rows         int
	ids, lengths []int64 // there are lengths only for paths
}

func (w walker[T]) Run(_ *graph.Worker, part int) {
	from, to := part*rowsPerPart, min((part+1)*rowsPerPart, w.rows)
	if w.lengths == nil {
		w.findLeaves(from, to)
	} else {
		w.findPaths(from, to)
	}
}

func (w walker[T]) findLeaves(from, to int) {
	f := w.forest
	for t, root := range f.roots {
		for r := from; r < to; r++ {
			id, row := root, w.x[r*f.features:]
			for f.splits[id].test != leaf {
				id = child(f, id, row)
			}
			w.ids[r*len(f.roots)+t] = int64(id)
		}
	}
}

func (w walker[T]) findPaths(from, to int) {
	f := w.forest
	clear(w.lengths[from:to])
	clear(w.ids[from*f.depths : to*f.depths])
	for _, root := range f.roots {
		for r := from; r < to; r++ {
			for id, row := root, w.x[r*f.features:]; f.splits[id].test != leaf; w.lengths[r]++ {
				id = child(f, id, row)
				w.ids[r*f.depths+int(w.lengths[r])] = int64(id)
			}
		}
	}
}
