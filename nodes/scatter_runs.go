package nodes

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// runLength is how many rows are added in float32 before their sum moves to a float64 total.
const runLength = 128

// scatterInRuns is the scatter_add of a small float32 matrix whose rows have very many terms.
func scatterInRuns(c *graph.Call) error {
	out := c.Out[0]
	s, err := c.Attrs.(indexing).resolve(c.Worker, out.Shape, c.In[1])
	if err != nil || c.In[2].Shape.Size() == 0 {
		return err
	}
	task := runScatter{
		selection: s, sums: graph.Data[float32](out), rows: graph.Data[float32](c.In[2]), stripes: s.stripes(),
		totals: graph.Scratch[float64](c.Worker, out.Shape.Size()), counts: graph.Scratch[int64](c.Worker, s.length),
	}
	clear(task.counts)
	graph.Parallel(c.Worker, task.stripes, task)
	return nil
}

type runScatter struct {
	selection
	sums, rows []float32
	totals     []float64 // of the finished runs; a row is not set before it has one
	counts     []int64
	stripes    int
}

func (t runScatter) Run(_ *graph.Worker, stripe int) {
	for i, position := range t.positions {
		p := int(position)
		if p&(t.stripes-1) != stripe {
			continue
		}
		sum, total := t.sums[p*t.width:][:t.width], t.totals[p*t.width:][:t.width]
		kernel.Add(sum, sum, t.rows[i*t.width:][:t.width])
		if t.counts[p]++; t.counts[p]%runLength != 0 {
			continue
		}
		if t.counts[p] == runLength {
			clear(total)
		}
		for k, v := range sum {
			total[k] += float64(v)
		}
		clear(sum)
	}
	for p := stripe; p < t.length; p += t.stripes {
		if t.counts[p] < runLength {
			continue
		}
		for k := p * t.width; k < (p+1)*t.width; k++ {
			t.sums[k] = float32(t.totals[k] + float64(t.sums[k]))
		}
	}
}
