package nodes

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// ScatterAdd returns x with updates added at the places that Gather(x, axis,
// indices) reads, whose shape updates must have. Repeated indices add up, in
// their own order at any number of threads.
func ScatterAdd(x *graph.Node, axis int, indices, updates *graph.Node) *graph.Node {
	return scatterAlong(scatterAddOp, x, axis, indices, updates)
}

// Scatter is ScatterAdd that overwrites. Of repeated indices the last one wins,
// and it alone gets a gradient.
func Scatter(x *graph.Node, axis int, indices, updates *graph.Node) *graph.Node {
	return scatterAlong(scatterSetOp, x, axis, indices, updates)
}

func scatterAlong(op *graph.Op, x *graph.Node, axis int, indices, updates *graph.Node) *graph.Node {
	axis, ok := axisOf(op.Name, x, axis)
	if !ok {
		return invalid(x)
	}
	return graph.Apply(op, indexing{axis: axis, fromEnd: true}, x, indices, updates)
}

// Both ops take the whole, the indices and the updates.
var scatterAddOp, scatterSetOp *graph.Op

func init() {
	scatterAddOp = graph.Register(graph.Op{
		Name:  "scatter_add",
		Shape: scatteredNumbers,
		Prepare: func(c *graph.Call) forward {
			if ix := c.Attrs.(indexing); ix.inRuns && ix.axis == 0 && c.Out[0].DType == array.Float32 {
				return scatterInRuns
			}
			return perNumber[forward]{
				scatter(addRows[float32]), scatter(addRows[float64]), scatter(addRows[int32]), scatter(addRows[int64]), scatter(addRows[uint8]),
			}.of(c.Out[0].DType)
		},
		Validate:    validateScatter,
		InPlace:     true,
		Accumulates: true,
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{b.Grad[0], nil, graph.Apply(gatherOp, b.Attrs, b.Grad[0], b.In[1])}
		},
		Batch:    batchScatter,
		BatchSum: batchSumScatterAdd,
		Cost:     scatterCost,
	})
	scatterSetOp = graph.Register(graph.Op{
		Name:    "scatter_set",
		Storage: true,
		Shape:   scatteredShape,
		Prepare: func(c *graph.Call) forward {
			return perSize{
				scatter(setRows[uint8]), scatter(setRows[uint16]), scatter(setRows[uint32]), scatter(setRows[uint64]), scatter(setRows[string]),
			}.of(c.Out[0].DType)
		},
		Validate: validateScatter,
		InPlace:  true,
		Backward: scatterSetBackward,
		Batch:    batchScatter,
		Cost:     scatterCost,
	})
}

func scatteredNumbers(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
	if err := sameNumbers(in[:1]); err != nil {
		return nil, err
	}
	return scatteredShape(in, attrs)
}

func scatteredShape(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
	shape, err := attrs.(indexing).picked(in[0].Shape, in[1])
	if err != nil {
		return nil, err
	}
	if !shape.Equal(in[2].Shape) {
		return nil, errors.Errorf("the updates must have shape %v", shape)
	}
	return in[:1], sameDType([]graph.Type{in[0], in[2]})
}

func validateScatter(c *graph.Call) error {
	_, err := c.Attrs.(indexing).resolve(c.Worker, c.In[0].Shape, c.In[1])
	return err
}

func scatterCost(n *graph.Node) float64 { return 2 * float64(n.Inputs()[2].Shape().Size()) }

// scatterSetBackward reads the rows before it clears them, so that it can do that in place.
func scatterSetBackward(b *graph.Backward) []*graph.Node {
	ix, indices, updates := b.Attrs.(indexing), b.In[1], b.In[2]
	grads, zeros := make([]*graph.Node, 3), ZerosLike(updates)
	if b.Needs[2] {
		rows := graph.Apply(gatherOp, ix, b.Grad[0], indices)
		grads[2], zeros = Where(lastOccurrences(ix, b.In[0].Shape(), indices), rows, Like(updates, 0)), After(zeros, rows)
	}
	grads[0] = graph.Apply(scatterSetOp, ix, b.Grad[0], indices, zeros)
	return grads
}

func batchScatter(b *graph.Batch) []*graph.Node {
	ix := b.Node.Attrs().(indexing).withTurnsAsBatch()
	return []*graph.Node{graph.Apply(b.Node.Op(), ix, stacked(b, 0), stacked(b, 1), stacked(b, 2))}
}

// batchSumScatterAdd makes the turns one more axis of the indices.
func batchSumScatterAdd(b *graph.Batch) *graph.Node {
	ix := b.Node.Attrs().(indexing)
	return graph.Apply(scatterAddOp, ix, b.In[0], MoveAxis(stacked(b, 1), 0, ix.batch), MoveAxis(stacked(b, 2), 0, ix.axis))
}

// stripe is the positions whose low bits, under mask, are bits.
type stripe struct{ mask, bits int64 }

// rowMover moves row i of src to row positions[i] of dst, if that is in the stripe.
type rowMover[T moved] func(dst, src []T, positions []int64, width int, s stripe)

func addRows[T array.Number](dst, src []T, positions []int64, width int, s stripe) {
	for i, p := range positions {
		switch {
		case p&s.mask != s.bits:
		case width == 1:
			dst[p] += src[i]
		default:
			row := dst[int(p)*width:][:width]
			kernel.Add(row, row, src[i*width:][:width])
		}
	}
}

func setRows[T moved](dst, src []T, positions []int64, width int, s stripe) {
	for i, p := range positions {
		if p&s.mask == s.bits {
			copy(dst[int(p)*width:][:width], src[i*width:])
		}
	}
}

// stripeWidth is the least width of a row per stripe. Each stripe reads all
// the positions, which must stay cheap beside moving its share of the rows.
const stripeWidth = 8

// stripes returns how many threads the rows of a block are worth: a power of two.
func (s *selection) stripes() int {
	stripes := 1
	for 2*stripes <= min(s.count*s.width/movePart, s.width/stripeWidth) {
		stripes *= 2
	}
	return stripes
}

// scatter splits the work by destination, so that no two parts write one row.
func scatter[T moved](move rowMover[T]) forward {
	return func(c *graph.Call) error {
		s, err := c.Attrs.(indexing).resolve(c.Worker, c.Out[0].Shape, c.In[1])
		if err != nil || c.In[2].Shape.Size() == 0 {
			return err
		}
		task := rowScatter[T]{selection: s, whole: elementsOf[T](c.Out[0]), part: elementsOf[T](c.In[2]), move: move, stripes: s.stripes()}
		task.perPart = mathx.CeilDiv(movePart, s.count*s.width)
		graph.Parallel(c.Worker, mathx.CeilDiv(s.blocks, task.perPart)*task.stripes, task)
		return nil
	}
}

type rowScatter[T moved] struct {
	selection
	whole, part      []T
	move             rowMover[T]
	perPart, stripes int
}

func (t rowScatter[T]) Run(_ *graph.Worker, part int) {
	first, own := part/t.stripes*t.perPart, stripe{int64(t.stripes - 1), int64(part % t.stripes)}
	for block := first; block < min(first+t.perPart, t.blocks); block++ {
		t.move(t.whole[block*t.length*t.width:], t.part[block*t.count*t.width:], t.of(block), t.width, own)
	}
}
