package nodes

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// SegmentSum adds up the rows of x that have the same id, as a graph network adds
// the messages to each node. There is an int32 or int64 id for each row, in any
// order, and one outside [0, count) fails the run. The result has count rows.
// Here and in the other reductions, a segment with no rows gives zeros.
func SegmentSum(x, ids *graph.Node, count int) *graph.Node {
	return bySegment("SegmentSum", scatterAddOp, 0, x, ids, count)
}

// SegmentMean is SegmentSum for the mean.
func SegmentMean(x, ids *graph.Node, count int) *graph.Node {
	return Div(bySegment("SegmentMean", scatterAddOp, 0, asFloats("SegmentMean", x), ids, count), oneForZero(segmentSizes(x, ids, count)))
}

// SegmentMax is SegmentSum for the greatest elements. Ties share the gradient equally.
func SegmentMax(x, ids *graph.Node, count int) *graph.Node {
	return unlessEmpty(bySegment("SegmentMax", scatterMaxOp, math.Inf(-1), asFloats("SegmentMax", x), ids, count), x, ids)
}

// SegmentMin is SegmentMax for the least elements.
func SegmentMin(x, ids *graph.Node, count int) *graph.Node {
	return unlessEmpty(bySegment("SegmentMin", scatterMinOp, math.Inf(1), asFloats("SegmentMin", x), ids, count), x, ids)
}

// SegmentSoftmax takes the softmax over the rows of each segment, and keeps the
// shape of x. A segment that holds only −∞ gives zeros.
func SegmentSoftmax(x, ids *graph.Node, count int) *graph.Node {
	peak := bySegment("SegmentSoftmax", scatterMaxOp, math.Inf(-1), StopGradient(asFloats("SegmentSoftmax", x)), ids, count)
	weights := Exp(Sub(x, Embedding(onlyWhere(IsFinite(peak), peak), ids)))
	return Div(weights, Embedding(oneForZero(SegmentSum(weights, ids, count)), ids))
}

func bySegment(name string, op *graph.Op, start float64, x, ids *graph.Node, count int) *graph.Node {
	if x.Rank() == 0 || !ids.Shape().Equal(x.Shape()[:1]) || count < 0 {
		return graph.Fail(name, errors.New("it needs an id for each row, and a count of 0 or more"), x, ids)
	}
	return graph.Apply(op, indexing{}, Full(x.Graph(), start, x.DType(), slices.Concat([]int{count}, x.Shape()[1:])...), ids, x)
}

// segmentSizes broadcasts against the segments of x.
func segmentSizes(x, ids *graph.Node, count int) *graph.Node {
	sizes := SegmentSum(Full(x.Graph(), 1, array.Int64, ids.Shape()...), ids, count)
	return span{1, max(x.Rank(), 1)}.restore(Cast(sizes, x.DType()))
}

func unlessEmpty(reduced, x, ids *graph.Node) *graph.Node {
	return Where(Equal(segmentSizes(x, ids, reduced.Dim(0)), Like(x, 0)), Like(x, 0), reduced)
}

// ScatterMean is ScatterAdd of floats that takes the mean of each element of x and its updates.
func ScatterMean(x *graph.Node, axis int, indices, updates *graph.Node) *graph.Node {
	x = asFloats("ScatterMean", x)
	return Div(ScatterAdd(x, axis, indices, updates), ScatterAdd(OnesLike(x), axis, indices, OnesLike(updates)))
}

// ScatterMax is ScatterAdd that keeps the greatest of each element of x and its
// updates, or NaN if there is one. Ties share the gradient equally.
func ScatterMax(x *graph.Node, axis int, indices, updates *graph.Node) *graph.Node {
	return scatterAlong(scatterMaxOp, x, axis, indices, updates)
}

// ScatterMin is ScatterMax for the least.
func ScatterMin(x *graph.Node, axis int, indices, updates *graph.Node) *graph.Node {
	return scatterAlong(scatterMinOp, x, axis, indices, updates)
}

var (
	scatterMaxOp = extremeScatter("scatter_max", perNumber[forward]{
		scatterBy(kernel.Max[float32]), scatterBy(kernel.Max[float64]), scatterBy(kernel.Max[int32]), scatterBy(kernel.Max[int64]), scatterBy(kernel.Max[uint8]),
	})
	scatterMinOp = extremeScatter("scatter_min", perNumber[forward]{
		scatterBy(kernel.Min[float32]), scatterBy(kernel.Min[float64]), scatterBy(kernel.Min[int32]), scatterBy(kernel.Min[int64]), scatterBy(kernel.Min[uint8]),
	})
)

func extremeScatter(name string, forwards perNumber[forward]) *graph.Op {
	return graph.Register(graph.Op{
		Name:     name,
		Shape:    scatteredNumbers,
		Prepare:  func(c *graph.Call) forward { return forwards.of(c.Out[0].DType) },
		Validate: validateScatter,
		InPlace:  true,
		Backward: func(b *graph.Backward) []*graph.Node {
			x, indices, updates := b.In[0], b.In[1], b.In[2]
			atIndices := func(whole *graph.Node) *graph.Node { return graph.Apply(gatherOp, b.Attrs, whole, indices) }
			kept, taken := Cast(Equal(x, b.Out[0]), x.DType()), Cast(Equal(updates, atIndices(b.Out[0])), x.DType())
			share := Div(b.Grad[0], graph.Apply(scatterAddOp, b.Attrs, kept, indices, taken))
			return []*graph.Node{Mul(kept, share), nil, Mul(taken, atIndices(share))}
		},
		Batch: batchScatter,
		Cost:  scatterCost,
	})
}

func scatterBy[T array.Number](combine binaryLoop[T]) forward {
	return scatter(func(dst, src []T, positions []int64, width int, s stripe) {
		for i, p := range positions {
			if p&s.mask == s.bits {
				row := dst[int(p)*width:][:width]
				combine(row, row, src[i*width:][:width])
			}
		}
	})
}
