package train

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/sparse"
	"github.com/reprise-ml/reprise/nodes"
)

// A tableSum holds the gradient of a table as the rows that a step has looked up.
type tableSum struct {
	table graph.Type
	ids   []int64       // distinct
	place map[int64]int // in ids
	rows  []byte        // one for each id

	// inputs holds, for each length that the rows have been padded to, the ids and the rows.
	inputs map[int][2]*array.Array
}

func newTableSum(table graph.Type) *tableSum {
	return &tableSum{table: table, place: map[int64]int{}, inputs: map[int][2]*array.Array{}}
}

func (s *tableSum) rowBytes() int { return s.table.Shape[1:].Size() * s.table.DType.Size() }

func (s *tableSum) reset() {
	s.ids, s.rows = s.ids[:0], s.rows[:0]
	clear(s.place)
}

// collect builds the node that adds a gradient to s.
func (s *tableSum) collect(grad *graph.Node) {
	rows, ok := sparse.Of(grad)
	if !ok { // The loss is built another way for this batch.
		rows = sparse.Rows{IDs: nodes.Range(grad.Graph(), array.Int64, 0, float64(grad.Dim(0)), 1), Values: grad}
	}
	graph.Apply(collectRowsOp, s, rows.IDs, rows.Values)
}

var collectRowsOp = graph.Register(graph.Op{
	Name:   "collect_rows",
	Effect: true,
	Shape:  noOutput,
	Forward: func(c *graph.Call) error {
		if s := c.Attrs.(*tableSum); s.table.DType == array.Float32 {
			addRows(s, graph.Data[int64](c.In[0]), graph.Data[float32](c.In[1]))
		} else {
			addRows(s, graph.Data[int64](c.In[0]), graph.Data[float64](c.In[1]))
		}
		return nil
	},
})

func addRows[T array.Float](s *tableSum, ids []int64, values []T) {
	width := s.table.Shape[1:].Size()
	for i, id := range ids {
		row := values[i*width:][:width]
		if place, seen := s.place[id]; seen {
			total := raw.As[T](s.rows)[place*width:][:width]
			kernel.Add(total, total, row)
		} else {
			s.place[id], s.ids, s.rows = len(s.ids), append(s.ids, id), append(s.rows, raw.As[byte](row)...)
		}
	}
}

// finish returns the ids that any rank has looked up, and their sums over the
// ranks. Zeros for the first id pad them to a power of two, so that few programs serve.
func (s *tableSum) finish(team *team) (ids, rows *array.Array) {
	all := s.ids
	if team.size > 1 {
		all = nil
		for _, message := range team.gather(raw.As[byte](s.ids)) {
			for id := range slices.Chunk(message, 8) {
				all = append(all, int64(binary.NativeEndian.Uint64(id)))
			}
		}
		slices.Sort(all)
		all = slices.Compact(all)
	}
	ids, rows = s.padded(len(all))
	clear(rows.Bytes())
	size := s.rowBytes()
	for i := range ids.Size() {
		if i >= len(all) {
			array.Data[int64](ids)[i] = all[0]
			continue
		}
		array.Data[int64](ids)[i] = all[i]
		if place, own := s.place[all[i]]; own {
			copy(rows.Bytes()[i*size:], s.rows[place*size:][:size])
		}
	}
	if team.size > 1 && len(all) > 0 {
		team.allReduce(array.Must(rows.Rows(0, len(all))))
	}
	return ids, rows
}

func (s *tableSum) padded(count int) (ids, rows *array.Array) {
	if count > 0 {
		count = min(1<<bits.Len(uint(count-1)), max(s.table.Shape[0], count)) // A failed run may leave any ids.
	}
	if _, made := s.inputs[count]; !made {
		s.inputs[count] = [2]*array.Array{array.Zeros(array.Int64, count), array.Zeros(s.table.DType, append([]int{count}, s.table.Shape[1:]...)...)}
	}
	return s.inputs[count][0], s.inputs[count][1]
}
