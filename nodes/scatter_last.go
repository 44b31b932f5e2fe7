package nodes

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// lastOccurrences marks the indices that no later one repeats, in a shape that
// broadcasts to that of the updates.
func lastOccurrences(ix indexing, whole array.Shape, indices *graph.Node) *graph.Node {
	lists, shape := indexLists{batch: ix.batch, length: whole[ix.axis], fromEnd: ix.fromEnd}, indices.Shape()
	before, after := slices.Repeat([]int{1}, ix.axis-ix.batch), slices.Repeat([]int{1}, len(whole)-ix.axis-1)
	return Reshape(graph.Apply(lastOccurrenceOp, lists, indices), slices.Concat(shape[:ix.batch], before, shape[ix.batch:], after)...)
}

// indexLists describes indices into an axis of some length, with one list for each position of their first batch axes.
type indexLists struct {
	batch, length int
	fromEnd       bool
}

// The op takes time for the indices, and none for the length of the axis.
var lastOccurrenceOp = graph.Register(graph.Op{
	Name:  "last_occurrence",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return output(array.Bool, in[0].Shape) },
	Prepare: func(c *graph.Call) forward {
		lists := c.Attrs.(indexLists)
		ix := indexing{batch: lists.batch, axis: lists.batch, fromEnd: lists.fromEnd}
		whole := slices.Concat(c.In[0].Shape[:lists.batch], array.Shape{lists.length})
		return func(c *graph.Call) error {
			s, err := ix.resolve(c.Worker, whole, c.In[0])
			if err != nil {
				return err
			}
			isLast, lastAt := graph.Data[bool](c.Out[0]), graph.Scratch[int64](c.Worker, s.length)
			for list := range s.blocks {
				for i, p := range s.of(list) {
					lastAt[p] = int64(i)
				}
				for i, p := range s.of(list) {
					isLast[list*s.count+i] = lastAt[p] == int64(i)
				}
			}
			return nil
		}
	},
	Batch: func(b *graph.Batch) []*graph.Node {
		lists := b.Node.Attrs().(indexLists)
		lists.batch++
		return []*graph.Node{graph.Apply(b.Node.Op(), lists, b.In[0])}
	},
})
