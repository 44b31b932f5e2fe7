package nodes

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// span is the attribute of a reduction: the neighbouring axes [from, to).
type span struct{ from, to int }

// Split implements attr.Reduction. It returns the sizes before, inside and after the span.
func (s span) Split(shape array.Shape) (outer, length, inner int) {
	return shape[:s.from].Size(), shape[s.from:s.to].Size(), shape[s.to:].Size()
}

// restore gives a reduced node its axes back, with length 1.
func (s span) restore(x *graph.Node) *graph.Node { return Unsqueeze(x, s.axes()...) }

// axes lists the axes of the span.
func (s span) axes() []int { return mathx.Below(s.to)[s.from:] }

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

// reduceOnce is reduce for an op whose gradient must see all of the axes
// together. Axes that are not neighbours are first moved to the end.
func reduceOnce(op *graph.Op, x *graph.Node, axes []int) *graph.Node {
	resolved, err := distinctAxes(x.Rank(), axes)
	if err != nil || len(axes) == 0 || slices.Max(resolved)-slices.Min(resolved) < len(axes) {
		return reduce(op, x, axes)
	}
	kept := slices.DeleteFunc(mathx.Below(x.Rank()), func(axis int) bool { return slices.Contains(resolved, axis) })
	slices.Sort(resolved)
	return graph.Apply(op, span{len(kept), x.Rank()}, Transpose(x, slices.Concat(kept, resolved)...))
}

func reducedShape(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
	s := attrs.(span)
	return []graph.Type{{DType: in[0].DType, Shape: slices.Concat(in[0].Shape[:s.from], in[0].Shape[s.to:])}}, sameNumbers(in)
}

func batchReduction(b *graph.Batch) []*graph.Node {
	s := b.Node.Attrs().(span)
	return []*graph.Node{graph.Apply(b.Node.Op(), span{s.from + 1, s.to + 1}, b.In[0])}
}

const (
	// foldPart is how many elements one part of a parallel reduction reads.
	foldPart = 1 << 15
	// foldRows is how many rows are combined one after another. Longer reductions
	// are made of such blocks, so that rounding errors grow only slowly.
	foldRows = 128
)

// fold is an associative reduction.
type fold[T array.Number] struct {
	whole    func(x []T) T         // reduces a slice that is not empty
	absorb   func(total, rows []T) // combines each of the rows, in order, into total
	identity T
}

// rowByRow returns the absorb of a fold that combines two rows by a loop.
func rowByRow[T array.Number](combine binaryLoop[T]) func(total, rows []T) {
	return func(total, rows []T) {
		for ; len(rows) > 0; rows = rows[len(total):] {
			combine(total, total, rows[:len(total)])
		}
	}
}

func (f fold[T]) forward(c *graph.Call) error {
	outer, length, inner := c.Attrs.(span).Split(c.In[0].Shape)
	dst, src := graph.Data[T](c.Out[0]), graph.Data[T](c.In[0])
	if len(src) == 0 {
		kernel.Fill(dst, f.identity)
		return nil
	}
	for done := false; !done; {
		task := blockFolds[T]{fold: f, dst: dst, src: src, length: length, inner: inner, block: foldRows}
		if inner == 1 {
			task.block = foldPart
		}
		blocks := mathx.CeilDiv(length, task.block)
		if done = blocks == 1; !done {
			task.dst = graph.Scratch[T](c.Worker, outer*blocks*inner)
		}
		task.count = outer * blocks
		task.perPart = mathx.CeilDiv(foldPart, min(length, task.block)*inner)
		graph.Parallel(c.Worker, mathx.CeilDiv(task.count, task.perPart), task)
		src, length = task.dst, blocks
	}
	return nil
}

// blockFolds reduces each block of rows of src, an [outer, length, inner] array.
type blockFolds[T array.Number] struct {
	fold[T]
	dst, src                             []T
	length, inner, block, count, perPart int
}

func (s blockFolds[T]) Run(_ *graph.Worker, part int) {
	blocks := mathx.CeilDiv(s.length, s.block)
	for i := part * s.perPart; i < min((part+1)*s.perPart, s.count); i++ {
		first := i % blocks * s.block
		rows := s.src[(i/blocks*s.length+first)*s.inner:][:min(s.block, s.length-first)*s.inner]
		if s.inner == 1 {
			s.dst[i] = s.whole(rows)
			continue
		}
		total := s.dst[i*s.inner:][:s.inner]
		copy(total, rows)
		s.absorb(total, rows[s.inner:])
	}
}

// prepareFor returns the Prepare that picks a Forward by the element type of operand 0.
func prepareFor(f32, f64, i32, i64, u8 forward) func(*graph.Call) forward {
	return func(c *graph.Call) forward {
		return perNumber[forward]{f32, f64, i32, i64, u8}.of(computedIn(c.In[0].DType))
	}
}
