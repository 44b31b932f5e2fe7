package translate

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

func indexingRules() map[string]rule {
	return map[string]rule{
		"gather": one(func(a application) hlo.Value {
			p := picking(a)
			return a.in[0].Gather(p, a.positions(1, a.in[0].Dim(p.Axis)))
		}),
		"scatter_set": scatter(nil),
		"scatter_add": scatter(hlo.Value.Add),
		"scatter_max": scatter(hlo.Value.Max),
		"scatter_min": scatter(hlo.Value.Min),
		"last_occurrence": one(func(a application) hlo.Value {
			length := a.n.Attrs().(attr.Listed).Length()
			return isLast(a.positions(0, length), picking(a).Batch, length)
		}),
		"first_place":   unary(firstPlaces),
		"embedding_bag": bag,
	}
}

func picking(a application) (p hlo.Picking) {
	p.Batch, p.Axis, _ = a.n.Attrs().(attr.Indexed).Along()
	return p
}

// positions checks the indices in an operand, and counts them all from the start of their axis.
func (a application) positions(operand, length int) hlo.Value {
	indexed, shape := a.n.Attrs().(attr.Indexed), a.in[operand].Shape
	explain := func(position int, index int64) error {
		return indexed.OutOfRange(index, shape.Position(position), length)
	}
	if _, _, fromEnd := indexed.Along(); !fromEnd {
		return a.inRange(operand, 0, length, explain)
	}
	indices := a.inRange(operand, -length, length, explain)
	return indices.Lt(indices.Like(0)).Select(indices.Shift(float64(length)), indices)
}

// scatter returns the rule of an op that combines updates with what is there, or with nil overwrites it.
func scatter(combine func(old, update hlo.Value) hlo.Value) rule {
	overwrites := combine == nil
	if overwrites {
		combine = replace
	}
	return one(func(a application) hlo.Value {
		x, updates, p := a.in[0], a.in[2], picking(a)
		length := x.Dim(p.Axis)
		positions := a.positions(1, length)
		nowhere, each := positions.Like(float64(length)), positions.Shape[p.Batch:].Size()
		if a.only != nil {
			positions = a.only.Select(positions, nowhere)
		}
		if each == 1 && attr.IsZeros(a.n.Inputs()[0]) { // As in OneHot. A comparison is fused with what reads it.
			aligned := slices.Concat(x.Shape[:p.Batch], slices.Repeat([]int{1}, x.Rank()-p.Batch))
			picked := a.Iota(hlo.Type{Elem: hlo.I64, Shape: x.Shape}, p.Axis).Eq(positions.Reshape(aligned...))
			return picked.Select(combine(x, updates.Reshape(x.WithDim(p.Axis, 1).Shape...)), x)
		}
		if overwrites && each > 1 {
			positions = isLast(positions, p.Batch, length).Select(positions, nowhere)
		}
		return x.Scatter(p, positions, updates, combine)
	})
}

// isLast marks the positions that no later one of their list repeats.
func isLast(positions hlo.Value, batch, length int) hlo.Value {
	m, p, each := positions.Module(), hlo.Picking{Batch: batch, Axis: batch}, positions.Shape[batch:]
	counter := hlo.IndexFor(each.Size())
	order := m.Iota(hlo.Type{Elem: counter, Shape: array.Shape{each.Size()}}, 0).Reshape(each...).Broadcast(positions.Shape)
	none := m.Full(hlo.Type{Elem: counter, Shape: slices.Concat(positions.Shape[:batch], []int{length})}, -1)
	return none.Scatter(p, positions, order, hlo.Value.Max).Gather(p, positions).Eq(order)
}

// firstPlaces gives, for each element of a vector, the first place that holds its value.
func firstPlaces(ids hlo.Value) hlo.Value {
	count := ids.Dim(0)
	if count == 0 {
		return ids
	}
	places := ids.Module().Iota(ids.Type, 0)
	sorted := hlo.Sort(ids, places)
	previous := hlo.Concat(0, sorted[0].Slice(0, 0, 1, 1), sorted[0].Slice(0, 0, count-1, 1))
	runStarts := sorted[0].Ne(previous).Select(places, ids.Like(0)).Accumulate(hlo.Greatest, 0, false)
	return ids.Scatter(hlo.Picking{}, sorted[1], sorted[1].Gather(hlo.Picking{}, runStarts), replace)
}

// bag adds the checks that the decomposition lacks.
func bag(a application) []hlo.Value {
	capacity, shape := a.in[1].Dim(-1), a.in[2].Shape
	if a.in[0].Dim(0) == 0 { // No id is in range, although the decomposition pads the table.
		capacity = 0
	}
	a.inRange(2, 0, capacity+1, func(position int, length int64) error {
		return errors.Errorf("length %d, at %v of the lengths, is not in [0, %d]", length, shape.Position(position), capacity)
	})
	return a.decomposed()
}
