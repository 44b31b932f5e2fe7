package attr

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/kernel/window"
)

// What a back end reads of the attributes that stay private to package nodes.

// Indexed is implemented by the attributes of the ops that take indices into an axis.
type Indexed interface {
	// Along returns how many first axes the array and the indices share, the axis
	// that the indices pick positions of, and whether negative ones count from its end.
	Along() (batch, axis int, fromEnd bool)
	// OutOfRange returns the error for an index, at a position among the indices.
	OutOfRange(index int64, at []int, length int) error
}

// Listed is implemented by the attributes of last_occurrence, which is not given the array.
type Listed interface {
	Indexed
	// Length returns that of the axis.
	Length() int
}

// Spanned is implemented by the attributes of reductions.
type Spanned interface {
	// Span returns the neighbouring axes [from, to) that are reduced.
	Span() (from, to int)
}

// Running is implemented by the attributes of running sums.
type Running interface {
	// Direction returns the axis, and whether the sum starts at its end.
	Direction() (axis int, fromEnd bool)
}

// Ranking is implemented by the attributes of sorts.
type Ranking interface {
	// Descending reports whether the greatest element comes first.
	Descending() bool
}

// Windowed is implemented by the attributes of convolutions and poolings.
type Windowed interface {
	// Window returns the spatial axes, and the groups of a convolution.
	Window() (axes []window.Axis, groups int)
}

// Rounding is implemented by the attributes that are [Narrowable].
type Rounding interface {
	// IsNarrow reports whether the op rounds its operands to bfloat16.
	IsNarrow() bool
}

// IsNarrow implements Rounding.
func (m MatMul) IsNarrow() bool { return m.Narrow }

// Sampling is implemented by the attributes of random draws. Those of int64 draw every bit.
type Sampling interface {
	// IsNormal reports whether floats are drawn from the normal distribution, and not evenly.
	IsNormal() bool
}

// Forbidding is implemented by the attributes of check_integers. Its Error is that of a failed check.
type Forbidding interface {
	error
	// ForbidsZero reports whether 0 fails the check. Otherwise negative numbers do.
	ForbidsZero() bool
}

// Triangular is implemented by the attributes of solve_triangular.
type Triangular interface {
	// Triangle says which triangle is read, and whether the diagonal counts as ones.
	Triangle() (upper, unitDiagonal bool)
}

// The errors of package linalg, for back ends that must not link it.
var (
	ErrSingular            = errors.New("the matrix is singular")
	ErrNotPositiveDefinite = errors.New("the matrix is not positive definite; add a small multiple of the identity")
	ErrNoConvergence       = errors.New("the iteration does not converge")
)
