package onnx

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// A switch is an input that is itself the condition of an If. A "merged" decoder has one, with the whole
// model for a prompt in one branch and that for a token in the other. Run takes each branch for a model.

// maxSwitches bounds the routes of a model, each of which keeps programs.
const maxSwitches = 4

// A route is a main block, and what Run has made of it.
type route struct {
	model    *Model
	main     *block
	programs specializations
	growth   growth
	isCut    atomic.Bool // a run has shown that it cannot be one program
}

// routes holds those that a model's runs have come to.
type routes struct {
	sync.Mutex
	switches  []port
	bySetting map[setting]*route

	parameters, buffers map[string]*graph.Variable // those that their programs read
}

// A setting says of each switch whether it is given, and true. The zero value leaves every If in place.
type setting [maxSwitches]struct{ given, isTrue bool }

func (p *plan) findSwitches() []port {
	conditions := map[int]bool{}
	for _, s := range p.steps {
		if s.is("If") {
			conditions[s.in[0]] = true
		}
	}
	switches := slices.DeleteFunc(slices.Clone(p.inputs), func(in port) bool { return !conditions[in.value] })
	return switches[:min(len(switches), maxSwitches)]
}

// routeFor returns the route that some inputs take. Without any, that is the whole model.
// It starts afresh if a variable has been replaced, as by nn.Convert.
func (m *Model) routeFor(inputs array.Map) *route {
	all := &m.routes
	var key setting
	for i, in := range all.switches {
		if a := inputs[in.Name]; a != nil && a.DType() == array.Bool && a.Size() == 1 {
			key[i].given, key[i].isTrue = true, a.Float(0) != 0
		}
	}
	all.Lock()
	defer all.Unlock()
	if !maps.Equal(all.parameters, m.Parameters) || !maps.Equal(all.buffers, m.Buffers) {
		all.parameters, all.buffers = maps.Clone(m.Parameters), maps.Clone(m.Buffers)
		clear(all.bySetting)
		m.stages.forget()
	}
	if all.bySetting[key] == nil {
		taken := map[int]string{}
		for i, in := range all.switches {
			if key[i].isTrue {
				taken[in.value] = "then_branch"
			} else if key[i].given {
				taken[in.value] = "else_branch"
			}
		}
		main := m.plan.block
		main.steps = appendTaken(nil, main.steps, taken)
		all.bySetting[key] = &route{model: m, main: &main}
	}
	return all.bySetting[key]
}

// appendTaken adds steps, with a branch in the place of each If whose condition takes one.
func appendTaken(all, steps []*step, taken map[int]string) []*step {
	for _, s := range steps {
		var branch *block
		if s.is("If") {
			branch = s.blocks[taken[s.in[0]]]
		}
		if branch == nil || len(branch.inputs) > 0 || len(branch.outputs) < len(s.out) { // Building it reports a fault.
			all = append(all, s)
			continue
		}
		all = appendTaken(all, branch.steps, taken)
		for i, out := range s.out {
			all = append(all, passing(s.label, branch.outputs[i].value, out))
		}
	}
	return all
}
