package hlo

import (
	"fmt"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// Reshape gives the elements another shape.
func (v Value) Reshape(shape ...int) Value {
	if v.Shape.Equal(shape) {
		return v
	}
	return v.m.op("reshape", Type{v.Elem, shape}, "", v)
}

// Unsqueeze inserts an axis of length 1; −1 puts it last.
func (v Value) Unsqueeze(axis int) Value {
	return v.Reshape(slices.Insert(slices.Clone(v.Shape), (axis+v.Rank()+1)%(v.Rank()+1), 1)...)
}

// Broadcast repeats v to fill a shape, as in NumPy.
func (v Value) Broadcast(shape array.Shape) Value {
	if v.Shape.Equal(shape) {
		return v
	}
	return v.m.op("broadcast_in_dim", Type{v.Elem, shape}, integers("broadcast_dimensions", mathx.Below(len(shape))[len(shape)-v.Rank():]), v)
}

// Transpose makes axis order[i] of v axis i of the result.
func (v Value) Transpose(order ...int) Value {
	return v.m.op("transpose", Type{v.Elem, lists.Map(order, v.Dim)}, integers("permutation", order), v)
}

// T transposes the last two axes.
func (v Value) T() Value {
	return v.Transpose(append(mathx.Below(v.Rank()-2), v.Rank()-1, v.Rank()-2)...)
}

// Reverse flips axes.
func (v Value) Reverse(axes ...int) Value {
	return v.m.op("reverse", v.Type, integers("dimensions", axes), v)
}

// WithDim returns t with another length for one axis.
func (t Type) WithDim(axis, length int) Type {
	t.Shape = slices.Clone(t.Shape)
	t.Shape[axis] = length
	return t
}

// along returns a list with a number for each axis of v: x at one, and otherwise rest.
func (v Value) along(axis, x, rest int) []int {
	values := slices.Repeat([]int{rest}, v.Rank())
	values[axis] = x
	return values
}

// Slice returns count positions of an axis from start, a positive step apart.
func (v Value) Slice(axis, start, count, step int) Value {
	end := start + max((count-1)*step+1, 0)
	return v.m.op("slice", v.WithDim(axis, count), attributes(
		integers("start_indices", v.along(axis, start, 0)),
		integers("limit_indices", v.WithDim(axis, end).Shape),
		integers("strides", v.along(axis, step, 1))), v)
}

// Index returns one position of an axis, without that axis.
func (v Value) Index(axis, i int) Value {
	if axis == 0 && v.rows != nil {
		return v.rows[i]
	}
	part := v.Slice(axis, i, 1, 1).Reshape(slices.Delete(slices.Clone(v.Shape), axis, axis+1)...)
	part.from = &place{v, axis, i}
	return part
}

// SliceAt returns count positions of an axis from a scalar start, which is moved so that they fit.
func (v Value) SliceAt(axis int, start Value, count int) Value {
	t := v.WithDim(axis, count)
	return v.m.op("dynamic_slice", t, integers("slice_sizes", t.Shape), append([]Value{v}, v.corner(axis, start)...)...)
}

// IndexAt is Index at a scalar position.
func (v Value) IndexAt(axis int, i Value) Value {
	return v.SliceAt(axis, i, 1).Reshape(slices.Delete(slices.Clone(v.Shape), axis, axis+1)...)
}

// UpdateAt writes part over what SliceAt reads.
func (v Value) UpdateAt(axis int, start, part Value) Value {
	return v.m.op("dynamic_update_slice", v.Type, "", append([]Value{v, part}, v.corner(axis, start)...)...)
}

func (v Value) corner(axis int, start Value) []Value {
	corner := slices.Repeat([]Value{start.Like(0)}, v.Rank())
	corner[axis] = start
	return corner
}

// Spread puts zeros between the positions of an axis, so that they are step apart.
func (v Value) Spread(axis, step int) Value {
	if step == 1 {
		return v
	}
	none := v.along(axis, 0, 0)
	return v.m.op("pad", v.WithDim(axis, (v.Dim(axis)-1)*step+1), attributes(
		integers("edge_padding_low", none), integers("edge_padding_high", none),
		integers("interior_padding", v.along(axis, step-1, 0))), v, v.Like(0))
}

// Concat joins values along an axis.
func Concat(axis int, parts ...Value) Value {
	length := 0
	for _, part := range parts {
		length += part.Dim(axis)
	}
	return parts[0].m.op("concatenate", parts[0].WithDim(axis, length), fmt.Sprintf("dimension = %d : i64", axis), parts...)
}
