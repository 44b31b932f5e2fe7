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
func (p *plan) lacks(f *flattener) []string {
	l := lackSet{}
	for _, port := range slices.Concat(p.inputs, p.outputs) {
		if p.values[port.value].needed {
			l.checkValue(port.Value)
		}
	}
	for _, v := range p.values {
		if v.needed && v.initializer != nil {
			l.checkType(v.initializer.Type)
		}
	}
	seen := map[*proto.Attribute]bool{}
	for _, s := range p.steps {
		l.checkStep(s)
		for _, a := range s.attributes {
			if !seen[a] {
				seen[a] = true
				l.checkAttribute(a, f)
			}
		}
	}
	return slices.Sorted(maps.Keys(l))
}

func (l lackSet) checkValue(v proto.Value) {
	if v.Kind != "" {
		l.add("type %s", v.Kind)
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

func (l lackSet) checkAttribute(a *proto.Attribute, f *flattener) {
	if a.Tensor != nil {
		l.checkType(a.Tensor.Type)
	}
	for _, g := range a.Graphs {
		l.add("subgraphs")
		for _, n := range g.Nodes {
			if f.operatorFor(n.Operator) == nil && f.functions[n.Operator] == nil {
				l.add("operator %v", n.Operator)
			}
			for _, inner := range n.Attributes {
				l.checkAttribute(inner, f)
			}
		}
	}
}
