package translate

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

func matrixRules() map[string]rule {
	return map[string]rule{
		"fft":              one(fourier),
		"cholesky":         perMatrix(cholesky, attr.ErrNotPositiveDefinite),
		"solve_triangular": perMatrix(solveTriangular, attr.ErrSingular),
		"solve":            perMatrix(solve, attr.ErrSingular),
		"log_determinant":  perMatrix(logDeterminant, nil),
		"qr":               perMatrix(func(a application) ([]hlo.Value, hlo.Value) { return qr(a.in[0]), hlo.Value{} }, nil),
		"eigh":             perMatrix(eigh, attr.ErrNoConvergence),
		"svd":              perMatrix(svd, attr.ErrNoConvergence),
	}
}

func fourier(a application) hlo.Value {
	x, last := a.in[0], a.in[0].Rank()-1
	if x.Shape.Size() == 0 {
		return x
	}
	// The inverse is the conjugate of the transform of the conjugate.
	sign := 1.0
	if a.n.Attrs().(attr.Fourier).IsInverse() {
		sign = -1
	}
	re, im := hlo.Fourier(x.Index(last, 0), x.Index(last, 1).Scale(sign))
	return hlo.Stack(last, re, im.Scale(sign))
}

// A routine takes operands of float64[batch, rows, columns], none empty. It marks the matrices on which it fails, if it can.
type routine func(a application) (outputs []hlo.Value, failed hlo.Value)

// perMatrix does what package linalg does around its routines: a first operand that is not finite gives NaN, and no error.
func perMatrix(compute routine, failure error) rule {
	return func(a application) []hlo.Value {
		outputs := lists.Map(a.n.Outputs(), func(out *graph.Node) hlo.Value { return a.Full(typeOf(out), 0) })
		if slices.ContainsFunc(a.in, func(x hlo.Value) bool { return x.Shape.Size() == 0 }) {
			return outputs
		}
		batch := a.in[0].Shape[:a.in[0].Rank()-2]
		a.in = lists.Map(a.in, func(x hlo.Value) hlo.Value { return x.Convert(hlo.F64).Reshape(batch.Size(), x.Dim(-2), x.Dim(-1)) })
		finite := isFinite(a.in[0]).Reduce(hlo.Least, 1, 2)
		results, failed := compute(a)
		if failure != nil {
			a.refuse(failed.And(finite), failed, func(position int, _ int64) error {
				if len(batch) == 0 {
					return errors.WithStack(failure)
				}
				return errors.Wrapf(failure, "at %v of the batch", batch.Position(position))
			})
		}
		for i, out := range outputs {
			flat := results[i].Reshape(batch.Size(), out.Shape.Size()/batch.Size())
			outputs[i] = finite.Unsqueeze(-1).Select(flat, flat.Like(math.NaN())).Convert(out.Elem).Reshape(out.Shape...)
		}
		return outputs
	}
}

// rowsAndColumns returns the row and the column of each element of a batch of matrices.
func rowsAndColumns(m hlo.Value) (rows, columns hlo.Value) {
	t := hlo.Type{Elem: hlo.I32, Shape: m.Shape}
	return m.Module().Iota(t, 1), m.Module().Iota(t, 2)
}

func upperTriangle(m hlo.Value) hlo.Value {
	rows, columns := rowsAndColumns(m)
	return rows.Le(columns).Select(m, m.Like(0))
}

func identityLike(m hlo.Value) hlo.Value {
	rows, columns := rowsAndColumns(m)
	return rows.Eq(columns).Convert(m.Elem)
}

func diagonal(m hlo.Value) hlo.Value {
	rows, columns := rowsAndColumns(m)
	return rows.Eq(columns).Select(m, m.Like(0)).Reduce(hlo.Sum, 1)
}

func isSingular(triangle hlo.Value) hlo.Value {
	return isZero(diagonal(triangle)).Reduce(hlo.Greatest, 1)
}

func cholesky(a application) ([]hlo.Value, hlo.Value) {
	l := upperTriangle(a.in[0].Cholesky().T()).T()
	return []hlo.Value{l}, l.Like(0).Lt(diagonal(l)).Reduce(hlo.Least, 1).Not()
}

