package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// Index returns position i of an axis, without that axis. A negative i counts
// from the end. It is the way to read step t in a loop.
func Index(x *graph.Node, axis, i int) *graph.Node {
	axis, ok := axisOf("Index", x, axis)
	if !ok {
		return invalid(x)
	}
	length := x.Shape()[axis]
	if i < -length || i >= length {
		return graph.Fail("Index", errors.Errorf("axis %d has length %d, and no position %d", axis, length, i), x)
	}
	return sliceFrom(x, attr.Slice{Axis: axis, Length: 1, Step: 1, Drop: true}, (i+length)%length)
}

// Slice returns positions [from, to) of an axis, as x[from:to] does in NumPy.
func Slice(x *graph.Node, axis, from, to int) *graph.Node { return SliceStep(x, axis, from, to, 1) }

// SliceStep is x[from:to:step] along an axis, as in NumPy: negative bounds count
// from the end, bounds past either end are clipped, and step may be negative.
func SliceStep(x *graph.Node, axis, from, to, step int) *graph.Node {
	axis, ok := axisOf("Slice", x, axis)
	if !ok {
		return invalid(x)
	}
	if step == 0 {
		return graph.Fail("Slice", errors.New("the step is 0"), x)
	}
	length := x.Shape()[axis]
	step = min(max(step, -length-1), length+1) // the same positions, and no overflow
	lowest, sign := 0, 1
	if step < 0 {
		lowest, sign = -1, -1
	}
	clip := func(bound int) int {
		if bound < 0 {
			bound += length
		}
		return min(max(bound, lowest), length+lowest)
	}
	from, to = clip(from), clip(to)
	count := mathx.CeilDiv(max((to-from)*sign, 0), step*sign)
	if count == 0 {
		from = 0
	}
	if count <= 1 {
		step = 1
	}
	return sliceFrom(x, attr.Slice{Axis: axis, Length: count, Step: step}, from)
}

// Flip reverses an axis.
func Flip(x *graph.Node, axis int) *graph.Node { return SliceStep(x, axis, -1, -x.Dim(axis)-1, -1) }

// SliceAt returns length positions of an axis from start, an int64 scalar that
// is known at run time. A part that is not inside the axis fails the run.
func SliceAt(x *graph.Node, axis int, start *graph.Node, length int) *graph.Node {
	axis, ok := axisOf("SliceAt", x, axis)
	if !ok {
		return invalid(x)
	}
	return readPart(x, attr.Slice{Axis: axis, Length: length, Step: 1}, start)
}

// Split cuts an axis into parts of the given lengths, which must add up to its own.
func Split(x *graph.Node, axis int, lengths ...int) []*graph.Node {
	total := 0
	for _, length := range lengths {
		total += length
	}
	if total != x.Dim(axis) || slices.ContainsFunc(lengths, func(n int) bool { return n < 0 || n > total }) {
		graph.Fail("Split", errors.Errorf("lengths %v do not make up axis %d", lengths, axis), x)
	}
	parts := make([]*graph.Node, len(lengths))
	from := 0
	for i, length := range lengths {
		parts[i] = Slice(x, axis, from, from+length)
		from += length
	}
	return parts
}

// maxChunks bounds the nodes that one number can ask for.
const maxChunks = 1 << 20

// Chunk cuts an axis into count parts of equal length. A count past 2²⁰ is a
// fault, and gives one invalid node.
func Chunk(x *graph.Node, axis, count int) []*graph.Node {
	if count > maxChunks {
		return []*graph.Node{graph.Fail("Chunk", errors.Errorf("%d parts are past the limit of %d; Reshape the axis, or Scan it", count, maxChunks), x)}
	}
	if count < 1 || x.Dim(axis)%count != 0 {
		failed := graph.Fail("Chunk", errors.Errorf("axis %d does not divide into %d equal parts", axis, count), x)
		return slices.Repeat([]*graph.Node{failed}, max(count, 0))
	}
	return Split(x, axis, slices.Repeat([]int{x.Dim(axis) / count}, count)...)
}

func sliceFrom(x *graph.Node, part attr.Slice, start int) *graph.Node {
	return readPart(x, part, indexConstant(x.Graph(), start))
}

// readPart copies a small part of an array that is changed in place. A view of it
// that a backward pass reads would keep the whole from being changed again.
func readPart(x *graph.Node, part attr.Slice, start *graph.Node) *graph.Node {
	view := graph.Apply(sliceOp, part, x, start)
	if attr.ReadsSmallPart(view) && x.Op().Validate != nil && attr.IsReal(x.DType()) {
		return After(view)
	}
	return view
}

