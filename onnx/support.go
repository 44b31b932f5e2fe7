package onnx

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// A lackSet collects what a model needs and the importer does not have.
type lackSet map[string]bool

func (l lackSet) add(format string, args ...any) { l[shown(fmt.Sprintf(format, args...))] = true }

// lacks lists all that keeps a plan from being built.
func (p *plan) lacks() []string {
	l := lackSet{}
	for _, in := range p.inputs {
		if p.values[in.value].needed {
			l.checkPort(in.Value, in.Kind == "optional")
		}
	}
	for _, out := range p.outputs {
		l.checkPort(out.Value, false)
	}
	for _, v := range p.values {
		if v.needed && v.initializer != nil {
			l.checkType(v.initializer.Type)
		}
	}
	for _, s := range p.allSteps {
		l.checkStep(s)
		l.checkAttributes(s)
	}
	return slices.Sorted(maps.Keys(l))
}

func (l lackSet) checkPort(v proto.Value, takesKind bool) {
	if v.Kind != "" && !takesKind {
		l.add("type %s as an input or output", v.Kind)
	}
	l.checkType(v.Type)
}

func (l lackSet) checkType(t proto.DataType) {
	if t != 0 && t.DType() == array.Invalid {
		l.add("type %v", t)
	}
}

func (l lackSet) checkStep(s *step) {
	switch {
	case s.operator == nil:
		l.add("operator %v", s.Operator)
		return
	case !s.operator.builtIn:
		return
	case s.opset < s.operator.since:
		l.add("operator %v before opset %d", s.Operator, s.operator.since)
		return
	}
	for name := range s.attributes {
		if !slices.Contains(s.operator.attributes, name) {
			l.add("attribute %s of %v", name, s.Operator)
		}
	}
	if to, ok := s.castType(); ok {
		l.checkType(to)
		if to.DType() == array.String {
			l.add("a Cast to string")
		}
	}
}

func (l lackSet) checkAttributes(s *step) {
	for name, a := range s.attributes {
		if a.Tensor != nil {
			l.checkType(a.Tensor.Type)
		}
		// A graph that a function is given by its caller has no block.
		if len(a.Graphs) > 0 && s.operator != nil && (s.blocks[name] == nil || !slices.Contains(s.operator.blocks, name)) {
			l.add("a subgraph as the attribute %s of %v", name, s.Operator)
		}
	}
}
