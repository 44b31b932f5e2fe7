// Package lower turns regions into code for the vm. Once per body it fuses
// elementwise ops, chooses layouts, orders the instructions and plans memory.
package lower

import (
	"fmt"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu/fuse"
	"github.com/reprise-ml/reprise/internal/cpu/vm"
)

// Options selects what lowering does.
type Options struct {
	Fuse        bool
	FuseSums    bool // which changes their rounding
	CheckFinite bool
}

// Lower returns the code of a program.
func Lower(p compile.Program, options Options) (*vm.Code, error) {
	l := &lowerer{options: options, code: &vm.Code{Leaves: p.Leaves}, done: map[bodyKey]*lowered{}}
	var layouts signature
	for _, param := range p.Main.Params() {
		layouts.params = append(layouts.params, param.Shape().Strides())
	}
	for _, out := range p.Main.Results()[:p.Outputs] {
		layouts.results = append(layouts.results, out.Shape().Strides())
		l.code.Outputs = append(l.code.Outputs, out.Type())
	}
	b, err := l.emit(p.Main, layouts)
	if err != nil {
		return nil, err
	}
	updates := b.keepForCommit(p)
	if err := b.finish(); err != nil {
		return nil, err
	}
	return l.code, b.emitCommit(p, updates)
}

type lowerer struct {
	options Options
	code    *vm.Code
	done    map[bodyKey]*lowered
}

// signature is the strides that a body is lowered for. A result with nil
// strides takes whichever dense layout saves a copy.
type signature struct {
	params, results [][]int
	carried         int
}

type bodyKey struct {
	region    *graph.Region
	signature string
}

// lowered is a finished body, and what its callers need to know.
type lowered struct {
	body    *vm.Body
	results [][]int // strides
	follows []int   // per carried result, as in vm.Carry
	inPlace []bool  // per carried result
}

// lowerBody lowers a region, unless that was done before for the same strides.
func (l *lowerer) lowerBody(r *graph.Region, layouts signature) (*lowered, error) {
	key := bodyKey{r, fmt.Sprint(layouts)}
	if l.done[key] == nil {
		b, err := l.emit(r, layouts)
		if err != nil {
			return nil, err
		}
		if err := b.finish(); err != nil {
			return nil, err
		}
		l.done[key] = &b.lowered
	}
	return l.done[key], nil
}

// builder holds one body while it is lowered.
type builder struct {
	*lowerer
	lowered
	region  *graph.Region
	values  []value // by node ID
	packed  map[*graph.Node]value
	buffers []*buffer
	steps   []*step
	pinned  []*buffer // by result
}

// step is an instruction whose operands have no addresses yet.
type step struct {
	instr   vm.Instr
	in, out []value
	frame   [2]*buffer
	product *fuse.Product
	// mayOverwrite reports whether an output may be the same memory as an input of its layout.
	mayOverwrite func(output, input int) bool
}

func (l *lowerer) emit(r *graph.Region, layouts signature) (*builder, error) {
	b := &builder{lowerer: l, region: r, values: make([]value, len(r.Nodes())), packed: map[*graph.Node]value{}}
	b.body = &vm.Body{Params: len(r.Params()), Results: len(layouts.results)}
	for i, param := range r.Params() {
		b.values[i] = b.outside(param, vm.FirstParamSlot+i, layouts.params[i])
	}
	for _, u := range unitsOf(r, l.options) {
		if err := b.emitUnit(u); err != nil {
			return nil, err
		}
	}
	b.pinResults(layouts)
	return b, nil
}

// pinResults has each result written where the caller wants it, by the step
// that computes it if the layout allows, and otherwise by a copy.
func (b *builder) pinResults(layouts signature) {
	results := b.region.Results()[:len(layouts.results)]
	b.results, b.pinned = slices.Clone(layouts.results), make([]*buffer, len(results))
	b.follows, b.inPlace = make([]int, layouts.carried), make([]bool, layouts.carried)
	stackedAt := map[*graph.Node]int{}
	for j := len(results) - 1; j >= layouts.carried; j-- {
		stackedAt[results[j]] = j
	}
	for i, n := range results {
		if j, ok := stackedAt[n]; ok && i < layouts.carried && b.results[j] == nil {
			b.follows[i], b.results[j] = j, b.results[i]
			continue
		}
		v := b.values[n.ID()]
		if b.results[i] == nil {
			b.results[i] = v.denseStrides()
		}
		if v.buffer.slot >= vm.FirstParamSlot || !v.isWhole() || !v.hasStrides(b.results[i]) {
			v = b.copyOf(n, v, b.results[i])
		}
		v.buffer.slot, b.pinned[i] = b.body.ResultSlot(i), v.buffer
	}
}
