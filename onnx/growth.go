package onnx

import (
	"maps"
	"sync"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// A decoder's cache is longer in every run, while its weights multiply the same shapes. When Run
// sees that, it splits the model: see phased.

// maxSplitTrials bounds the work that is spent on a model which cannot be split.
const maxSplitTrials = 8

// growth is what a route remembers of the inputs of its runs.
type growth struct {
	sync.Mutex
	previous, served sample // the latest inputs, and the latest that the split ran on
	trials           int
	split            *phased
	steady           []string // the inputs that stayed as they were when it was found
}

// A sample holds what a program for some inputs depends on.
type sample map[string]sampled

type sampled struct {
	graph.Type
	fixed *array.Array // the value, if it decides a shape
}

func (s sampled) matches(a *array.Array) bool {
	return s.Equal(graph.TypeOf(a)) && (s.fixed == nil || s.fixed.Equal(a))
}

func (s sample) matches(inputs array.Map, names []string) bool {
	for _, name := range names {
		if inputs[name] == nil || !s[name].matches(inputs[name]) {
			return false
		}
	}
	return true
}

// unchanged lists the inputs that match.
func (s sample) unchanged(inputs array.Map) (names []string) {
	for name, a := range inputs {
		if s[name].matches(a) {
			names = append(names, name)
		}
	}
	return names
}

// splitFor returns the split to run some inputs with, or nil for a whole program.
func (r *route) splitFor(inputs array.Map) *phased {
	m := r.model
	if len(inputs) < 2 || m.options.Compile.CheckFinite {
		return nil
	}
	for name, a := range inputs {
		if in, ok := m.plan.inputByName[name]; !ok || a == nil || m.plan.values[in.value].initializer != nil {
			return nil
		}
	}
	g := &r.growth
	g.Lock()
	defer g.Unlock()
	previous, unchanged := g.previous, g.previous.unchanged(inputs)
	if len(unchanged) < len(inputs) || len(previous) != len(inputs) {
		g.previous = m.sampleOf(inputs)
		if g.split == nil && len(unchanged) > 0 && g.trials < maxSplitTrials && maps.EqualFunc(previous, g.previous, sameDType) {
			g.trials++
			g.split, g.steady = m.findSplit(r.main.steps, previous, g.previous), unchanged
		}
	}
	if g.split == nil || !previous.matches(inputs, g.steady) && !g.served.matches(inputs, g.steady) {
		return nil
	}
	g.served = g.previous
	return g.split
}

func sameDType(a, b sampled) bool { return a.DType == b.DType }

func (m *Model) sampleOf(inputs array.Map) sample {
	s := make(sample, len(inputs))
	for name, a := range inputs {
		in := sampled{Type: graph.Type{DType: a.DType(), Shape: a.Shape()}}
		if m.decides(name) {
			in.fixed = a.Clone()
		}
		s[name] = in
	}
	return s
}

// bindSample returns a builder that has the inputs of a sample, and the node of each.
func (m *Model) bindSample(s sample) (*builder, map[string]*graph.Node) {
	b, given := m.newBuilder(graph.NewWithMode(graph.Evaluation)), make(map[string]*graph.Node, len(s))
	b.folder.sparing = true
	sealed.Open(b.graph).ForgoLines()
	for name, in := range s {
		if in.fixed != nil {
			given[name] = b.constant(in.fixed)
		} else {
			given[name] = b.unknown(in.Type)
		}
	}
	if err := b.bind(given); err != nil {
		b.graph.Fail("onnx", err)
	}
	return b, given
}
