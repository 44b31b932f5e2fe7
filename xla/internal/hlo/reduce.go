package hlo

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/internal/lists"
)

// A Fold is an associative and commutative function, and the scalar that changes nothing.
type Fold struct {
	Combine  func(a, b Value) Value
	Identity func(like Value) Value
}

// The folds of numbers. Greatest and Least also take bools.
var (
	Sum      = Fold{Value.Add, func(v Value) Value { return v.Like(0) }}
	Product  = Fold{Value.Mul, func(v Value) Value { return v.Like(1) }}
	Greatest = Fold{Value.Max, func(v Value) Value { return v.extreme(0) }}
	Least    = Fold{Value.Min, func(v Value) Value { return v.extreme(1) }}
)

var integerRanges = map[Elem][2]int64{
	I8: {math.MinInt8, math.MaxInt8}, U8: {0, math.MaxUint8}, I32: {math.MinInt32, math.MaxInt32}, I64: {math.MinInt64, math.MaxInt64},
}

// extreme returns the lower end of the range of v's element type, or with 1 the upper.
func (v Value) extreme(end int) Value {
	switch {
	case v.Elem.IsFloat():
		return v.Like(math.Inf(2*end - 1))
	case v.Elem == Bool:
		return v.Like(float64(end))
	}
	return v.m.Integer(v.Elem, integerRanges[v.Elem][end])
}

// Reduce folds axes away. A negative one counts from the end.
func (v Value) Reduce(f Fold, axes ...int) Value { return v.folded(f).along(axes)[0] }

// Extreme returns the first position, along an axis, of the greatest element or of the least. A NaN wins.
func (v Value) Extreme(axis int, least bool) Value {
	axis = (axis + v.Rank()) % v.Rank()
	return v.searched(v.m.Iota(Type{IndexFor(v.Dim(axis)), v.Shape}, axis), least).along([]int{axis})[1]
}

// IndexFor returns the narrowest type in which to count up to length.
func IndexFor(length int) Elem {
	if length < math.MaxInt32 {
		return I32
	}
	return I64
}

// A reduction is tensors of one shape, the scalars to start from, and the region that combines them.
type reduction struct {
	operands, identities []Value
	combiner             string
}

func (v Value) folded(f Fold) reduction {
	return reduction{[]Value{v}, []Value{f.Identity(v)}, v.combiner(f.Combine)}
}

func (v Value) searched(positions Value, least bool) reduction {
	value, position := Type{Elem: v.Elem}, Type{Elem: positions.Elem}
	combiner, _ := v.m.region([]Type{value, position, value, position}, func(p []Value) []Value {
		a, b := p[0], p[2]
		if least {
			a, b = b, a
		}
		tied := a.Eq(b).Or(a.IsNaN().And(b.IsNaN()))
		wins := tied.Select(p[1].Lt(p[3]), b.Lt(a).Or(p[0].IsNaN()))
		return []Value{wins.Select(p[0], p[2]), wins.Select(p[1], p[3])}
	})
	worst := Greatest
	if least {
		worst = Least
	}
	return reduction{[]Value{v, positions}, []Value{worst.Identity(v), Least.Identity(positions)}, combiner}
}

func (r reduction) along(axes []int) []Value {
	v := r.operands[0]
	axes = lists.Map(axes, func(axis int) int { return (axis + v.Rank()) % v.Rank() })
	var shape []int
	for axis, length := range v.Shape {
		if !slices.Contains(axes, axis) {
			shape = append(shape, length)
		}
	}
	return r.emit("stablehlo.reduce", integers("dimensions", axes), shape)
}

func (r reduction) emit(op, attributes string, shape []int) []Value {
	types := lists.Map(r.operands, func(v Value) Type { return Type{v.Elem, shape} })
	return r.operands[0].m.emit(op, slices.Concat(r.operands, r.identities), []string{r.combiner}, attributes, types)
}
