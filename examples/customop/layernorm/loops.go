package layernorm

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// partElements is about how much work is worth handing to another thread.
const partElements = 1 << 14

// rows cuts an array into parts of whole rows. It goes by the shape alone, so
// results do not depend on the number of threads.
type rows struct{ size, width, perPart int }

func rowsOf(v graph.View) rows {
	width := max(v.Shape[len(v.Shape)-1], 1)
	return rows{v.Shape.Size(), width, max(partElements/width, 1) * width}
}

func (r rows) parts() int { return (r.size + r.perPart - 1) / r.perPart }

func (r rows) bounds(part int) (from, to int) {
	return part * r.perPart, min((part+1)*r.perPart, r.size)
}

// moments returns the mean of a row, and the factor that gives it variance 1.
func moments[T array.Float](row []T) (mean, scale float64) {
	var sum, squares float64
	for _, v := range row {
		sum += float64(v)
	}
	mean = sum / float64(len(row))
	for _, v := range row {
		squares += (float64(v) - mean) * (float64(v) - mean)
	}
	return mean, 1 / math.Sqrt(squares/float64(len(row))+epsilon)
}

// A task is a struct rather than a closure, so that starting it allocates nothing.
type forwardTask[T array.Float] struct {
	rows
	y, x, weight, bias []T
}

func forward[T array.Float](c *graph.Call) error {
	task := forwardTask[T]{rowsOf(c.In[0]), graph.Data[T](c.Out[0]), graph.Data[T](c.In[0]), graph.Data[T](c.In[1]), graph.Data[T](c.In[2])}
	graph.Parallel(c.Worker, task.parts(), task)
	return nil
}

func (t forwardTask[T]) Run(_ *graph.Worker, part int) {
	for at, end := t.bounds(part); at < end; at += t.width {
		x, y := t.x[at:][:t.width], t.y[at:][:t.width]
		mean, scale := moments(x)
		for i, v := range x {
			y[i] = T((float64(v)-mean)*scale)*t.weight[i] + t.bias[i]
		}
	}
}

type backwardTask[T array.Float] struct {
	rows
	dx, x, g []T
}

func backward[T array.Float](c *graph.Call) error {
	task := backwardTask[T]{rowsOf(c.In[0]), graph.Data[T](c.Out[0]), graph.Data[T](c.In[0]), graph.Data[T](c.In[1])}
	graph.Parallel(c.Worker, task.parts(), task)
	return nil
}

func (t backwardTask[T]) Run(w *graph.Worker, part int) {
	normal := graph.Scratch[float64](w, t.width)
	for at, end := t.bounds(part); at < end; at += t.width {
		x, g, dx := t.x[at:][:t.width], t.g[at:][:t.width], t.dx[at:][:t.width]
		mean, scale := moments(x)
		var sum, dot float64
		for i, v := range x {
			normal[i] = (float64(v) - mean) * scale
			sum += float64(g[i])
			dot += float64(g[i]) * normal[i]
		}
		for i := range dx {
			dx[i] = T(scale * (float64(g[i]) - (sum+normal[i]*dot)/float64(t.width)))
		}
	}
}
