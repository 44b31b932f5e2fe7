package translate

import (
	"math"

	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

// maxSweeps is far more than Jacobi's method takes, which converges quadratically.
const maxSweeps = 60

// orthogonalize returns the orthogonal v for which the columns of tall·v are orthogonal, by one-sided
// Jacobi rotations, and marks the matrices that still rotated in the last sweep. No element may be far above 1.
func orthogonalize(tall hlo.Value) (v, failed hlo.Value) {
	m, rows, columns := tall.Module(), tall.Dim(1), tall.Dim(2)
	both := hlo.Concat(1, tall, identityLike(m.Full(tall.WithDim(1, columns), 0)))
	both = hlo.Concat(2, both, m.Full(both.WithDim(2, columns%2), 0))
	always := m.Full(hlo.Type{Elem: hlo.Bool, Shape: tall.Shape[:1]}, 1)
	final := hlo.While([]hlo.Value{m.Scalar(hlo.I32, 0), both, always}, func(s []hlo.Value) hlo.Value {
		return s[0].Lt(s[0].Like(maxSweeps)).And(s[2].Reduce(hlo.Greatest, 0))
	}, func(s []hlo.Value) []hlo.Value {
		swept := hlo.For(both.Dim(2)-1, []hlo.Value{s[1], always.Not()}, func(_ hlo.Value, s []hlo.Value) []hlo.Value {
			next, rotated := rotatePairs(s[0], rows)
			return []hlo.Value{next, s[1].Or(rotated)}
		})
		return append([]hlo.Value{s[0].Shift(1)}, swept...)
	})
	return final[1].Slice(1, rows, columns, 1).Slice(2, 0, columns, 1), final[2]
}

// rotatePairs makes the first rows of each column orthogonal to those of its partner in the other half. Then it
// moves the columns on as in a round-robin tournament, which brings them back once all have met.
func rotatePairs(m hlo.Value, rows int) (next, rotated hlo.Value) {
	half := m.Dim(2) / 2
	left, right := m.Slice(2, 0, half, 1), m.Slice(2, half, half, 1)
	dot := func(x, y hlo.Value) hlo.Value { return x.Mul(y).Slice(1, 0, rows, 1).Reduce(hlo.Sum, 1).Unsqueeze(1) }
	ll, rr, lr := dot(left, left), dot(right, right), dot(left, right)
	// Columns that hold nothing but rounding errors never settle.
	const negligible = 0x1p-200
	skewed := ll.Mul(rr).Map("sqrt").Scale(0x1p-51 * math.Sqrt(float64(rows))).Shift(negligible).Lt(lr.Abs())
	cotangent := rr.Sub(ll).Div(lr.Scale(2))
	tangent := signs(cotangent).Div(cotangent.Abs().Add(hypot(cotangent, m.Like(1))))
	tangent = skewed.Select(tangent, m.Like(0))
	length := square(tangent).Shift(1).Map("sqrt")
	left, right = left.Sub(right.Mul(tangent)).Div(length), right.Add(left.Mul(tangent)).Div(length)
	if rotated = skewed.Reduce(hlo.Greatest, 1, 2); half == 1 {
		return hlo.Concat(2, left, right), rotated
	}
	part := func(x hlo.Value, from, count int) hlo.Value { return x.Slice(2, from, count, 1) }
	return hlo.Concat(2, part(left, 0, 1), part(right, 0, 1), part(left, 1, half-2), part(right, 1, half-1), part(left, half-1, 1)), rotated
}

// belowOne returns matrices divided by their greatest magnitude.
func belowOne(m hlo.Value) hlo.Value {
	return m.Div(oneForZero(m.Abs().Reduce(hlo.Greatest, 1, 2)).Unsqueeze(-1).Unsqueeze(-1))
}

func product(x, y hlo.Value) hlo.Value { return x.MatMul(y, x.Elem, hlo.Exact) }

func pickColumns(m, order hlo.Value) hlo.Value {
	return m.Gather(hlo.Picking{Batch: 1, Axis: 2}, order)
}

// signs returns −1 where x is negative, and otherwise 1.
func signs(x hlo.Value) hlo.Value { return x.Lt(x.Like(0)).Select(x.Like(-1), x.Like(1)) }

// orientation returns the row of factors that make the greatest element of each column positive.
func orientation(m hlo.Value) hlo.Value {
	return signs(m.T().Gather(hlo.Picking{Batch: 2, Axis: 2}, m.Abs().Extreme(1, false))).Unsqueeze(1)
}

// eigh shifts the spectrum to where it is positive, so that the singular vectors are the eigenvectors.
func eigh(a application) ([]hlo.Value, hlo.Value) {
	scaled := belowOne(a.in[0])
	shift := square(scaled).Reduce(hlo.Sum, 1, 2).Map("sqrt").Unsqueeze(-1).Unsqueeze(-1)
	v, failed := orthogonalize(scaled.Add(identityLike(scaled).Mul(shift)))
	values := product(a.in[0], v).Mul(v).Reduce(hlo.Sum, 1)
	order := sortingOrder(values, false)
	v = pickColumns(v, order)
	return []hlo.Value{values.Gather(hlo.Picking{Batch: 1, Axis: 1}, order), v.Mul(orientation(v))}, failed
}

func svd(a application) ([]hlo.Value, hlo.Value) {
	tall, wide := a.in[0], a.in[0].Dim(1) < a.in[0].Dim(2)
	if wide {
		tall = tall.T()
	}
	v, failed := orthogonalize(belowOne(tall))
	lengths := carefulLength(product(tall, v).T())
	order := sortingOrder(lengths, true)
	v = pickColumns(v, order)
	// QR, unlike a division, also gives vectors where the values are 0.
	factors := qr(product(tall, v))
	u := factors[0].Mul(signs(diagonal(factors[1])).Unsqueeze(1))
	if wide {
		u, v = v, u
	}
	turn := orientation(u)
	return []hlo.Value{u.Mul(turn), lengths.Gather(hlo.Picking{Batch: 1, Axis: 1}, order), v.Mul(turn).T()}, failed
}
