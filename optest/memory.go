package optest

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
)

// guardElements lie on each side of every array that an op is given.
const guardElements = 67

// poisoned returns a vector of unlikely values. The two kinds, 0 and 1, differ in every type.
func poisoned(dtype array.DType, size, kind int) *array.Array {
	value := []float64{91, 113}[kind]
	switch {
	case dtype == array.String:
		return array.Vector(slices.Repeat([]string{"poison"[kind:]}, size)...)
	case dtype == array.Bool:
		value = float64(kind)
	case dtype.IsFloat() && kind == 0:
		value = math.NaN()
	}
	return generate(dtype, array.Shape{size}, func(int) float64 { return value })
}

// guarded is an array in the middle of a poisoned buffer.
type guarded struct{ buffer, inside *array.Array }

func newGuarded(t graph.Type, kind int) guarded {
	buffer := poisoned(t.DType, t.Shape.Size()+2*guardElements, kind)
	return guarded{buffer, array.Must(part(buffer, guardElements, t.Shape.Size()).Reshape(t.Shape...))}
}

// part returns count elements of a, which share its memory.
func part(a *array.Array, from, count int) *array.Array {
	return array.Must(array.Must(a.Reshape(a.Size())).Rows(from, from+count))
}

// overwrite copies between arrays of one element type and size.
func overwrite(dst, src *array.Array) {
	_ = dst.CopyFrom(array.Must(src.Reshape(dst.Shape()...))) // the types are equal
}

func (g guarded) intact(kind int) bool {
	want := poisoned(g.buffer.DType(), guardElements, kind)
	return part(g.buffer, 0, guardElements).Equal(want) && part(g.buffer, guardElements+g.inside.Size(), guardElements).Equal(want)
}

// computeGuarded computes an op twice, in memory that is poisoned in two ways.
// What differs between the results was not written, or came from the poison.
func computeGuarded(n *graph.Node, in []*array.Array) ([]*array.Array, error) {
	first, err := computeInPoison(n, in, 0)
	if err != nil {
		return nil, err
	}
	second, err := computeInPoison(n, in, 1)
	if err != nil {
		return nil, err
	}
	for i, out := range first {
		if out.Equal(second[i]) {
			continue
		}
		element := 0
		for part(out, element, 1).Equal(part(second[i], element, 1)) {
			element++
		}
		return nil, n.Wrap(errors.Errorf("element %d of output %d (%v by the shape rule) is not written, or depends on more than the inputs",
			element, i, graph.TypeOf(out)))
	}
	return first, nil
}

func computeInPoison(n *graph.Node, values []*array.Array, kind int) ([]*array.Array, error) {
	var guards []guarded
	place := func(nodes []*graph.Node) (arrays []*array.Array) {
		for _, n := range nodes {
			guards = append(guards, newGuarded(n.Type(), kind))
			arrays = append(arrays, guards[len(guards)-1].inside)
		}
		return arrays
	}
	in, out := place(n.Inputs()), place(n.Outputs())
	for i, a := range in {
		overwrite(a, values[i])
	}
	if err := eval.ComputeInto(n, in, out); err != nil {
		return nil, err
	}
	for i, a := range in {
		if !a.Equal(values[i]) {
			return nil, n.Wrap(errors.Errorf("the op changed input %d", i))
		}
	}
	if slices.ContainsFunc(guards, func(g guarded) bool { return !g.intact(kind) }) {
		return nil, n.Wrap(errors.New("the op wrote outside its outputs; is the shape rule right?"))
	}
	return out, nil
}

// scattered holds the elements of an array in a layout of its own, with poison in the gaps.
type scattered struct {
	buffer *array.Array
	layout graph.Layout
}

// arrangement is a way to lay an array out.
type arrangement struct {
	reversed  bool // the first axis is innermost
	step, gap int  // between elements, and after each run of an axis
}

var arrangements = []arrangement{{false, 1, 3}, {true, 1, 0}, {true, 2, 1}}

func (how arrangement) scatter(a *array.Array) scattered {
	shape, strides, extent := a.Shape(), make([]int, a.Rank()), how.step
	for i := range strides {
		axis := len(strides) - 1 - i
		if how.reversed {
			axis = i
		}
		strides[axis], extent = extent, extent*shape[axis]+how.gap
	}
	s := scattered{poisoned(a.DType(), guardElements+extent+1, 0), graph.Layout{Offset: guardElements, Strides: strides}}
	for i := range a.Size() {
		at, rest := s.layout.Offset, i
		for axis, length := range slices.Backward(shape) {
			at, rest = at+rest%length*strides[axis], rest/length
		}
		if a.DType() == array.String {
			array.Data[string](s.buffer)[at] = array.Data[string](a)[i]
		} else {
			size := a.DType().Size()
			copy(s.buffer.Bytes()[at*size:], a.Bytes()[i*size:][:size])
		}
	}
	return s
}

func (s scattered) view(t graph.Type) graph.View {
	return graph.View{Type: t, Strides: s.layout.Strides, Base: graph.ViewOf(part(s.buffer, s.layout.Offset, 1)).Base}
}
