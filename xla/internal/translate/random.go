package translate

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/philox"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

func randomRules() map[string]rule {
	return map[string]rule{"random": one(random), "categorical": one(categorical)}
}

// A source is the keys and the streams of a draw, each as [streams, 1, 1], and how many parts each stream has.
type source struct {
	seed, step, stream hlo.Value
	parts              int
}

func random(a application) hlo.Value {
	t, streams := typeOf(a.n), a.in[1].Shape.Size()
	if t.Shape.Size() == 0 {
		return a.Full(t, 0)
	}
	length, keys := t.Shape.Size()/streams, a.in[0].Reshape(streams, 2)
	word := func(v hlo.Value) hlo.Value { return v.Bits(hlo.U64).Reshape(streams, 1, 1) }
	s := source{word(keys.Index(1, 0)), word(keys.Index(1, 1)), word(a.in[1]), mathx.CeilDiv(length, philox.Part)}
	var numbers hlo.Value
	if each := min(length, philox.Part); a.n.Attrs().(attr.Sampling).IsNormal() {
		numbers = s.normal(t.Elem, each, length)
	} else {
		numbers = s.uniform(t.Elem, each, a.Integer(hlo.U64, 0))
	}
	return numbers.Reshape(streams, s.parts*numbers.Dim(-1)).Slice(1, 0, length, 1).Reshape(t.Shape...)
}

// words returns the first blocks of each part, as [streams, parts, 4·blocks].
func (s source) words(blocks int, attempt hlo.Value) hlo.Value {
	m, t := s.seed.Module(), hlo.Type{Elem: hlo.U64, Shape: array.Shape{s.seed.Dim(0), s.parts, blocks}}
	constant := func(v uint64) hlo.Value { return m.Integer(hlo.U64, int64(v)) }
	a, b, c, d, key0, key1 := m.Iota(t, 2), m.Iota(t, 1), s.stream.Broadcast(t.Shape), attempt, s.seed, s.step
	for range philox.Rounds {
		a, b, c, d = highProduct(philox.Multiplier1, c).Map("xor", b).Map("xor", key0), c.Mul(constant(philox.Multiplier1)),
			highProduct(philox.Multiplier0, a).Map("xor", d).Map("xor", key1), a.Mul(constant(philox.Multiplier0))
		key0, key1 = key0.Add(constant(philox.Increment0)), key1.Add(constant(philox.Increment1))
	}
	return hlo.Stack(3, a, b, c, d).Reshape(t.WithDim(2, 4*blocks).Shape...)
}

func shifted(v hlo.Value, bits float64) hlo.Value { return v.Map("shift_right_logical", v.Like(bits)) }

// highProduct returns the upper 64 bits of factor · x, from products of halves.
func highProduct(factor uint64, x hlo.Value) hlo.Value {
	mask := x.Like(1<<32 - 1)
	low, high, factorLow, factorHigh := x.And(mask), shifted(x, 32), float64(uint32(factor)), float64(factor>>32)
	middle := high.Scale(factorLow).Add(shifted(low.Scale(factorLow), 32))
	return high.Scale(factorHigh).Add(shifted(middle, 32)).Add(shifted(low.Scale(factorHigh).Add(middle.And(mask)), 32))
}

// uniform returns so many floats in [0, 1), or random int64, for each part.
func (s source) uniform(e hlo.Elem, count int, attempt hlo.Value) hlo.Value {
	if e == hlo.F32 {
		words := s.words(mathx.CeilDiv(count, 8), attempt)
		halves := hlo.Stack(3, words.Convert(hlo.U32), shifted(words, 32).Convert(hlo.U32)).Reshape(words.WithDim(2, 2*words.Dim(2)).Shape...)
		return shifted(halves.Slice(2, 0, count, 1), 8).Convert(e).Scale(0x1p-24)
	}
	words := s.words(mathx.CeilDiv(count, 4), attempt).Slice(2, 0, count, 1)
	if e == hlo.F64 {
		return shifted(words, 11).Convert(e).Scale(0x1p-53)
	}
	return words.Bits(e)
}

