package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
)

// MatMul is NumPy's matmul: it multiplies the matrices in the last two axes and
// broadcasts the axes before them. A vector counts as a row on the left and as
// a column on the right. Transposed and sliced operands are read in place.
//
// An operand may be stored in bfloat16 or float16. It then counts as float32, and
// is widened piece by piece.
func MatMul(a, b *graph.Node) *graph.Node {
	if !graph.Check("matmul", a, b) {
		return invalid(a, b)
	}
	if a.Rank() == 0 || b.Rank() == 0 {
		return graph.Fail("matmul", errors.New("an operand is a scalar; use Mul"), a, b)
	}
	if inner := b.Shape()[max(b.Rank()-2, 0)]; a.Dim(-1) != inner {
		return graph.Fail("matmul", errors.Errorf("the inner lengths %d and %d differ; is a Transpose missing?", a.Dim(-1), inner), a, b)
	}
	switch {
	case a.Rank() == 2 && b.Rank() == 2:
		return graph.Apply(matMulOp, attr.MatMul{}, a, b)
	case b.Rank() == 1:
		return Squeeze(MatMul(a, Unsqueeze(b, 1)), -1)
	case b.Rank() == 2: // one tall product rather than many short ones
		rows := a.Shape()[:a.Rank()-1]
		return Reshape(MatMul(Reshape(a, rows.Size(), a.Dim(-1)), b), append(slices.Clone(rows), b.Dim(1))...)
	case a.Rank() == 1:
		return Squeeze(MatMul(Unsqueeze(a, 0), b), -2)
	}
	batch, err := array.Broadcast(a.Shape()[:a.Rank()-2], b.Shape()[:b.Rank()-2])
	if err != nil {
		return graph.Fail("matmul", err, a, b)
	}
	return graph.Apply(matMulOp, attr.MatMul{}, withBatch(a, batch), withBatch(b, batch))
}

func withBatch(m *graph.Node, batch array.Shape) *graph.Node {
	shape := slices.Concat(batch, m.Shape()[m.Rank()-2:])
	if m.Shape().Equal(shape) {
		return m
	}
	return BroadcastTo(m, shape...)
}

// flipMatrix transposes the last two axes.
func flipMatrix(m *graph.Node) *graph.Node { return SwapAxes(m, -2, -1) }

func isFlipped(m *graph.Node) bool { return m.Op() == transposeOp && m.Attrs() == swappedPair }

var swappedPair graph.Attrs = attr.Transpose{Order: graph.IntsOf(1, 0)}

// productFor returns a·b as the gradient of operand. If that is a transposed
// matrix, the product is computed transposed, so that the gradient of the
// matrix itself comes out contiguous.
func productFor(operand, a, b *graph.Node) *graph.Node {
	if isFlipped(operand) {
		return flipMatrix(castIfOther(MatMul(flipMatrix(b), flipMatrix(a)), operand.DType()))
	}
	return castIfOther(MatMul(a, b), operand.DType())
}

// widened returns the type that a product takes an operand for.
func widened(t graph.Type) graph.Type {
	if t.DType.IsStorage() && attr.IsReal(t.DType) {
		t.DType = array.Float32
	}
	return t
}

var matMulOp *graph.Op

func init() {
	matMulOp = graph.Register(graph.Op{
		Name: "matmul",
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
			a, b := in[0].Shape, in[1].Shape
			shape := append(slices.Clone(a[:len(a)-1]), b[len(b)-1])
			return []graph.Type{{DType: widened(in[0]).DType, Shape: shape}}, sameNumbers([]graph.Type{widened(in[0]), widened(in[1])})
		},
		Storage: true,
		Strided: true,
		Prepare: func(c *graph.Call) forward {
			return perNumber[forward]{
				attr.Multiply[float32], attr.Multiply[float64], attr.Multiply[int32], attr.Multiply[int64], attr.Multiply[uint8],
			}.of(c.Out[0].DType)
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			grads := make([]*graph.Node, 2)
			if b.Needs[1] {
				grads[1] = productFor(b.In[1], flipMatrix(b.In[0]), b.Grad[0])
			}
			if b.Needs[0] {
				grads[0] = productFor(b.In[0], b.Grad[0], flipMatrix(b.In[1]))
			}
			return grads
		},
		Batch: func(b *graph.Batch) []*graph.Node {
			if !b.Stacked[0] && b.Node.Rank() == 2 {
				return []*graph.Node{flipMatrix(MatMul(flipMatrix(b.In[1]), flipMatrix(b.In[0])))}
			}
			return []*graph.Node{MatMul(b.In[0], b.In[1])}
		},
		BatchSum: batchSumMatMul,
		Cost:     func(n *graph.Node) float64 { return 2 * float64(n.Shape().Size()) * float64(n.Inputs()[0].Dim(-1)) },
	})
}

// batchSumMatMul makes the turns part of the inner axis of one product.
func batchSumMatMul(b *graph.Batch) *graph.Node {
	rank, inner := b.Node.Rank(), b.Turns*b.In[0].Dim(-1)
	batch := b.Node.Shape()[:rank-2]
	// Both operands keep the inner axis outermost, so that a copy, if one is needed, moves whole rows.
	joined := func(m *graph.Node) *graph.Node {
		return Reshape(MoveAxis(m, 0, rank-2), append(slices.Clone(batch), inner, m.Dim(-1))...)
	}
	return MatMul(flipMatrix(joined(flipMatrix(stacked(b, 0)))), joined(stacked(b, 1)))
}
