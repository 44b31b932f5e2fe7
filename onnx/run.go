package onnx

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Run computes the outputs. Where a shape depends on computed values, as after a NonZero,
// it cuts the model, and compiles what follows for the shapes that come up.
//
// Where only a part of the model changes its shapes from run to run, as a decoder's attention
// over its cache does, the rest is compiled once, and that part not at all.
func (m *Model) Run(ctx context.Context, inputs array.Map) ([]*array.Array, error) {
	r := m.routeFor(inputs)
	if !r.isCut.Load() {
		if split := r.splitFor(inputs); split != nil {
			if outputs, err := split.run(ctx, inputs); !errors.Is(err, errNeedsRun) {
				return outputs, err
			}
		}
		switch program, err := r.program(inputs); {
		case err == nil:
			return program.Run(ctx, inputs)
		case !errors.Is(err, errNeedsRun):
			return nil, err
		}
		r.isCut.Store(true)
	}
	return m.runInStages(ctx, r.main, inputs)
}

// Program returns the model compiled for the shapes of some inputs, and for the
// elements of those that decide shapes. It keeps the programs of recent calls.
// A model that Run has to cut is no one program, and gives an error.
func (m *Model) Program(inputs array.Map) (*reprise.Program, error) {
	return m.routeFor(nil).program(inputs)
}

func (r *route) program(inputs array.Map) (*reprise.Program, error) {
	for name := range inputs {
		if err := r.model.checkName(name); err != nil {
			return nil, err
		}
	}
	return r.specialized(inputs).Program(inputs)
}

const defaultCacheSize = 32

// specializations holds a function for each recent value of the inputs that decide shapes.
type specializations struct {
	sync.Mutex
	recent []specialization // the latest first
}

type specialization struct {
	fixed    array.Map
	function *reprise.Func
}

func (r *route) specialized(inputs array.Map) *reprise.Func {
	m, cache := r.model, &r.programs
	cache.Lock()
	defer cache.Unlock()
	for i, s := range cache.recent {
		if m.suits(s, inputs) {
			copy(cache.recent[1:], cache.recent[:i])
			cache.recent[0] = s
			return s.function
		}
	}
	kept := min(len(cache.recent), m.cacheSize()-1)
	cache.recent = slices.Insert(cache.recent[:kept], 0, m.specialize(r.main, inputs))
	return cache.recent[0].function
}

func (m *Model) suits(s specialization, inputs array.Map) bool {
	for _, in := range m.plan.inputs {
		if !m.plan.values[in.value].decides {
			continue
		}
		if fixed, given := s.fixed[in.Name], inputs[in.Name]; fixed != given && !fixed.Equal(given) {
			return false
		}
	}
	return true
}

func (m *Model) specialize(main *block, inputs array.Map) specialization {
	fixed := array.Map{}
	for name, a := range inputs {
		if a != nil && m.decides(name) {
			fixed[name] = a.Clone()
		}
	}
	build := func(offered graph.Inputs) []*graph.Node {
		given := m.Placeholders(offered.Graph(), fixed)
		for _, in := range m.plan.inputs {
			if given[in.Name] == nil && offered.Has(in.Name) {
				given[in.Name] = offered.Get(in.Name)
			}
		}
		return m.newBuilder(offered.Graph()).buildAll(main, given)
	}
	return specialization{fixed, reprise.NewFunc(build, m.funcOptions())}
}

func (m *Model) funcOptions() reprise.FuncOptions {
	return reprise.FuncOptions{Compile: m.options.Compile, Mode: graph.Evaluation, CacheSize: m.cacheSize(), Logger: m.options.Logger}
}

func (m *Model) cacheSize() int { return cmp.Or(max(m.options.CacheSize, 0), defaultCacheSize) }
