package translate

import (
	"math/bits"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

func orderRules() map[string]rule {
	return map[string]rule{
		"arg_sort": one(func(a application) hlo.Value {
			order := sortingOrder(a.in[0], a.n.Attrs().(attr.Ranking).Descending())
			return order.Slice(order.Rank()-1, 0, a.n.Dim(-1), 1).Convert(hlo.I64)
		}),
		"search_sorted": one(searchSorted),
	}
}

// sortKeys returns integers in the order of x, in which −0 equals 0 and NaN comes last.
func sortKeys(x hlo.Value) hlo.Value {
	if !x.Elem.IsFloat() {
		return x
	}
	magnitude := x.Abs().Bits(map[hlo.Elem]hlo.Elem{hlo.F32: hlo.I32, hlo.F64: hlo.I64}[x.Elem])
	return x.IsNaN().Select(hlo.Least.Identity(magnitude), x.Lt(x.Like(0)).Select(magnitude.Map("negate"), magnitude))
}

// sortingOrder returns the positions that put the last axis in order.
func sortingOrder(x hlo.Value, descending bool) hlo.Value {
	keys := sortKeys(x)
	if descending {
		keys = keys.Not()
	}
	return hlo.Sort(keys, x.Module().Iota(hlo.Type{Elem: hlo.IndexFor(x.Dim(-1)), Shape: x.Shape}, x.Rank()-1))[1]
}

func searchSorted(a application) hlo.Value {
	sorted, values := sortKeys(a.in[0]), sortKeys(a.in[1])
	last, length := sorted.Rank()-1, sorted.Dim(-1)
	if length > 1 && values.Shape.Size() > 0 {
		falls := sorted.Slice(last, 1, length-1, 1).Lt(sorted.Slice(last, 0, length-1, 1))
		a.refuse(falls, falls, func(position int, _ int64) error {
			return errors.Errorf("row %d of the sorted array is not in ascending order", position/(length-1))
		})
	}
	precedes := hlo.Value.Lt
	if a.n.Attrs() == nodes.SideRight {
		precedes = hlo.Value.Le
	}
	// It finds how many elements precede each value, bit by bit from the highest.
	found := a.Full(typeOf(a.n), 0)
	for bit := bits.Len(uint(length)) - 1; bit >= 0; bit-- {
		more := found.Shift(float64(int(1) << bit))
		holds := precedes(sorted.Gather(hlo.Picking{Batch: last, Axis: last}, more.Shift(-1)), values)
		found = holds.And(more.Le(more.Like(float64(length)))).Select(more, found)
	}
	return found
}