var sliceOp *graph.Op

func init() {
	sliceOp = graph.Register(graph.Op{
		Name:    "slice",
		Storage: true,
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			shape, err := partShape(in[0].Shape, attrs.(attr.Slice), in[1])
			if err != nil {
				return nil, err
			}
			return output(in[0].DType, shape)
		},
		View: func(n *graph.Node, in graph.Layout) (graph.Layout, bool) {
			part := n.Attrs().(attr.Slice)
			start, constant := attr.ConstantIndex(n.Inputs()[1])
			if !constant || part.Step < 0 || part.Check(n.Inputs()[0].Shape(), int64(start)) != nil {
				return in, false
			}
			return graph.Layout{Offset: in.Offset + start*in.Strides[part.Axis], Strides: partStrides(in.Strides, part)}, true
		},
		Strided: true,
		Prepare: func(c *graph.Call) forward {
			part, out := c.Attrs.(attr.Slice), c.Out[0]
			plan := strided.Copy(out.DType, out.Shape, out.Strides, partStrides(c.In[0].Strides, part))
			return func(c *graph.Call) error {
				x, start := c.In[0], graph.Data[int64](c.In[1])[0]
				if err := part.Check(x.Shape, start); err != nil {
					return err
				}
				plan.Run(c.Worker, c.Out[0].Base, 0, x.Base, int(start)*x.Strides[part.Axis])
				return nil
			}
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{graph.Apply(sliceAddOp, b.Attrs, ZerosLike(b.In[0]), b.Grad[0], b.In[1]), nil}
		},
		Batch: batchSlice,
		Cost:  func(n *graph.Node) float64 { return float64(n.Shape().Size()) },
	})
}

// partShape returns the shape of a part of an array of shape whole.
func partShape(whole array.Shape, part attr.Slice, start graph.Type) (array.Shape, error) {
	if start.DType != array.Int64 || len(start.Shape) != 0 {
		return nil, errors.Errorf("the start must be an int64 scalar, not %v", start)
	}
	if part.Length < 0 || part.Length > whole[part.Axis] {
		return nil, errors.Errorf("axis %d of %v has no part of length %d", part.Axis, whole, part.Length)
	}
	shape := slices.Clone(whole)
	if part.Drop {
		return slices.Delete(shape, part.Axis, part.Axis+1), nil
	}
	shape[part.Axis] = part.Length
	return shape, nil
}

func partStrides(whole []int, part attr.Slice) []int {
	strides := slices.Clone(whole)
	if part.Drop {
		return slices.Delete(strides, part.Axis, part.Axis+1)
	}
	strides[part.Axis] *= part.Step
	return strides
}

func batchSlice(b *graph.Batch) []*graph.Node {
	part := b.Node.Attrs().(attr.Slice)
	if !b.Stacked[1] {
		part.Axis++
		return []*graph.Node{graph.Apply(sliceOp, part, b.In...)}
	}
	whole, start, flipped, ok := joinParts(part, b.In[1], b.Node.Inputs()[0].Shape())
	if !ok || b.Stacked[0] {
		return nil
	}
	turns := sliceFrom(b.In[0], whole, start)
	turns = MoveAxis(Reshape(turns, slices.Insert(slices.Clone(b.Node.Shape()), part.Axis, b.Turns)...), part.Axis, 0)
	if flipped {
		turns = Flip(turns, 0)
	}
	return []*graph.Node{turns}
}

// joinParts returns the one part that the parts at the given starts make up
// together, if there is one, and whether it holds them in reverse.
func joinParts(part attr.Slice, starts *graph.Node, shape array.Shape) (whole attr.Slice, start int, flipped, ok bool) {
	if starts.Constant() == nil || starts.Shape().Size() < 2 {
		return whole, 0, false, false
	}
	offsets := array.Data[int64](starts.Constant())
	gap := offsets[1] - offsets[0]
	for t, offset := range offsets {
		if offset != offsets[0]+int64(t)*gap || part.Check(shape, offset) != nil {
			return whole, 0, false, false
		}
	}
	distance := int(max(gap, -gap))
	whole = attr.Slice{Axis: part.Axis, Length: part.Length * len(offsets), Step: part.Step}
	if part.Length == 1 {
		whole.Step = distance
	}
	return whole, int(slices.Min(offsets)), gap < 0, distance > 0 && distance == part.Length*whole.Step
}
