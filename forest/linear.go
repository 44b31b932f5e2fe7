package forest

import (
	"math"
	"strconv"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// A linearLeaf gives a constant plus a multiple of some features, unless one of those is missing.
type linearLeaf struct {
	constant     float64
	features     []int
	coefficients []float64
}

func lightGBMLinearLeaves(tree *section, leaves, features int) []*linearLeaf {
	constants, counts := readList(tree, "leaf_const", leaves, parseFloat), readList(tree, "num_features", leaves, indexBelow(features+1))
	total := 0
	for _, count := range counts {
		total += count
	}
	used, coefficients := readList(tree, "leaf_features", total, indexBelow(features)), readList(tree, "leaf_coeff", total, parseFloat)
	if tree.err != nil {
		return nil
	}
	all := make([]*linearLeaf, leaves)
	for i, count := range counts {
		all[i] = &linearLeaf{constants[i], used[:count], coefficients[:count]}
		used, coefficients = used[count:], coefficients[count:]
	}
	return all
}

// indexBelow returns a parser of the integers in [0, limit).
func indexBelow(limit int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err == nil && (n < 0 || n >= limit) {
			err = strconv.ErrRange
		}
		return n, err
	}
}

// linearOp takes float64 rows and the ids of the leaves that they reach, and gives those leaves' values.
var linearOp = graph.Register(graph.Op{
	Name: "forest_linear",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
		return []graph.Type{{DType: array.Float64, Shape: in[1].Shape}}, nil
	},
	Forward: func(c *graph.Call) error {
		f, x, values := c.Attrs.(*Forest), graph.Data[float64](c.In[0]), graph.Data[float64](c.Out[0])
		for i, id := range graph.Data[int64](c.In[1]) {
			if values[i] = f.values[id]; f.linear[id] != nil {
				values[i] = f.linear[id].at(x[i/f.Trees()*f.features:], values[i])
			}
		}
		return nil
	},
	Decompose: decomposeLinear,
})

func (l *linearLeaf) at(row []float64, ifMissing float64) float64 {
	sum := l.constant
	for k, feature := range l.features {
		if math.IsNaN(row[feature]) {
			return ifMissing
		}
		sum += l.coefficients[k] * row[feature]
	}
	return sum
}
