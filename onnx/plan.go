package onnx

import (
	"slices"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// A plan is a model's graph with its functions inlined, its values numbered, and
// only the steps that the outputs need, in an order in which they can run.
type plan struct {
	block
	values      []value
	allSteps    []*step // with those of blocks, which come before the step that runs them
	inputByName map[string]port
}

// absent stands for an optional input or output that is left out.
const absent = -1

type value struct {
	name        string
	initializer *proto.Tensor
	origin      string // the initializer that it was merged with in the file
	producer    *step
	isInput     bool
	isArgument  bool // an input of an inner block

	needed    bool // an output depends on it, or on its type
	decides   bool // its elements must be known at import
	learns    bool // a gradient can reach it
	statistic bool // it is the given mean or variance of a batch norm
}

// A port is an input or an output of the model.
type port struct {
	proto.Value
	value int
}

// A step is one application of an operator.
type step struct {
	proto.Operator
	operator   *operator // nil if there is no importer
	label      string
	opset      int
	attributes map[string]*proto.Attribute
	in, out    []int
	blocks     map[string]*block // by attribute
	captured   []int             // the outer values that they read

	spelled  sync.Once
	spelling string // see signature
}

// passing returns a step that passes a value on.
func passing(label string, in, out int) *step {
	op := proto.Operator{Type: "Identity"}
	return &step{Operator: op, operator: operators[op], label: label, opset: 1, in: []int{in}, out: []int{out}}
}

func newPlan(file *proto.Model, options Options) (*plan, error) {
	p := &plan{block: block{isMain: true}, inputByName: map[string]port{}}
	f, err := newFlattener(p, file, options.Importers)
	if err != nil {
		return nil, err
	}
	main, err := f.mainGraph(file)
	if err != nil {
		return nil, err
	}
	if err := p.chooseOutputs(file.Graph.Outputs, options.Outputs, main.values); err != nil {
		return nil, err
	}
	p.untie(options.Untie)
	if err := p.sort(&p.block); err != nil {
		return nil, err
	}
	p.prune(&p.block)
	p.allSteps = p.appendAll(nil)
	for id := range p.values {
		if !p.values[id].needed {
			p.values[id].producer = nil // lets go of the tensors in its attributes
		}
	}
	if lacks := p.lacks(); len(lacks) > 0 {
		return nil, errors.WithStack(&UnsupportedError{Lacks: lacks})
	}
	for _, s := range p.allSteps {
		if err := s.operator.checkInputs(s.in); err != nil {
			return nil, proto.Invalidf("node %q (%s) %v", s.label, s.Type, err)
		}
	}
	p.assignRoles()
	return p, nil
}

func (p *plan) chooseOutputs(declared []proto.Value, chosen []string, ids map[string]int) error {
	outputs := declared
	if len(chosen) > 0 {
		outputs = nil
	}
	for _, name := range chosen {
		if _, ok := ids[name]; !ok {
			return errors.Errorf("the model has no value named %q to take as an output", name)
		}
		out := proto.Value{Name: name}
		if i := slices.IndexFunc(declared, func(v proto.Value) bool { return v.Name == name }); i >= 0 {
			out = declared[i]
		}
		outputs = append(outputs, out)
	}
	for _, out := range outputs {
		id, ok := ids[out.Name]
		if !ok {
			return proto.Invalidf("nothing computes the output %.100q", out.Name)
		}
		if s := p.values[id].producer; s != nil && s.operator != nil && s.is("ZipMap") {
			out = proto.Value{Name: out.Name} // It is the matrix of scores, and not a sequence of maps.
		}
		p.outputs = append(p.outputs, port{out, id})
	}
	if len(p.outputs) == 0 {
		return proto.Invalidf("it has no outputs")
	}
	return nil
}

// sort puts each step after those that it reads. A file that is already in order keeps it.
func (p *plan) sort(b *block) error {
	type visit struct {
		step   *step
		unread []int
	}
	own := make(map[*step]bool, len(b.steps))
	for _, s := range b.steps {
		own[s] = true
		for _, inner := range s.blocksInOrder() {
			if err := p.sort(inner); err != nil {
				return err
			}
		}
		s.findCaptured()
	}
	sorted := make([]*step, 0, len(b.steps))
	done := make(map[*step]bool, len(b.steps)) // false while a step is on the path
	var path []visit
	enter := func(s *step) {
		if _, seen := done[s]; !seen {
			done[s], path = false, append(path, visit{s, s.reads()})
		}
	}
	for _, root := range b.steps {
		for enter(root); len(path) > 0; {
			top := &path[len(path)-1]
			if len(top.unread) == 0 {
				done[top.step], sorted, path = true, append(sorted, top.step), path[:len(path)-1]
				continue
			}
			id := top.unread[0]
			if top.unread = top.unread[1:]; id == absent {
				continue
			}
			v := p.values[id]
			switch finished, seen := done[v.producer]; {
			case !v.isDefined():
				return proto.Invalidf("node %q reads %.100q, which nothing computes", top.step.label, v.name)
			case seen && !finished:
				return proto.Invalidf("the graph has a cycle through the value %.100q", v.name)
			case own[v.producer]:
				enter(v.producer)
			}
		}
	}
	b.steps = sorted
	return nil
}

func (v value) isDefined() bool {
	return v.isInput || v.isArgument || v.initializer != nil || v.producer != nil
}

// prune drops the steps that no output needs.
func (p *plan) prune(b *block) {
	for _, out := range b.outputs {
		p.values[out.value].needed = true
	}
	isNeeded := func(s *step) bool { return p.anyOutput(s, func(v value) bool { return v.needed }) }
	for _, s := range slices.Backward(b.steps) {
		if !isNeeded(s) {
			continue
		}
		for _, inner := range s.blocks {
			p.prune(inner)
		}
		s.findCaptured()
		for _, id := range s.in {
			if id != absent {
				p.values[id].needed = true
			}
		}
	}
	b.steps = slices.DeleteFunc(b.steps, func(s *step) bool { return !isNeeded(s) })
}

func (p *plan) anyOutput(s *step, is func(value) bool) bool {
	return slices.ContainsFunc(s.out, func(id int) bool { return id != absent && is(p.values[id]) })
}

// assignRoles finds, from the outputs back, what each value is used for.
func (p *plan) assignRoles() {
	for _, out := range p.outputs {
		p.values[out.value].learns = true
	}
	late := p.lateValues()
	for _, s := range slices.Backward(p.allSteps) {
		decides := p.anyOutput(s, func(v value) bool { return v.decides })
		learns := p.anyOutput(s, func(v value) bool { return v.learns }) && s.passesGradients()
		statistic := p.anyOutput(s, func(v value) bool { return v.statistic }) && s.is("Identity")
		for _, inner := range s.blocks {
			for _, out := range inner.outputs {
				p.values[out.value].learns = p.values[out.value].learns || learns
			}
		}
		for i, id := range s.in {
			use := s.operator.input(i)
			if id == absent || use.typeOnly {
				continue
			}
			v := &p.values[id]
			v.decides = v.decides || !late[id] && (decides || use.constant && !s.operator.cuts)
			v.learns = v.learns || learns && !use.frozen
			v.statistic = v.statistic || statistic || s.is("BatchNormalization") && i >= 3
		}
	}
}

// lateValues finds those that are left to a run even if they decide a shape: what a model that
// may be cut anyway computes from its inputs with weights, with blocks, or past a cut.
func (p *plan) lateValues() []bool {
	late, varies, weighs := make([]bool, len(p.values)), make([]bool, len(p.values)), make([]bool, len(p.values))
	mayCut := func(s *step) bool { return s.operator.cuts || len(s.blocks) > 0 }
	if !slices.ContainsFunc(p.allSteps, mayCut) {
		return late
	}
	for id, v := range p.values {
		t := v.initializer
		varies[id] = v.isArgument || v.isInput && t == nil
		weighs[id] = t != nil && len(t.Shape) > 1 && t.Type.DType().IsFloat()
	}
	for _, s := range p.allSteps {
		varying, weighty := false, mayCut(s)
		for i, id := range s.reads() {
			if id != absent && (i >= len(s.in) || !s.operator.input(i).typeOnly) {
				varying, weighty = varying || varies[id], weighty || weighs[id]
			}
		}
		for _, id := range s.out {
			if id != absent {
				varies[id], weighs[id], late[id] = varying, weighty, varying && weighty
			}
		}
	}
	return late
}

// is reports whether s applies the built-in importer of an operator.
func (s *step) is(operator string) bool { return s.operator.builtIn && s.Type == operator }

func (s *step) passesGradients() bool {
	if to, ok := s.castType(); ok {
		return to.DType().IsFloat()
	}
	return !s.operator.discrete
}

func (s *step) castType() (proto.DataType, bool) {
	if to := s.attributes["to"]; s.is("Cast") && to != nil && len(to.Ints) == 1 {
		return proto.DataType(to.Ints[0]), true
	}
	return 0, false
}

// attributeTensors lists the tensors in attributes, each once.
func (p *plan) attributeTensors() []*proto.Tensor {
	var tensors []*proto.Tensor
	seen := map[*proto.Tensor]bool{nil: true}
	for _, s := range p.allSteps {
		for _, a := range s.attributes {
			if !seen[a.Tensor] {
				seen[a.Tensor], tensors = true, append(tensors, a.Tensor)
			}
		}
	}
	return tensors
}
