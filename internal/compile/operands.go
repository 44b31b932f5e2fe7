package compile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/raw"
)

// Input returns the array for a leaf that is an input, or an error if the run was not given one of its type.
func Input(leaf *graph.Node, inputs array.Map) (*array.Array, error) {
	name, _ := leaf.InputName()
	in := inputs[name]
	if in == nil {
		return nil, errors.Errorf("input %q (%v) is missing; the run was given %q", name, leaf.Type(), slices.Sorted(maps.Keys(inputs)))
	}
	if got := graph.TypeOf(in); !got.Equal(leaf.Type()) {
		fix := "a Func compiles for each shape"
		if got.DType != leaf.DType() {
			fix = "element types are never converted, so change the array's or the input's"
		}
		return nil, errors.Errorf("input %q is %v, and the program was compiled for %v; %s", name, got, leaf.Type(), fix)
	}
	return in, nil
}

// Extents are the addresses that the outputs of a run take, in order.
type Extents []extent

type extent struct {
	start, end uintptr
	index      int
}

func extentOf(a *array.Array, index int) extent {
	start := uintptr(raw.Base(a))
	return extent{start, start + uintptr(graph.TypeOf(a).Bytes()), index}
}

// Set notes where the outputs lie, or returns an error if they are not of the wanted types or share memory.
func (e *Extents) Set(outputs []*array.Array, want []graph.Type) error {
	if len(outputs) != len(want) {
		return errors.Errorf("the program has %d outputs, and was given %d arrays for them", len(want), len(outputs))
	}
	taken := (*e)[:0]
	for i, out := range outputs {
		if out == nil || !want[i].Equal(graph.TypeOf(out)) {
			return errors.Errorf("output %d needs an array of %v", i, want[i])
		}
		if out.Size() > 0 {
			taken = append(taken, extentOf(out, i))
		}
	}
	slices.SortFunc(taken, func(a, b extent) int { return cmp.Or(cmp.Compare(a.start, b.start), a.index-b.index) })
	for i := 1; i < len(taken); i++ {
		if before, after := taken[i-1], taken[i]; after.start < before.end {
			return errors.Errorf("the arrays for outputs %d and %d share memory", before.index, after.index)
		}
	}
	*e = taken
	return nil
}

// Overlap reports whether an array shares memory with an output.
func (e Extents) Overlap(a *array.Array) bool {
	in := extentOf(a, 0)
	i, _ := slices.BinarySearchFunc(e, in.start+1, func(out extent, address uintptr) int { return cmp.Compare(out.end, address) })
	return i < len(e) && e[i].start < in.end
}

type upcomingKey struct{}

// WithUpcoming tells a run of the inputs of the next one on its Backend, so that a
// device can upload them meanwhile. The arrays must not change until that has started.
func WithUpcoming(ctx context.Context, inputs array.Map) context.Context {
	return context.WithValue(ctx, upcomingKey{}, inputs)
}

// Upcoming returns what WithUpcoming was given, or nil.
func Upcoming(ctx context.Context) array.Map {
	inputs, _ := ctx.Value(upcomingKey{}).(array.Map)
	return inputs
}
