package onnx

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// Functions that call others many times can stand for a graph of any size.
const (
	maxCallDepth = 64
	maxSteps     = 1 << 20
	maxEdges     = 1 << 23 // the inputs, outputs and attributes of all nodes
)

// A flattener fills a plan with the steps of a graph and of the functions that it calls.
type flattener struct {
	*plan
	importers map[string]Importer
	functions map[proto.Operator]*proto.Function
	calling   []*proto.Function
	edges     int
}

// A scope is the main graph, or one call of a function.
type scope struct {
	label      string
	opsets     proto.Opsets
	values     map[string]int
	attributes map[string]*proto.Attribute
}

func newFlattener(p *plan, file *proto.Model, importers map[string]Importer) (*flattener, error) {
	f := &flattener{plan: p, importers: importers, functions: map[proto.Operator]*proto.Function{}}
	for _, fn := range file.Functions {
		if f.functions[fn.Operator] != nil {
			return nil, proto.Invalidf("the function %.100q is defined twice", fn.Operator)
		}
		f.functions[fn.Operator] = fn
	}
	return f, nil
}

func (f *flattener) mainGraph(file *proto.Model) (*scope, error) {
	main := &scope{opsets: file.Opsets, values: map[string]int{}}
	for _, in := range file.Graph.Inputs {
		id := f.id(main, in.Name)
		if id == absent || f.values[id].isInput {
			return nil, proto.Invalidf("the input %.100q is unnamed, or declared twice", in.Name)
		}
		f.values[id].isInput = true
		f.inputs = append(f.inputs, port{in, id})
		f.inputByName[in.Name] = port{in, id}
	}
	for _, t := range file.Graph.Initializers {
		id := f.id(main, t.Name)
		if id == absent || f.values[id].initializer != nil {
			return nil, proto.Invalidf("the initializer %.100q is unnamed, or given twice", t.Name)
		}
		f.values[id].initializer = t
	}
	return main, f.addNodes(main, file.Graph.Nodes)
}

// id returns the number of a value, which need not be defined yet.
func (f *flattener) id(in *scope, name string) int {
	if name == "" {
		return absent
	}
	id, ok := in.values[name]
	if !ok {
		id = len(f.values)
		in.values[name], f.values = id, append(f.values, value{name: name})
	}
	return id
}

func (f *flattener) ids(in *scope, names []string) []int {
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	ids := make([]int, len(names))
	for i, name := range names {
		ids[i] = f.id(in, name)
	}
	return ids
}

func (f *flattener) spend(edges int) error {
	if f.edges += edges; f.edges > maxEdges || len(f.steps) >= maxSteps {
		return proto.TooLargef("with its functions inlined it has more than %d nodes or %d inputs, outputs and attributes", maxSteps, maxEdges)
	}
	return nil
}

func (f *flattener) addNodes(in *scope, nodes []*proto.Node) error {
	for _, n := range nodes {
		if err := f.spend(1 + len(n.Inputs) + len(n.Outputs) + len(n.Attributes)); err != nil {
			return err
		}
		s := &step{
			Operator: n.Operator, operator: f.operatorFor(n.Operator), label: in.labelOf(n), opset: in.opsets[n.Domain],
			attributes: in.resolve(n.Attributes), in: f.ids(in, n.Inputs), out: f.ids(in, n.Outputs),
		}
		var err error
		switch fn := f.functions[n.Operator]; {
		case s.operator == nil && fn != nil:
			err = f.inline(fn, s)
		case s.operator != nil && s.operator.builtIn && s.opset < 1:
			err = proto.Invalidf("node %q uses the domain %q, and no opset is given for that", s.label, cmp.Or(n.Domain, "ai.onnx"))
		default:
			err = f.addStep(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *flattener) operatorFor(op proto.Operator) *operator {
	if importer, ok := f.importers[op.String()]; ok {
		return importer.operator()
	}
	return operators[proto.Operator{Domain: op.Domain, Type: op.Type}]
}

func (f *flattener) addStep(s *step) error {
	for _, id := range s.out {
		if id == absent {
			continue
		}
		if f.values[id].isDefined() {
			return proto.Invalidf("the value %.100q is defined twice", f.values[id].name)
		}
		f.values[id].producer = s
	}
	f.steps = append(f.steps, s)
	return nil
}

// inline adds the body of a function in place of a call.
func (f *flattener) inline(fn *proto.Function, call *step) error {
	switch {
	case slices.Contains(f.calling, fn):
		return proto.Invalidf("the function %.100q is in a cycle of calls", fn.Operator)
	case len(f.calling) == maxCallDepth:
		return proto.TooLargef("its functions are nested more than %d deep", maxCallDepth)
	case len(call.in) > len(fn.Inputs) || len(call.out) > len(fn.Outputs):
		return proto.Invalidf("node %q has more inputs or outputs than the function %.100q", call.label, fn.Operator)
	}
	if err := f.spend(len(fn.Inputs) + len(fn.Defaults)); err != nil {
		return err
	}
	f.calling = append(f.calling, fn)
	defer func() { f.calling = f.calling[:len(f.calling)-1] }()
	body := scopeOf(fn, call)
	if err := f.addNodes(body, fn.Nodes); err != nil {
		return err
	}
	for i, out := range call.out {
		result := &step{
			Operator: proto.Operator{Type: "Identity"}, operator: operators[proto.Operator{Type: "Identity"}], label: call.label, opset: 1,
			in: []int{f.id(body, fn.Outputs[i])}, out: []int{out},
		}
		if err := f.addStep(result); err != nil {
			return err
		}
	}
	return nil
}

func scopeOf(fn *proto.Function, call *step) *scope {
	body := &scope{label: call.label, opsets: fn.Opsets, values: map[string]int{}, attributes: map[string]*proto.Attribute{}}
	for i, name := range fn.Inputs {
		body.values[name] = absent
		if i < len(call.in) {
			body.values[name] = call.in[i]
		}
	}
	for _, a := range fn.Defaults {
		body.attributes[a.Name] = a
	}
	for name, a := range call.attributes {
		body.attributes[name] = a
	}
	return body
}

// resolve replaces references to the attributes of a call, and drops those that the call lacks.
func (in *scope) resolve(attributes []*proto.Attribute) map[string]*proto.Attribute {
	if len(attributes) == 0 {
		return nil
	}
	resolved := make(map[string]*proto.Attribute, len(attributes))
	for _, a := range attributes {
		if a.Reference == "" {
			resolved[a.Name] = a
		} else if given := in.attributes[a.Reference]; given != nil {
			resolved[a.Name] = given
		}
	}
	return resolved
}

// labelOf names a node for messages and reports, by a dotted path.
func (in *scope) labelOf(n *proto.Node) string {
	name := n.Name
	if len(n.Outputs) > 0 {
		name = cmp.Or(name, n.Outputs[0])
	}
	name = strings.ReplaceAll(strings.Trim(shown(name), "/"), "/", ".")
	if in.label == "" {
		return name
	}
	return shown(in.label + "." + name)
}
