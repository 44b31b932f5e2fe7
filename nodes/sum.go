package nodes

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// Sum adds along the given axes and removes them. With none given, it adds everything.
func Sum(x *graph.Node, axes ...int) *graph.Node { return reduce(sumOp, x, axes) }

// span is the attribute of a reduction: the neighbouring axes [from, to).
type span struct{ from, to int }

// split returns the sizes before, inside and after the span.
func (s span) split(shape array.Shape) (outer, length, inner int) {
	return shape[:s.from].Size(), shape[s.from:s.to].Size(), shape[s.to:].Size()
}

// restore gives a reduced node its axes back, with length 1.
func (s span) restore(x *graph.Node) *graph.Node { return Unsqueeze(x, allAxes(s.to)[s.from:]...) }

// reduce applies an associative reduction to each run of neighbouring axes.
func reduce(op *graph.Op, x *graph.Node, axes []int) *graph.Node {
	if len(axes) == 0 {
		return graph.Apply(op, span{0, x.Rank()}, x)
	}
	resolved, err := distinctAxes(x.Rank(), axes)
	if err != nil {
		return graph.Fail(op.Name, err, x)
	}
	slices.Sort(resolved)
	for end := len(resolved); end > 0; {
		start := end - 1
		for start > 0 && resolved[start-1] == resolved[start]-1 {
			start--
		}
		x = graph.Apply(op, span{resolved[start], resolved[end-1] + 1}, x)
		end = start
	}
	return x
}

func reducedShape(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
	s := attrs.(span)
	return []graph.Type{{DType: in[0].DType, Shape: slices.Concat(in[0].Shape[:s.from], in[0].Shape[s.to:])}}, sameNumbers(in)
}

func batchReduction(b *graph.Batch) []*graph.Node {
	s := b.Node.Attrs().(span)
	return []*graph.Node{graph.Apply(b.Node.Op(), span{s.from + 1, s.to + 1}, b.In[0])}
}

var sumOp *graph.Op

func init() {
	sumOp = graph.Register(graph.Op{
		Name:  "sum",
		Shape: reducedShape,
		Prepare: func(c *graph.Call) forward {
			return perNumber[forward]{sum[float32], sum[float64], sum[int32], sum[int64], sum[uint8]}.of(c.In[0].DType)
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{BroadcastTo(b.Attrs.(span).restore(b.Grad[0]), b.In[0].Shape()...)}
		},
		Batch: batchReduction,
		BatchSum: func(b *graph.Batch) *graph.Node {
			s := b.Node.Attrs().(span)
			return Sum(b.In[0], append(allAxes(s.to + 1)[s.from+1:], 0)...)
		},
	})
}

const (
	// sumPart is how many elements one part of a parallel sum reads.
	sumPart = 1 << 15
	// sumRows is how many rows are added one after another. Longer sums are
	// made of such blocks, so that rounding errors grow only slowly.
	sumRows = 128
)

func sum[T array.Number](c *graph.Call) error {
	outer, length, inner := c.Attrs.(span).split(c.In[0].Shape)
	dst, src := graph.Data[T](c.Out[0]), graph.Data[T](c.In[0])
	if len(src) == 0 {
		clear(dst)
		return nil
	}
	for done := false; !done; {
		task := blockSums[T]{dst: dst, src: src, length: length, inner: inner, block: sumRows}
		if inner == 1 {
			task.block = sumPart
		}
		blocks := ceilDiv(length, task.block)
		if done = blocks == 1; !done {
			task.dst = graph.Scratch[T](c.Worker, outer*blocks*inner)
		}
		task.count = outer * blocks
		task.perPart = ceilDiv(sumPart, min(length, task.block)*inner)
		graph.Parallel(c.Worker, ceilDiv(task.count, task.perPart), task)
		src, length = task.dst, blocks
	}
	return nil
}

// blockSums adds each block of rows of src, an [outer, length, inner] array.
type blockSums[T array.Number] struct {
	dst, src                             []T
	length, inner, block, count, perPart int
}

func (s blockSums[T]) Run(_ *graph.Worker, part int) {
	blocks := ceilDiv(s.length, s.block)
	for i := part * s.perPart; i < min((part+1)*s.perPart, s.count); i++ {
		first := i % blocks * s.block
		rows := s.src[(i/blocks*s.length+first)*s.inner:][:min(s.block, s.length-first)*s.inner]
		if s.inner == 1 {
			s.dst[i] = kernel.Sum(rows)
			continue
		}
		total := s.dst[i*s.inner:][:s.inner]
		for copy(total, rows); len(rows) > s.inner; {
			rows = rows[s.inner:]
			kernel.Add(total, total, rows[:s.inner])
		}
	}
}
