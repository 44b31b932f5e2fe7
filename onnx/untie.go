package onnx

import (
	"cmp"
	"fmt"
	"slices"
)

// A reading is one input of a step.
type reading struct {
	step  *step
	input int
}

// readersIn lists, by value, where some steps read its elements.
func (p *plan) readersIn(steps []*step) [][]reading {
	readers := make([][]reading, len(p.values))
	for _, s := range steps {
		for i, id := range s.in {
			if id != absent && (s.operator == nil || i >= len(s.operator.inputs) || !s.operator.input(i).typeOnly) {
				readers[id] = append(readers[id], reading{s, i})
			}
		}
	}
	return readers
}

// untie undoes the merging of equal initializers. It runs before anything is pruned, so that
// the names of the copies do not depend on the outputs that are chosen.
func (p *plan) untie(chosen func(name string) bool) {
	taken := map[string]bool{}
	for _, v := range p.values {
		taken[v.name] = true
	}

	restored := map[*step]bool{}
	for id, readers := range p.readersIn(p.appendAll(nil)) {
		v := p.values[id]
		if len(readers) < 2 || v.initializer == nil || v.producer != nil || !v.initializer.Type.DType().IsFloat() || len(v.initializer.Shape) == 0 {
			continue
		}
		// A value that is given for an input must reach all of its readers.
		if chosen == nil && v.isInput || chosen != nil && !chosen(v.name) {
			continue
		}
		copies := 0
		for _, r := range readers {
			switch {
			case p.namesCopy(r.step):
				restored[r.step] = true
			case chosen != nil:
				if copies++; copies > 1 {
					r.step.in[r.input] = p.addCopy(v, taken)
				}
			}
		}
	}
	p.steps = slices.DeleteFunc(p.steps, func(s *step) bool {
		if restored[s] {
			out := &p.values[s.out[0]]
			in := p.values[s.in[0]]
			out.initializer, out.producer, out.origin = in.initializer, nil, cmp.Or(in.origin, in.name)
		}
		return restored[s]
	})
}

// namesCopy reports whether s is an Identity, which PyTorch's TorchScript exporter leaves in place of a merged weight.
func (p *plan) namesCopy(s *step) bool {
	return s.operator != nil && s.is("Identity") && len(s.in) == 1 && len(s.out) == 1 && s.out[0] != absent &&
		!slices.ContainsFunc(p.outputs, func(out port) bool { return out.value == s.out[0] })
}

func (p *plan) addCopy(v value, taken map[string]bool) (id int) {
	name := v.name
	for i := 1; taken[name]; i++ {
		name = fmt.Sprintf("%s.%d", v.name, i)
	}
	taken[name], p.values = true, append(p.values, value{name: name, initializer: v.initializer})
	return len(p.values) - 1
}
