package hlo

import (
	"fmt"
	"slices"

	"github.com/reprise-ml/reprise/internal/mathx"
)

// Picking says how indices pick positions of Axis of a tensor, with which they share their first
// Batch axes. What they pick has the other axes of the indices in the place of that one.
type Picking struct{ Batch, Axis int }

// dimensions returns the fields that gathers and scatters share, under the names that either has for them.
func (p Picking) dimensions(names [5]string, whole, indices Value) string {
	picked := mathx.Below(whole.Rank() - 1 + indices.Rank() - p.Batch)
	window := slices.Concat(picked[p.Batch:p.Axis], picked[p.Axis+indices.Rank()-p.Batch:])
	var fields []string
	for i, axes := range [][]int{window, {p.Axis}, picked[:p.Batch], picked[:p.Batch], {p.Axis}} {
		fields = append(fields, fmt.Sprintf("%s = [%s]", names[i], list(axes)))
	}
	return fmt.Sprintf("<%s, index_vector_dim = %d>", list(fields), indices.Rank())
}

// Gather returns what indices pick. One that is out of range is moved into it.
func (v Value) Gather(p Picking, indices Value) Value {
	t := Type{v.Elem, slices.Concat(v.Shape[:p.Axis], indices.Shape[p.Batch:], v.Shape[p.Axis+1:])}
	if v.Shape.Size() == 0 || t.Shape.Size() == 0 {
		return v.m.Full(t, 0)
	}
	sizes := slices.Concat(slices.Repeat([]int{1}, p.Batch), v.WithDim(p.Axis, 1).Shape[p.Batch:])
	names := [...]string{"offset_dims", "collapsed_slice_dims", "operand_batching_dims", "start_indices_batching_dims", "start_index_map"}
	return v.m.op("gather", t, attributes("dimension_numbers = #stablehlo.gather"+p.dimensions(names, v, indices), integers("slice_sizes", sizes)), v, indices)
}

// Scatter combines updates, in any order, with the elements that Gather reads. It skips indices that are out of range.
func (v Value) Scatter(p Picking, indices, updates Value, combine func(old, update Value) Value) Value {
	if v.Shape.Size() == 0 || updates.Shape.Size() == 0 {
		return v
	}
	names := [...]string{"update_window_dims", "inserted_window_dims", "input_batching_dims", "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"}
	return v.m.emit("stablehlo.scatter", []Value{v, indices, updates}, []string{v.combiner(combine)},
		"scatter_dimension_numbers = #stablehlo.scatter"+p.dimensions(names, v, indices), []Type{v.Type})[0]
}

// combiner returns the region of a function of two elements of v.
func (v Value) combiner(combine func(a, b Value) Value) string {
	text, _ := v.m.region([]Type{{Elem: v.Elem}, {Elem: v.Elem}}, func(p []Value) []Value { return []Value{combine(p[0], p[1])} })
	return text
}

// Sort orders the last axis of keys, and returns that of the others in the same order. Equal keys keep theirs.
func Sort(keys Value, others ...Value) []Value {
	all := append([]Value{keys}, others...)
	var pairs []Type
	for _, v := range all {
		pairs = append(pairs, Type{Elem: v.Elem}, Type{Elem: v.Elem})
	}
	less, _ := keys.m.region(pairs, func(p []Value) []Value { return []Value{p[0].Lt(p[1])} })
	return keys.m.emit("stablehlo.sort", all, []string{less}, fmt.Sprintf("dimension = %d : i64, is_stable = true", keys.Rank()-1), TypesOf(all))
}
