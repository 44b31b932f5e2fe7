package onnx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// The layers of a decoder have the same phases. Copying the few nodes that one has
// come to is several times faster than importing its steps again.

// A repeat is a phase that has the steps and the wiring of others.
type repeat struct {
	first         *repeat // the earliest of those
	reads, writes []int   // the values that it takes from others, and those that it gives them
}

// passedValues returns those that are read outside their own phase.
func (s *phased) passedValues() map[int]bool {
	isRead := map[int]bool{}
	for _, phase := range s.phases {
		for _, id := range phase.captured() {
			isRead[id] = true
		}
		for _, in := range phase.inputs {
			isRead[in.value] = true
		}
	}
	for _, out := range s.model.plan.outputs {
		isRead[out.value] = true
	}
	return isRead
}

// findRepeats returns those of the even phases.
func (s *phased) findRepeats() map[*block]*repeat {
	repeats, firsts, isRead := map[*block]*repeat{}, map[string]*repeat{}, s.passedValues()
	for i, phase := range s.phases {
		if i%2 == 1 || slices.ContainsFunc(phase.steps, func(st *step) bool { return len(st.blocks) > 0 }) {
			continue
		}
		r, numbers := &repeat{reads: phase.captured()}, map[int]int{absent: 0}
		for _, id := range r.reads {
			numbers[id] = len(numbers)
		}
		var form strings.Builder
		for _, st := range phase.steps {
			fmt.Fprint(&form, st.signature(), lists.Map(st.in, func(id int) int { return numbers[id] }))
			for _, id := range st.out {
				if fmt.Fprint(&form, id == absent); id == absent {
					continue
				}
				if fmt.Fprint(&form, isRead[id], s.model.plan.values[id].decides); isRead[id] {
					r.writes = append(r.writes, id)
				}
				numbers[id] = len(numbers)
			}
		}
		if firsts[form.String()] == nil {
			firsts[form.String()] = r
		}
		r.first, repeats[phase] = firsts[form.String()], r
	}
	return repeats
}

// copyFirst gives r's values copies of the nodes of its first, and reports whether it
// could. It copies no effects.
func (b *builder) copyFirst(r *repeat) bool {
	copies := b.counterparts(r)
	if copies == nil {
		return false
	}
	originals := lists.Map(r.first.writes, b.stored)
	for _, n := range graph.Ancestors(partsOf(originals)...) {
		if copies[n] != nil {
			continue
		}
		copied := n
		if inputs := lists.Map(n.Inputs(), func(in *graph.Node) *graph.Node { return copies[in] }); !slices.Equal(inputs, n.Inputs()) {
			copied = sealed.Open(b.graph).Copy(n, inputs...)
		}
		for i, out := range n.Outputs() {
			copies[out] = copied.Outputs()[i]
		}
	}
	for i, id := range r.writes {
		b.values[id] = mapParts(originals[i], func(x *graph.Node) *graph.Node { return copies[x] })
	}
	return true
}

// counterparts maps the nodes that r's first has read to those that r reads. It returns nil
// unless they are the same, or are inputs of which an importer can know nothing but the type.
func (b *builder) counterparts(r *repeat) map[*graph.Node]*graph.Node {
	pairs := map[*graph.Node]*graph.Node{}
	var same []*graph.Node
	for i, id := range r.reads {
		u, v := b.stored(r.first.reads[i]), b.stored(id)
		if !alike([]operand{u}, []operand{v}) {
			return nil
		}
		for j, x := range u.parts {
			y := v.parts[j]
			if pairs[x] != nil && pairs[x] != y || x != y && (!isInput(x) || !isInput(y)) {
				return nil
			}
			if pairs[x] = y; x == y {
				same = append(same, x)
			}
		}
	}
	// An importer may have looked behind a node that both read.
	if slices.ContainsFunc(graph.Ancestors(same...), func(n *graph.Node) bool { return pairs[n] != nil && pairs[n] != n }) {
		return nil
	}
	return pairs
}

func isInput(x *graph.Node) bool {
	_, ok := x.InputName()
	return ok
}
