package arch

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/nodes"
)

// Cache keeps the keys and values of a causal network between runs, for all the
// programs that are built with it. A run reads only as much as each row has seen,
// and writes its own tokens after that, in place. So a row starts anew at position 0,
// and padding at the end of a run is forgotten by starting the next one before it.
// Going past the capacity fails the run.
type Cache struct {
	capacity int
	layers   map[*Attention][2]*graph.Variable // keys and values, [B·heads·capacity, HeadWidth]
}

// NewCache returns a cache for so many tokens in each row. Its first graph fixes the number of rows.
func NewCache(capacity int) *Cache { return &Cache{capacity, map[*Attention][2]*graph.Variable{}} }

// attend returns [B, T, heads, HeadWidth].
func (c *Cache) attend(a *Attention, q, k, v *graph.Node, in Input) *graph.Node {
	if !a.Causal || in.Positions == nil || in.Mask != nil || in.Segments != nil {
		return graph.Fail("attention", errors.New("a Cache serves a causal network, needs Positions, and takes no Mask or Segments"), q)
	}
	g, rows, heads := q.Graph(), k.Dim(0), k.Dim(1)
	if _, ok := c.layers[a]; !ok {
		shape := []int{rows * heads * c.capacity, a.HeadWidth}
		c.layers[a] = [2]*graph.Variable{graph.ZeroVariable(array.Float32, shape...), graph.ZeroVariable(array.Float32, shape...)}
	}
	seen := nodes.Index(in.Positions, 1, 0)
	starts := nodes.Reshape(nodes.Range(g, array.Int64, 0, float64(rows*heads*c.capacity), float64(c.capacity)), rows, heads, 1)
	slots := nodes.Add(nodes.Add(starts, nodes.Unsqueeze(seen, 1, 2)), countTo(g, k.Dim(2)))
	operands := []*graph.Node{q, k, v, seen}
	for i, fresh := range []*graph.Node{k, v} {
		// Attention reads the old entries and the new ones apart: to read the changed whole would take a copy.
		old := g.Read(c.layers[a][i])
		g.Assign(c.layers[a][i], nodes.Scatter(old, 0, slots, fresh))
		operands = append(operands, nodes.Reshape(old, rows, heads, c.capacity, a.HeadWidth))
	}
	return graph.Apply(cachedAttentionOp, a.scale(), operands...)
}

// cachedAttentionOp takes q, k and v, the number of cached tokens in each row, and
// the cached keys and values. Its attribute is the scale.
var cachedAttentionOp = graph.Register(graph.Op{
	Name:  "cached_attention",
	Shape: attendedShape,
	Forward: func(c *graph.Call) error {
		steps, capacity := c.In[0].Shape[2], c.In[4].Shape[2]
		for _, seen := range graph.Data[int64](c.In[3]) {
			if seen < 0 || int(seen) > capacity-steps {
				return errors.Errorf("%d tokens from position %d on do not fit a cache of %d", steps, seen, capacity)
			}
		}
		graph.Parallel(c.Worker, c.In[1].Shape[:2].Size(), cachedHeads{c})
		return nil
	},
	Decompose: attendToWholeCache,
})

// attendToWholeCache masks what a row has not seen, for a back end that cannot skip it.
func attendToWholeCache(in []*graph.Node, scale graph.Attrs) []*graph.Node {
	g, seen, steps, capacity := in[0].Graph(), nodes.Unsqueeze(in[3], 1, 2, 3), in[0].Dim(2), in[4].Dim(2)
	fresh, shape := countTo(g, steps), []int{seen.Dim(0), 1, steps}
	// This index is out of range unless the tokens fit.
	seen = nodes.Gather(countTo(g, capacity-steps+1), 0, seen)
	visible := nodes.Concat(3,
		nodes.BroadcastTo(nodes.Less(countTo(g, capacity), seen), append(shape, capacity)...),
		nodes.BroadcastTo(nodes.LessEqual(fresh, nodes.Unsqueeze(fresh, 1)), append(shape, steps)...))
	options := nodes.AttentionOptions{Scale: scale.(float64), Mask: visible}
	return []*graph.Node{nodes.SwapAxes(nodes.Attention(in[0], nodes.Concat(2, in[4], in[1]), nodes.Concat(2, in[5], in[2]), options), 1, 2)}
}

// cachedHeads has a task for each head of keys in each row.
type cachedHeads struct{ *graph.Call }

func (c cachedHeads) Run(w *graph.Worker, head int) {
	heads, steps, width := c.In[1].Shape[1], c.In[1].Shape[2], c.In[1].Shape[3]
	users, row := c.In[0].Shape[1]/heads, head/heads
	seen, queries := int(graph.Data[int64](c.In[3])[row]), users*steps
	part := func(operand, rows int) kernel.Matrix[float32] {
		all := graph.Data[float32](c.In[operand])
		return matrixOf(all[head*(len(all)/c.In[1].Shape[:2].Size()):], rows, width, width)
	}
	q, keys := part(0, queries), seen+steps
	scores := graph.Scratch[float32](w, queries*keys)
	old, fresh := matrixOf(scores, queries, seen, keys), matrixOf(scores[seen:], queries, steps, keys)
	kernel.Gemm(w, old, q, part(4, seen).T(), false)
	kernel.Gemm(w, fresh, q, part(1, steps).T(), false)
	kernel.Scale(scores, scores, float32(c.Attrs.(float64)))
	for i := range queries {
		for j := seen + i%steps + 1; j < keys; j++ {
			scores[i*keys+j] = float32(math.Inf(-1))
		}
	}
	kernel.SoftmaxRows(kernel.RowsOf(scores, keys), kernel.RowsOf(scores, keys), queries, keys)
	mixed := matrixOf(graph.Scratch[float32](w, queries*width), queries, width, width)
	kernel.Gemm(w, mixed, old, part(5, seen), false)
	kernel.Gemm(w, mixed, fresh, part(2, steps), true)
	out := graph.Data[float32](c.Out[0])
	for i := range queries {
		at := ((row*steps+i%steps)*heads+head%heads)*users + i/steps
		copy(out[at*width:], mixed.Data[i*width:][:width])
	}
}

func matrixOf(data []float32, rows, cols, stride int) kernel.Matrix[float32] {
	return kernel.Matrix[float32]{Data: data, Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
}
