package translate

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

func reductionRules() map[string]rule {
	return map[string]rule{
		"sum":    fold(hlo.Sum),
		"prod":   fold(hlo.Product),
		"max":    fold(hlo.Greatest),
		"min":    fold(hlo.Least),
		"argmax": extreme(false),
		"argmin": extreme(true),
		"cumsum": one(func(a application) hlo.Value {
			x := a.in[0]
			axis, fromEnd := a.n.Attrs().(attr.Running).Direction()
			return x.Convert(widest(x.Elem)).Accumulate(hlo.Sum, axis, fromEnd).Convert(x.Elem)
		}),
		"length": one(mendLengths),
	}
}

func fold(f hlo.Fold) rule {
	return one(func(a application) hlo.Value {
		from, to := a.n.Attrs().(attr.Spanned).Span()
		return a.in[0].Reduce(f, mathx.Below(to)[from:]...)
	})
}

func extreme(least bool) rule {
	return one(func(a application) hlo.Value {
		lines := a.in[0].Reshape(joinedSpan(a))
		return lines.Extreme(1, least).Convert(hlo.I64).Reshape(a.n.Shape()...)
	})
}

func joinedSpan(a application) (outer, length, inner int) {
	return a.n.Attrs().(attr.Reduction).Split(a.in[0].Shape)
}

// mendLengths reads the arrays again only if the squares in an estimate may have left the range.
func mendLengths(a application) hlo.Value {
	estimate, parts, least := a.in[0], a.in[1:], 0x1p-460
	if slices.ContainsFunc(parts, func(x hlo.Value) bool { return x.Elem == hlo.F32 }) {
		least = 0x1p-40
	}
	doubtful := estimate.Lt(estimate.Like(least)).Or(isInf(estimate))
	return doubtful.Reduce(hlo.Greatest, mathx.Below(doubtful.Rank())...).If(func() []hlo.Value {
		lengths := lists.Map(parts, func(x hlo.Value) hlo.Value {
			return carefulLength(x.Reshape(append(slices.Clone(estimate.Shape), x.Shape[estimate.Rank():].Size())...))
		})
		return []hlo.Value{doubtful.Select(carefulLength(hlo.Stack(estimate.Rank(), lengths...)).Convert(estimate.Elem), estimate)}
	}, func() []hlo.Value { return []hlo.Value{estimate} })[0]
}

// carefulLength returns the length of the last axis as float64.
func carefulLength(x hlo.Value) hlo.Value {
	if x.Elem == hlo.F32 {
		return square(x.Convert(hlo.F64)).Reduce(hlo.Sum, -1).Map("sqrt")
	}
	peak := x.Abs().Reduce(hlo.Greatest, -1).Max(x.Like(0))
	length := square(x.Div(oneForZero(peak).Unsqueeze(-1))).Reduce(hlo.Sum, -1).Map("sqrt").Mul(peak)
	return isInf(peak).Select(x.Like(math.Inf(1)), length)
}
