package translate

import (
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

func layoutRules() map[string]rule {
	same := unary(func(x hlo.Value) hlo.Value { return x })
	// These keep XLA from merging a recomputed value with the first one.
	barrier := one(func(a application) hlo.Value { return hlo.Barrier(a.in...)[0] })
	return map[string]rule{
		"stop_gradient": same,
		"after":         same,
		"unbatched":     same,
		"checkpoint":    barrier,
		"fence":         barrier,

		"reshape":   one(func(a application) hlo.Value { return a.in[0].Reshape(a.n.Shape()...) }),
		"broadcast": one(func(a application) hlo.Value { return a.in[0].Broadcast(a.n.Shape()) }),
		"transpose": one(func(a application) hlo.Value {
			return a.in[0].Transpose(a.n.Attrs().(attr.Transpose).Order.Values()...)
		}),
		"concat": one(concat),
		"range":  one(count),

		"slice":     one(readPart),
		"slice_set": changePart(replace),
		"slice_add": changePart(hlo.Value.Add),
	}
}

func replace(_, update hlo.Value) hlo.Value { return update }

func concat(a application) hlo.Value {
	joined := a.n.Attrs().(attr.Concat)
	if joined.NewAxis {
		return hlo.Stack(joined.Axis, a.in...)
	}
	return hlo.Concat(joined.Axis, a.in...)
}

func count(a application) hlo.Value {
	wide := widest(a.in[0].Elem)
	return a.Iota(hlo.Type{Elem: wide, Shape: a.n.Shape()}, 0).Mul(a.in[1].Convert(wide)).Add(a.in[0].Convert(wide)).Convert(a.in[0].Elem)
}

func widest(e hlo.Elem) hlo.Elem {
	if e.IsFloat() {
		return hlo.F64
	}
	return hlo.I64
}

// A stretch is the positions of an axis from the lowest of a part to its highest.
type stretch struct {
	attr.Slice
	offset, length int // from the part's start
	start          hlo.Value
}

// stretch checks the start, which is the last operand.
func (a application) stretch() stretch {
	part, whole := a.n.Attrs().(attr.Slice), a.in[0].Shape
	s, high := stretch{Slice: part}, whole[part.Axis]+1
	if reach := (part.Length - 1) * part.Step; part.Length > 0 {
		s.offset, s.length = min(reach, 0), max(reach, -reach)+1
		high = whole[part.Axis] - max(reach, 0)
	}
	start := a.inRange(len(a.in)-1, -s.offset, high, func(_ int, start int64) error { return part.Check(whole, start) })
	s.start = start.Shift(float64(s.offset))
	return s
}

func (s stretch) step() int { return max(s.Step, -s.Step) }

// ascending converts between the order of the part and that of the axis.
func (s stretch) ascending(v hlo.Value) hlo.Value {
	if s.Step < 0 {
		return v.Reverse(s.Axis)
	}
	return v
}

func readPart(a application) hlo.Value {
	x, part := a.in[0], a.n.Attrs().(attr.Slice)
	start, constant := attr.ConstantIndex(a.n.Inputs()[1])
	if constant = constant && part.Check(x.Shape, int64(start)) == nil; constant && part.Drop {
		return x.Index(part.Axis, start)
	}
	s := a.stretch()
	if start += s.offset; !constant {
		x, start = x.SliceAt(s.Axis, s.start, s.length), 0
	}
	return s.ascending(x.Slice(s.Axis, start, s.Length, s.step())).Reshape(a.n.Shape()...)
}

func changePart(combine func(old, update hlo.Value) hlo.Value) rule {
	return one(func(a application) hlo.Value {
		x, s := a.in[0], a.stretch()
		if s.Length == 0 {
			return x
		}
		old, update := x.SliceAt(s.Axis, s.start, s.length), s.ascending(a.in[1].Reshape(x.WithDim(s.Axis, s.Length).Shape...))
		next := combine(old, update.Spread(s.Axis, s.step()))
		if s.step() > 1 {
			next = a.Full(hlo.Type{Elem: hlo.Bool, Shape: update.Shape}, 1).Spread(s.Axis, s.step()).Select(next, old)
		}
		if a.only != nil {
			next = a.only.Select(next, old)
		}
		return x.UpdateAt(s.Axis, s.start, next)
	})
}
