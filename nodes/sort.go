package nodes

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// Order is the direction of a sort. In both, equal elements keep their own
// order, 0 equals −0, and NaN counts as greater than any number.
type Order uint8

// The orders.
const (
	Ascending Order = iota
	Descending
)

// Sort puts the elements along an axis in order.
func Sort(x *graph.Node, axis int, order Order) *graph.Node {
	return GatherElements(x, axis, ArgSort(x, axis, order))
}

// ArgSort returns the int64 positions that put an axis in order.
func ArgSort(x *graph.Node, axis int, order Order) *graph.Node {
	axis, ok := axisOf("ArgSort", x, axis)
	if !ok {
		return invalid(x)
	}
	return firstInOrder(x, axis, ranking{x.Dim(axis), order})
}

// TopK returns the first k elements of Sort and of ArgSort, without sorting the
// rest: the greatest with Descending, and the least with Ascending.
func TopK(x *graph.Node, axis, k int, order Order) (values, indices *graph.Node) {
	axis, ok := axisOf("TopK", x, axis)
	if !ok {
		return invalid(x), invalid(x)
	}
	indices = firstInOrder(x, axis, ranking{k, order})
	return GatherElements(x, axis, indices), indices
}

// ranking asks for the positions of the first count elements of the last axis.
type ranking struct {
	count int
	order Order
}

func firstInOrder(x *graph.Node, axis int, r ranking) *graph.Node {
	if axis == x.Rank()-1 {
		return graph.Apply(argSortOp, r, x)
	}
	return MoveAxis(graph.Apply(argSortOp, r, MoveAxis(x, axis, -1)), -1, axis)
}

var argSortOp *graph.Op

func init() {
	argSortOp = graph.Register(graph.Op{
		Name: "arg_sort",
		Shape: func(in []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
			r, shape, last := attrs.(ranking), slices.Clone(in[0].Shape), len(in[0].Shape)-1
			if r.count < 0 || r.count > shape[last] {
				return nil, errors.Errorf("cannot take %d elements from an axis of length %d", r.count, shape[last])
			}
			if r.order > Descending {
				return nil, errors.Errorf("there is no order %d", r.order)
			}
			shape[last] = r.count
			return []graph.Type{{DType: array.Int64, Shape: shape}}, sameNumbers(in)
		},
		Prepare: prepareFor(argSort(floatKeys[float32]), argSort(floatKeys[float64]),
			argSort(integerKeys[int32]), argSort(integerKeys[int64]), argSort(integerKeys[uint8])),
		Batch: batchAlike,
		Cost: func(n *graph.Node) float64 {
			return float64(n.Inputs()[0].Shape().Size()) * math.Log2(float64(2+n.Dim(-1)))
		},
	})
}

// floatKeys makes integers that are in the same order as the floats.
func floatKeys[T array.Float](keys []int64, row []T) {
	for i, v := range row {
		bits := int64(math.Float64bits(float64(v)))
		sign := bits >> 63 // -1 or 0: unlike a branch, it cannot be mispredicted
		if keys[i] = (bits&math.MaxInt64 ^ sign) - sign; math.IsNaN(float64(v)) {
			keys[i] = math.MaxInt64
		}
	}
}

func integerKeys[T array.Integer](keys []int64, row []T) {
	for i, v := range row {
		keys[i] = int64(v)
	}
}

// sortPart is how many elements one part of a parallel sort reads.
const sortPart = 1 << 11

func argSort[T array.Number](makeKeys func(keys []int64, row []T)) forward {
	return func(c *graph.Call) error {
		task := rowSorts[T]{ranking: c.Attrs.(ranking), makeKeys: makeKeys, dst: graph.Data[int64](c.Out[0]), src: graph.Data[T](c.In[0])}
		if len(task.dst) > 0 {
			task.rows = len(task.dst) / task.count
			task.perPart = mathx.CeilDiv(sortPart, len(task.src)/task.rows)
			graph.Parallel(c.Worker, mathx.CeilDiv(task.rows, task.perPart), task)
		}
		return nil
	}
}

type rowSorts[T array.Number] struct {
	ranking
	makeKeys      func(keys []int64, row []T)
	dst           []int64
	src           []T
	rows, perPart int
}

func (s rowSorts[T]) Run(w *graph.Worker, part int) {
	length := len(s.src) / s.rows
	keys, room := graph.Scratch[int64](w, length), graph.Scratch[int64](w, min(2*s.count, length))
	spare := graph.Scratch[int64](w, len(room))
	for row := part * s.perPart; row < min((part+1)*s.perPart, s.rows); row++ {
		s.makeKeys(keys, s.src[row*length:][:length])
		if s.order == Descending {
			for i := range keys {
				keys[i] = ^keys[i]
			}
		}
		copy(s.dst[row*s.count:], leastKeys(keys, s.count, room, spare))
	}
}

// leastKeys returns the positions of the count least keys, in order. Whenever
// room is full of candidates, it sorts them and keeps the best.
func leastKeys(keys []int64, count int, room, spare []int64) []int64 {
	candidates, bounded := room[:0], false
	for i, key := range keys {
		if len(candidates) == len(room) {
			sortByKey(candidates, spare, keys)
			candidates, bounded = candidates[:count], true
		}
		if !bounded || key < keys[candidates[count-1]] {
			candidates = append(candidates, int64(i))
		}
	}
	sortByKey(candidates, spare, keys)
	return candidates[:count]
}

// sortByKey is a stable merge sort of positions. The sorts of package slices
// call a function for each comparison, and mispredict half of them.
func sortByKey(positions, spare, keys []int64) {
	from, to := positions, spare[:len(positions)]
	for width := 1; width < len(from); width *= 2 {
		for start := 0; start < len(from); start += 2 * width {
			middle, end := min(start+width, len(from)), min(start+2*width, len(from))
			mergeByKey(to[start:end], from[start:middle], from[middle:end], keys)
		}
		from, to = to, from
	}
	copy(positions, from)
}

func mergeByKey(dst, a, b, keys []int64) {
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		heads := [2]int64{a[i], b[j]}
		side := int(bitOf(keys[heads[1]] < keys[heads[0]]))
		dst[i+j] = heads[side]
		i, j = i+1-side, j+side
	}
	if i < len(a) {
		copy(dst[i+j:], a[i:])
	} else {
		copy(dst[i+j:], b[j:])
	}
}
