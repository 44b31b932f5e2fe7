package vm

import (
	"cmp"
	"maps"
	"slices"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// extent is the addresses that the array of an output or an input takes.
type extent struct {
	start, end uintptr
	index      int
}

func memoryOf(a *array.Array, index int) (unsafe.Pointer, extent) {
	base := raw.Base(a)
	return base, extent{uintptr(base), uintptr(base) + uintptr(graph.TypeOf(a).Bytes()), index}
}

func (m *machine) bindOutputs(outputs []*array.Array) error {
	if len(outputs) != len(m.code.Outputs) {
		return errors.Errorf("the program has %d outputs, and was given %d arrays for them", len(m.code.Outputs), len(outputs))
	}
	m.outputs = m.outputs[:0]
	for i, out := range outputs {
		if want := m.code.Outputs[i]; out == nil || !want.Equal(graph.TypeOf(out)) {
			return errors.Errorf("output %d needs an array of %v", i, want)
		}
		base, taken := memoryOf(out, i)
		if m.main().slots[m.code.Main().ResultSlot(i)] = base; out.Size() > 0 {
			m.outputs = append(m.outputs, taken)
		}
	}
	slices.SortFunc(m.outputs, func(a, b extent) int { return cmp.Or(cmp.Compare(a.start, b.start), a.index-b.index) })
	for i := 1; i < len(m.outputs); i++ {
		if before, after := m.outputs[i-1], m.outputs[i]; after.start < before.end {
			return errors.Errorf("the arrays for outputs %d and %d share memory", before.index, after.index)
		}
	}
	return nil
}

func (m *machine) overlapsOutput(in extent) bool {
	i, _ := slices.BinarySearchFunc(m.outputs, in.start+1, func(out extent, address uintptr) int { return cmp.Compare(out.end, address) })
	return i < len(m.outputs) && m.outputs[i].start < in.end
}

func (m *machine) bindInputs(inputs array.Map) error {
	for i, leaf := range m.code.Leaves {
		name, ok := leaf.InputName()
		if !ok {
			m.main().slots[FirstParamSlot+i] = raw.Base(sealed.Open(leaf.Variable()).Value)
			continue
		}
		in := inputs[name]
		if in == nil {
			return errors.Errorf("input %q (%v) is missing; the run was given %q", name, leaf.Type(), slices.Sorted(maps.Keys(inputs)))
		}
		if got := graph.TypeOf(in); !got.Equal(leaf.Type()) {
			fix := "a Func compiles for each shape"
			if got.DType != leaf.DType() {
				fix = "element types are never converted, so change the array's or the input's"
			}
			return errors.Errorf("input %q is %v, and the program was compiled for %v; %s", name, got, leaf.Type(), fix)
		}
		base, taken := memoryOf(in, i)
		if m.overlapsOutput(taken) {
			if m.spares[i] == nil {
				m.spares[i] = in.Clone()
			} else if err := m.spares[i].CopyFrom(in); err != nil {
				return err
			}
			base = raw.Base(m.spares[i])
		}
		m.main().slots[FirstParamSlot+i] = base
	}
	return nil
}