func solveTriangular(a application) ([]hlo.Value, hlo.Value) {
	upper, unit := a.n.Attrs().(attr.Triangular).Triangle()
	failed := isSingular(a.in[0])
	if unit {
		failed = a.Full(failed.Type, 0)
	}
	return []hlo.Value{a.in[0].SolveTriangular(a.in[1], upper, unit)}, failed
}

// eliminate makes the first columns of wide matrices upper triangular, with partial
// pivoting. It also returns −1 for an odd number of exchanges, and otherwise 1.
func eliminate(wide hlo.Value) (eliminated, parity hlo.Value) {
	even := wide.Like(1).Broadcast(wide.Shape[:1])
	final := hlo.For(wide.Dim(1), []hlo.Value{wide, even}, func(k hlo.Value, states []hlo.Value) []hlo.Value {
		m := states[0]
		rows := m.Module().Iota(hlo.Type{Elem: hlo.I32, Shape: m.Shape[:2]}, 1)
		best := k.Le(rows).Select(m.IndexAt(2, k).Abs(), m.Like(-1)).Extreme(1, false)
		order := rows.Eq(k).Select(best.Unsqueeze(-1), rows.Eq(best.Unsqueeze(-1)).Select(k, rows))
		m = m.Gather(hlo.Picking{Batch: 1, Axis: 1}, order)
		pivotRow := m.SliceAt(1, k, 1)
		factors := m.SliceAt(2, k, 1).Div(oneForZero(pivotRow.SliceAt(2, k, 1)))
		return []hlo.Value{k.Lt(rows).Unsqueeze(-1).Select(m.Sub(factors.Mul(pivotRow)), m), best.Eq(k).Select(states[1], states[1].Map("negate"))}
	})
	return final[0], final[1]
}

func solve(a application) ([]hlo.Value, hlo.Value) {
	n := a.in[0].Dim(1)
	both, _ := eliminate(hlo.Concat(2, a.in...))
	u := both.Slice(2, 0, n, 1)
	return []hlo.Value{u.SolveTriangular(both.Slice(2, n, a.in[1].Dim(2), 1), true, false)}, isSingular(u)
}

func logDeterminant(a application) ([]hlo.Value, hlo.Value) {
	u, parity := eliminate(a.in[0])
	pivots := diagonal(u)
	return []hlo.Value{sign(pivots).Reduce(hlo.Product, 1).Mul(parity), pivots.Abs().Map("log").Reduce(hlo.Sum, 1)}, hlo.Value{}
}

// qr factors tall matrices by Householder's reflections, with LAPACK's signs.
func qr(tall hlo.Value) []hlo.Value {
	columns := tall.Dim(2)
	// A mirror is a column of length √2, or zeros for no reflection.
	reflect := func(m, mirror hlo.Value) hlo.Value {
		return m.Sub(mirror.Mul(mirror.Mul(m).Reduce(hlo.Sum, 1).Unsqueeze(1)))
	}
	factored := hlo.For(columns, []hlo.Value{tall, tall}, func(k hlo.Value, states []hlo.Value) []hlo.Value {
		column := states[0].SliceAt(2, k, 1)
		rows, _ := rowsAndColumns(column)
		head, tail := column.SliceAt(1, k, 1), k.Lt(rows).Select(column, column.Like(0))
		rest := carefulLength(tail.T()).Unsqueeze(1)
		length := hypot(head, rest)
		lead := head.Add(head.Lt(head.Like(0)).Select(length.Map("negate"), length))
		mirror := rows.Eq(k).Select(lead, tail).Div(hypot(lead, rest)).Scale(math.Sqrt2)
		mirror = isZero(rest).Select(mirror.Like(0), mirror)
		return []hlo.Value{reflect(states[0], mirror), states[1].UpdateAt(2, k, mirror)}
	})
	q := hlo.For(columns, []hlo.Value{identityLike(tall)}, func(k hlo.Value, q []hlo.Value) []hlo.Value {
		return []hlo.Value{reflect(q[0], factored[1].SliceAt(2, k.Like(float64(columns-1)).Sub(k), 1))}
	})
	return []hlo.Value{q[0], upperTriangle(factored[0].Slice(1, 0, columns, 1))}
}
