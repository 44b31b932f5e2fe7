// Package linalg builds factorizations and solvers of the matrices in the last two
// axes. The axes before those are a batch. Results follow PyTorch's torch.linalg, and
// can be differentiated to any order.
//
// The work is done in float64 by Gonum's LAPACK, also for float32 operands. A
// matrix that holds a NaN or an infinity gives NaNs. Mistakes are reported as in package nodes.
package linalg

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/nodes"
)

// The errors of a run that callers may want to tell apart with errors.Is.
var (
	ErrSingular            = attr.ErrSingular
	ErrNotPositiveDefinite = attr.ErrNotPositiveDefinite
)

// Identity returns the n×n identity matrix.
func Identity(g *graph.Graph, dtype array.DType, n int) *graph.Node {
	if n < 0 {
		return g.Fail("Identity", errors.Errorf("the size %d is negative", n))
	}
	counting := nodes.Range(g, array.Int64, 0, float64(n), 1)
	return nodes.Cast(nodes.Equal(nodes.Unsqueeze(counting, 1), counting), dtype)
}

// Diagonal returns the main diagonal of each matrix, as the last axis.
func Diagonal(a *graph.Node) *graph.Node {
	if a.Rank() < 2 {
		return graph.Fail("Diagonal", errNoMatrix, a)
	}
	rows, cols := a.Dim(-2), a.Dim(-1)
	flat := nodes.Reshape(a, withLast(a.Shape()[:a.Rank()-2], rows*cols)...)
	return nodes.SliceStep(flat, -1, 0, min(min(rows, cols)*(cols+1), rows*cols), cols+1)
}

// Diag returns the square matrices whose diagonals are the last axis of v.
func Diag(v *graph.Node) *graph.Node {
	return nodes.Where(Identity(v.Graph(), array.Bool, v.Dim(-1)), asRow(v), nodes.Like(v, 0))
}

func withLast(batch array.Shape, lengths ...int) array.Shape { return slices.Concat(batch, lengths) }

func asRow(v *graph.Node) *graph.Node    { return nodes.Unsqueeze(v, -2) }
func asColumn(v *graph.Node) *graph.Node { return nodes.Unsqueeze(v, -1) }
func flipped(a *graph.Node) *graph.Node  { return nodes.SwapAxes(a, -2, -1) }

// symmetric returns (a + aᵀ)/2, which is a itself if that is symmetric.
func symmetric(name string, a *graph.Node) *graph.Node {
	if a.Rank() < 2 || a.Dim(-1) != a.Dim(-2) || !a.DType().IsFloat() {
		return graph.Fail(name, errNotSquare, a)
	}
	return nodes.Add(nodes.Scale(a, 0.5), nodes.Scale(flipped(a), 0.5))
}

// plus adds two terms of a gradient, either of which may be nil.
func plus(a, b *graph.Node) *graph.Node {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return nodes.Add(a, b)
}
