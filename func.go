package reprise

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

const defaultCacheSize = 32

// FuncOptions adjusts a Func.
type FuncOptions struct {
	_ sealed.Growable

	// Compile adjusts how each program is compiled.
	Compile Options
	// Mode is that of the graphs that the function builds.
	Mode graph.Mode
	// CacheSize is how many programs are kept. The default is 32.
	CacheSize int
	// Logger is warned, once, if the function keeps being compiled. The default is slog's.
	Logger *slog.Logger
}

// Func is a function that builds a graph, compiled once for each set of input
// types and shapes that it meets. Its programs share their arenas.
type Func struct {
	build   func(graph.Inputs) []*graph.Node
	options FuncOptions
	backend compile.Backend

	building sync.Mutex // so that build never runs twice at once
	keys     map[int64]*graph.Variable

	mu      sync.Mutex
	cache   []*variant // the most recently used first
	evicted int
}

// variant is a program, and all that its builder was offered.
type variant struct {
	offered map[string]graph.Type
	program *Program
	// If the program takes a step of an optimizer, these must stay as they were.
	trainable, frozen []*graph.Variable
}

// NewFunc returns a Func. Given the same types, build must build the same graph: it
// runs only to compile, so a Go value that it reads is fixed from then on. If it
// takes a step of an optimizer, it runs again once variables are frozen or unfrozen.
func NewFunc(build func(in graph.Inputs) []*graph.Node, options FuncOptions) *Func {
	if options.CacheSize <= 0 {
		options.CacheSize = defaultCacheSize
	}
	return &Func{build: build, options: options, backend: options.Compile.newBackend(), keys: map[int64]*graph.Variable{}}
}

// Run runs the program for these inputs.
func (f *Func) Run(ctx context.Context, inputs array.Map) ([]*array.Array, error) {
	program, err := f.Program(inputs)
	if err != nil {
		return nil, err
	}
	return program.Run(ctx, inputs)
}

// Program returns the program for the types and shapes of inputs, compiling it
// if need be. Finding one in the cache allocates nothing.
func (f *Func) Program(inputs array.Map) (*Program, error) {
	if program := f.cached(inputs); program != nil {
		return program, nil
	}
	f.building.Lock()
	defer f.building.Unlock()
	if program := f.cached(inputs); program != nil {
		return program, nil
	}
	v := &variant{offered: map[string]graph.Type{}}
	for name, a := range inputs {
		if a == nil {
			return nil, errors.Errorf("input %q is nil", name)
		}
		v.offered[name] = graph.TypeOf(a)
	}
	g := graph.NewWithMode(f.options.Mode)
	sealed.Open(g).ShareKeys(f.keys)
	outputs, err := f.buildIn(g, v.offered)
	if err != nil {
		return nil, err
	}
	if len(sealed.Open(g).StepResults()) > 0 {
		v.watch(sealed.Open(g).Variables())
	}
	if v.program, err = compileGraph(g, outputs, f.backend, f.options.Compile); err != nil {
		return nil, err
	}
	f.remember(v)
	return v.program, nil
}

// buildIn makes the builder's panic a fault of g, so that the error names the
// line that panicked, or the earlier fault that led to it.
func (f *Func) buildIn(g *graph.Graph, offered map[string]graph.Type) (outputs []*graph.Node, err error) {
	defer func() {
		if r := recover(); r != nil {
			g.Fail("", errors.Errorf("the function that builds the graph panicked: %v", r))
			err = errors.WithStack(g.Err())
		}
	}()
	return f.build(g.Inputs(offered)), nil
}

func (f *Func) cached(inputs array.Map) *Program {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, v := range f.cache {
		if v.takes(inputs) {
			copy(f.cache[1:], f.cache[:i])
			f.cache[0] = v
			return v.program
		}
	}
	return nil
}

func (v *variant) takes(inputs array.Map) bool {
	for name, t := range v.offered {
		if a := inputs[name]; a == nil || !t.Equal(graph.TypeOf(a)) {
			return false
		}
	}
	return len(inputs) == len(v.offered) &&
		lists.Every(v.trainable, (*graph.Variable).Trainable) && !slices.ContainsFunc(v.frozen, (*graph.Variable).Trainable)
}

func (v *variant) watch(variables []*graph.Variable) {
	for _, variable := range variables {
		if variable.Trainable() {
			v.trainable = append(v.trainable, variable)
		} else {
			v.frozen = append(v.frozen, variable)
		}
	}
}

func (f *Func) remember(v *variant) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cache = slices.Insert(f.cache, 0, v); len(f.cache) <= f.options.CacheSize {
		return
	}
	f.cache = slices.Delete(f.cache, f.options.CacheSize, len(f.cache))
	if f.evicted++; f.evicted == f.options.CacheSize {
		logger := f.options.Logger
		if logger == nil {
			logger = slog.Default()
		}
		logger.Warn("reprise: a Func keeps being compiled for new shapes; pad its inputs to a few sizes, or raise CacheSize",
			"compiled", f.evicted+len(f.cache), "latest", v.offered)
	}
}
