package onnx

import (
	"context"
	"slices"
	"sync"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// preparations holds constant weights in the forms that kernels read, for all the programs of a model.
type preparations struct {
	sync.Mutex
	byUse map[use]preparation
}

// A use is one of the forms that a step asks for.
type use struct {
	step *step
	form string
}

type preparation struct{ sources, results []*array.Array }

// prepared returns, as constants, some nodes that depend on constants alone.
// They are computed again only if those differ from the last time.
func (n *Node) prepared(form string, values ...*graph.Node) []*graph.Node {
	if n.failed() {
		return values
	}
	order := graph.Ancestors(values...)
	var sources []*array.Array
	for _, x := range order {
		if a := x.Constant(); a != nil {
			sources = append(sources, a)
		}
	}
	all, key := &n.builder.model.prepared, use{n.step, form}
	all.Lock()
	defer all.Unlock()
	p := all.byUse[key]
	if !slices.EqualFunc(p.sources, sources, func(a, b *array.Array) bool { return a == b || a.Equal(b) }) || len(p.results) != len(values) {
		results, err := compileAndRun(copyInto(graph.New(), order, values))
		if err != nil {
			return slices.Repeat([]*graph.Node{n.Fail(err)}, len(values))
		}
		if p = (preparation{sources, results}); all.byUse == nil {
			all.byUse = map[use]preparation{}
		}
		all.byUse[key] = p
	}
	constants := make([]*graph.Node, len(values))
	for i, a := range p.results {
		constants[i] = n.builder.constant(a)
	}
	return constants
}

func compileAndRun(outputs []*graph.Node) ([]*array.Array, error) {
	program, err := reprise.Compile(outputs, reprise.Options{})
	if err != nil {
		return nil, err
	}
	return program.Run(context.Background(), nil)
}

// once prepares floats that are fixed: that depend on constants alone.
func (n *Node) once(x *graph.Node, fixed bool) *graph.Node {
	if n.checkSize(0, x); !fixed {
		return x
	}
	return n.prepared(x.Type().String(), x)[0]
}
