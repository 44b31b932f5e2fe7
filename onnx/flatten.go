package onnx

import (
	"cmp"
	"slices"
	"strconv"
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
	importers    map[string]Importer
	functions    map[proto.Operator]*proto.Function
	calling      []*proto.Function
	open         *block // which takes the steps
	initializers map[*proto.Tensor]int
	names        map[string]bool // of the initializers
	edges, count int
}

// A scope is the main graph, a graph in an attribute, or one call of a function.
type scope struct {
	outer      *scope // whose values a graph in an attribute sees
	label      string
	opsets     proto.Opsets
	values     map[string]int
	attributes map[string]*proto.Attribute
}

func newFlattener(p *plan, file *proto.Model, importers map[string]Importer) (*flattener, error) {
	f := &flattener{
		plan: p, open: &p.block, importers: importers,
		functions: map[proto.Operator]*proto.Function{}, initializers: map[*proto.Tensor]int{}, names: map[string]bool{},
	}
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
		f.values[id].initializer, f.names[t.Name] = t, true
	}
	return main, f.addNodes(main, file.Graph.Nodes)
}

// id returns the number of a value, which need not be defined yet.
func (f *flattener) id(in *scope, name string) int {
	if name == "" {
		return absent
	}
	if _, ok := in.values[name]; !ok && in.outer != nil {
		return f.id(in.outer, name)
	}
	return f.own(in, name)
}

// own is id for a value that belongs to the scope itself.
func (f *flattener) own(in *scope, name string) int {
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
	if f.edges += edges; f.edges > maxEdges || f.count >= maxSteps {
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
			err = cmp.Or(f.addBlocks(in, s, n), f.addStep(s))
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
	f.open.steps, f.count = append(f.open.steps, s), f.count+1
	return nil
}

// addBlocks gives a step the graphs in the attributes of its node.
func (f *flattener) addBlocks(in *scope, s *step, n *proto.Node) error {
	for _, a := range n.Attributes {
		if len(a.Graphs) != 1 {
			continue
		}
		if s.blocks == nil {
			s.blocks = map[string]*block{}
		}
		inner := &scope{outer: in, opsets: in.opsets, values: map[string]int{}, attributes: in.attributes}
		b, err := f.newBlock(inner, a.Graphs[0], s.label+"."+a.Name)
		if err != nil {
			return err
		}
		s.blocks[a.Name] = b
	}
	return nil
}

func (f *flattener) newBlock(in *scope, g *proto.Graph, label string) (*block, error) {
	if err := f.spend(len(g.Inputs) + len(g.Initializers) + len(g.Outputs)); err != nil {
		return nil, err
	}
	b, outer := &block{}, f.open
	f.open = b
	defer func() { f.open = outer }()
	for _, t := range g.Initializers {
		in.values[t.Name] = f.innerInitializer(t, label)
	}
	for _, v := range g.Inputs {
		// Old files list their initializers among the inputs.
		if id := f.own(in, v.Name); f.values[id].initializer == nil {
			f.values[id].isArgument, b.inputs = true, append(b.inputs, port{v, id})
		}
	}
	for _, n := range g.Nodes {
		for _, name := range n.Outputs {
			f.own(in, name)
		}
	}
	for _, v := range g.Outputs {
		if v.Name == "" || f.id(in, v.Name) == absent {
			return nil, proto.Invalidf("the graph %.100q has an output that is left out", label)
		}
		b.outputs = append(b.outputs, port{v, f.id(in, v.Name)})
	}
	return b, f.addNodes(in, g.Nodes)
}

// innerInitializer returns one value for all calls of a function, under a name that no other initializer has.
func (f *flattener) innerInitializer(t *proto.Tensor, label string) int {
	if _, found := f.initializers[t]; !found {
		name := t.Name
		if f.names[name] {
			name = label + "." + name
		}
		if f.names[name] {
			name += "." + strconv.Itoa(len(f.values))
		}
		f.names[name], f.initializers[t] = true, len(f.values)
		f.values = append(f.values, value{name: name, initializer: t})
	}
	return f.initializers[t]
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
		if err := f.addStep(passing(call.label, f.id(body, fn.Outputs[i]), out)); err != nil {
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
