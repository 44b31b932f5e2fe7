package nodes

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Side says where SearchSorted puts a value among those that equal it.
type Side uint8

// The sides.
const (
	SideLeft  Side = iota // before them
	SideRight             // after them
)

// SearchSorted returns the int64 position at which each of the values would keep the last
// axis of sorted in ascending order, with NaN last. Sorted is a vector, or has the same
// leading axes as the values. A row that is not in order fails the run.
func SearchSorted(sorted, values *graph.Node, side Side) *graph.Node {
	if sorted.Rank() == 1 && values.Rank() != 1 {
		return Reshape(graph.Apply(searchOp, side, sorted, Reshape(values, values.Shape().Size())), values.Shape()...)
	}
	return graph.Apply(searchOp, side, sorted, values)
}

var searchOp *graph.Op

func init() {
	searchOp = graph.Register(graph.Op{
		Name: "search_sorted",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			last := len(in[0].Shape) - 1
			if last < 0 || len(in[1].Shape) != last+1 || !in[0].Shape[:last].Equal(in[1].Shape[:last]) {
				return nil, errors.New("the sorted array must be a vector, or have all but the last axis in common with the values")
			}
			if attrs.(Side) > SideRight {
				return nil, errors.Errorf("there is no side %d", attrs)
			}
			return []graph.Type{{DType: array.Int64, Shape: in[1].Shape}}, sameNumbers(in)
		},
		Prepare: prepareFor(search[float32], search[float64], search[int32], search[int64], search[uint8]),
		Batch: func(b *graph.Batch) []*graph.Node {
			if !b.Stacked[0] && b.Node.Rank() == 1 {
				return []*graph.Node{SearchSorted(b.In[0], b.In[1], b.Node.Attrs().(Side))}
			}
			return batchLeading(2)(b)
		},
	})
}

func search[T array.Number](c *graph.Call) error {
	positions, all, values := graph.Data[int64](c.Out[0]), graph.Data[T](c.In[0]), graph.Data[T](c.In[1])
	length, count, right := lastLength(c.In[0].Type), lastLength(c.In[1].Type), c.Attrs.(Side) == SideRight
	for row := 0; row*count < len(values); row++ {
		sorted := all[row*length:][:length]
		if !slices.IsSortedFunc(sorted, compareNaNLast) {
			return errors.Errorf("row %d of the sorted array is not in ascending order", row)
		}
		for i, v := range values[row*count:][:count] {
			positions[row*count+i] = int64(sort.Search(length, func(at int) bool {
				order := compareNaNLast(sorted[at], v)
				return order > 0 || order == 0 && !right
			}))
		}
	}
	return nil
}

func compareNaNLast[T array.Number](a, b T) int {
	if math.IsNaN(float64(a)) || math.IsNaN(float64(b)) {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}
