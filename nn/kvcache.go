package nn

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// KVCache keeps the keys and values of one attention layer between runs, so that
// one compiled program generates every token. It serves one sequence per row at
// a time; to start anew, go back to offset 0.
type KVCache struct {
	Scope
	Keys   *graph.Variable `nn:",carried"`
	Values *graph.Variable `nn:",carried"`
}

// NewCache returns a cache for batches of rows sequences, of up to steps steps.
// Going past its end fails the run.
func (a *MultiHeadAttention) NewCache(rows, steps int) *KVCache {
	c := &KVCache{}
	c.fail(a.fault)
	shape := []int{rows, a.heads, steps, a.headWidth()}
	c.Keys, c.Values = c.buffer(0, shape...), c.buffer(0, shape...)
	if c.fault == nil {
		c.fail(Convert(c, readType(a.InProjWeight).DType))
	}
	return c
}

// extend stores keys and values from offset on, and returns all that the cache holds.
func (c *KVCache) extend(k, v, offset *graph.Node) (keys, values *graph.Node) {
	g := k.Graph()
	defer c.Enter(g)()
	keys, values = nodes.UpdateAt(g.Read(c.Keys), 2, offset, k), nodes.UpdateAt(g.Read(c.Values), 2, offset, v)
	g.Assign(c.Keys, keys)
	g.Assign(c.Values, values)
	return keys, values
}
