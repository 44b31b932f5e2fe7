// Package sparse keeps the gradient of a table as the rows that were looked up,
// so that a step costs those rows and not the table.
package sparse

import (
	"math/bits"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Rows stands for a table of zeros with Values added at IDs, which may repeat.
type Rows struct {
	IDs    *graph.Node // int64 [n], counted from the start of the table
	Values *graph.Node // [n, the rest of the table's shape…]
}

// Of returns a gradient as rows, if it is made of lookups alone.
func Of(grad *graph.Node) (rows Rows, ok bool) {
	terms := attr.RowTerms(grad)
	if terms == nil {
		return rows, false
	}
	sealed.Open(grad.Graph()).BuildFor(grad, func() {
		ids := nodes.Cast(joined(terms, 1, nil), array.Int64)
		wrapped := nodes.Add(ids, nodes.Like(ids, float64(grad.Dim(0))))
		rows = Rows{nodes.Where(nodes.Less(ids, nodes.Like(ids, 0)), wrapped, ids), joined(terms, 2, grad.Shape()[1:])}
	})
	return rows, true
}

// joined returns one operand of all terms as a list of items of the given shape.
func joined(terms []*graph.Node, operand int, item array.Shape) *graph.Node {
	parts := lists.Map(terms, func(term *graph.Node) *graph.Node { return term.Inputs()[operand] })
	count := 0
	for _, term := range terms {
		count += term.Inputs()[1].Shape().Size()
	}
	// The turns of a loop leave their values stacked already.
	if lists.Every(parts, func(part *graph.Node) bool { return part.Type().Equal(parts[0].Type()) }) {
		all := parts[0]
		if len(parts) > 1 {
			all = nodes.Stack(0, parts...)
		}
		return nodes.Reshape(all, append([]int{count}, item...)...)
	}
	for i, part := range parts {
		if operand == 1 {
			part = nodes.Cast(part, array.Int64)
		}
		parts[i] = nodes.Reshape(part, append([]int{terms[i].Inputs()[1].Shape().Size()}, item...)...)
	}
	return nodes.Concat(0, parts...)
}

// Dense returns the gradient of a table of the given type.
func (r Rows) Dense(table graph.Type) *graph.Node {
	return nodes.ScatterAdd(nodes.Zeros(r.IDs.Graph(), table.DType, table.Shape...), 0, r.IDs, r.Values)
}

// Totals adds up the values of equal ids, in their order. In once, a total
// stands at the first place of its id, with zeros at the others. In each, it
// stands at every one.
func (r Rows) Totals() (once, each *graph.Node) {
	first := graph.Apply(firstPlaceOp, nil, r.IDs)
	once = nodes.ScatterAdd(nodes.ZerosLike(r.Values), 0, first, r.Values)
	return once, nodes.Embedding(once, first)
}

// firstPlaceOp gives, for each element of an int64 vector, the first place that holds its value.
var firstPlaceOp = graph.Register(graph.Op{
	Name:  "first_place",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, nil },
	Forward: func(c *graph.Call) error {
		ids, first := graph.Data[int64](c.In[0]), graph.Data[int64](c.Out[0])
		// A hash table with open addressing, under half full, of places counted from 1.
		width := bits.Len(uint(len(ids))) + 1
		table := graph.Scratch[int64](c.Worker, 1<<width)
		clear(table)
		for i, id := range ids {
			slot := uint64(id) * 0x9e3779b97f4a7c15 >> (64 - width)
			for table[slot] != 0 && ids[table[slot]-1] != id {
				slot = (slot + 1) % uint64(len(table))
			}
			if table[slot] == 0 {
				table[slot] = int64(i + 1)
			}
			first[i] = table[slot] - 1
		}
		return nil
	},
})