// normal follows the CPU's polar method, attempt by attempt, so that it keeps the same points of the disc.
// It returns at least each numbers for every part; a stream has length in all.
func (s source) normal(e hlo.Elem, each, length int) hlo.Value {
	m, streams := s.seed.Module(), s.seed.Dim(0)
	counts := hlo.Type{Elem: hlo.I64, Shape: array.Shape{streams, s.parts, 1}}
	wanted := m.Iota(counts, 1).Scale(-philox.Part).Shift(float64(length)).Min(m.Scalar(hlo.I64, philox.Part))
	room, pairs := mathx.CeilDiv(each, 2), each/2+philox.SparePairs
	lacking := func(kept hlo.Value) hlo.Value { return wanted.Sub(kept.Scale(2)) }

	initial := []hlo.Value{m.Integer(hlo.U64, 0), m.Full(counts, 0), m.Full(hlo.Type{Elem: e, Shape: array.Shape{streams, s.parts, room, 2}}, 0.5)}
	points := hlo.While(initial, func(states []hlo.Value) hlo.Value {
		return wanted.Like(0).Lt(lacking(states[1]).Reduce(hlo.Greatest, 0, 1, 2))
	}, func(states []hlo.Value) []hlo.Value {
		attempt, kept, points := states[0], states[1], states[2]
		drawn := s.uniform(e, 2*pairs, attempt).Scale(2).Shift(-1).Reshape(streams, s.parts, pairs, 2)
		squared := squaredRadius(drawn)
		counted := m.Iota(counts.WithDim(2, pairs), 2).Lt(lacking(kept).Div(kept.Like(2)).Shift(philox.SparePairs))
		inside := counted.And(squared.Lt(squared.Like(1))).And(isZero(squared).Not())
		totals := inside.Convert(hlo.I64).Accumulate(hlo.Sum, 2, false).Add(kept)
		places := inside.Select(totals.Shift(-1), totals.Like(float64(room)))
		return []hlo.Value{attempt.Shift(1), totals.Slice(2, pairs-1, 1, 1), points.Scatter(hlo.Picking{Batch: 2, Axis: 2}, places, drawn, replace)}
	})[2]
	squared := squaredRadius(points)
	return points.Mul(squared.Map("log").Div(squared).Scale(-2).Map("sqrt").Unsqueeze(-1)).Reshape(streams, s.parts, 2*room)
}

// squaredRadius rounds each square by itself. No square reaches the bound, which only keeps
// XLA from fusing a multiplication and an addition.
func squaredRadius(points hlo.Value) hlo.Value {
	squares := square(points).Min(points.Like(2))
	return squares.Index(3, 0).Add(squares.Index(3, 1))
}

func categorical(a application) hlo.Value {
	logits, shape := a.in[0], a.n.Shape()
	greatest := logits.Reduce(hlo.Greatest, -1)
	a.refuse(isFinite(greatest).Not(), greatest.Convert(hlo.F64).Bits(hlo.I64), func(position int, bits int64) error {
		return errors.Errorf("the greatest logit of row %v is %v; it must be finite", shape.Position(position), math.Float64frombits(uint64(bits)))
	})
	weights := logits.Sub(greatest.Unsqueeze(-1)).Map("exponential").Convert(hlo.F64)
	mass := a.in[1].Mul(weights.Reduce(hlo.Sum, -1)).Unsqueeze(-1)
	classes, possible := a.Iota(hlo.Type{Elem: hlo.I64, Shape: logits.Shape}, len(shape)), isZero(weights).Not()
	last := possible.Select(classes, classes.Like(0)).Reduce(hlo.Greatest, -1).Unsqueeze(-1)
	return possible.And(mass.Lt(weights.Accumulate(hlo.Sum, len(shape), false))).Select(classes, last).Reduce(hlo.Least, -1)
}
