// Package precision holds the pass of mixed precision.
package precision

import (
	"cmp"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Mix has products, convolutions and attention round their operands to bfloat16.
// What the backward pass needs of the activations is kept in bfloat16 too.
func Mix(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	if !roundsAnything(r) {
		return r, nil
	}
	r, err := readLastStates(w, r)
	if err != nil {
		return nil, err
	}
	return w.Rebuild(r, func(b *ir.Builder, params []*graph.Node) []*graph.Node {
		results := mix(b, r, lists.Map(params, func(p *graph.Node) value { return value{wide: p} }), slices.Repeat([]uses{wide}, len(r.Results())))
		return lists.Map(results, func(v value) *graph.Node { return v.wide })
	})
}

func roundsAnything(r *graph.Region) bool {
	return slices.ContainsFunc(r.Nodes(), func(n *graph.Node) bool {
		loop, ok := n.Attrs().(attr.Loop)
		return narrowed(n) != nil || ok && n.Index() == 0 && roundsAnything(loop.Body)
	})
}

// A value is what a node has become. One of the two may be nil, and one that
// nothing reads is dropped when the region is closed.
type value struct{ wide, narrow *graph.Node }

type mixer struct {
	*ir.Builder
	uses   []uses  // by ID
	values []value // likewise
}

// mix builds a region on other parameters, and returns its results.
func mix(b *ir.Builder, r *graph.Region, params []value, results []uses) []value {
	m := mixer{b, usesOf(r, results), make([]value, len(r.Nodes()))}
	copy(m.values, params)
	for _, n := range r.Nodes()[len(params):] {
		if n.Index() == 0 {
			sealed.Open(b.Graph).BuildFor(n, func() { m.build(n) })
		}
	}
	return lists.Map(r.Results(), func(n *graph.Node) value { return value{m.wide(n), m.values[n.ID()].narrow} })
}

func (m *mixer) wide(old *graph.Node) *graph.Node {
	if v := m.values[old.ID()]; v.wide != nil {
		return v.wide
	}
	return m.rounded(old)
}

// rounded returns a value as float32, by way of bfloat16 if it is kept so.
func (m *mixer) rounded(old *graph.Node) *graph.Node {
	v := m.values[old.ID()]
	if v.narrow == nil {
		return v.wide
	}
	return m.Apply(ir.Convert, array.Float32, v.narrow)
}

// narrow returns a value as bfloat16, or as it is if it is no float32.
func (m *mixer) narrow(old *graph.Node) *graph.Node {
	v := m.values[old.ID()]
	if v.narrow != nil || old.DType() != array.Float32 {
		return cmp.Or(v.narrow, v.wide)
	}
	return m.Apply(ir.Convert, array.BFloat16, v.wide)
}

func (m *mixer) hasNarrow(old *graph.Node) bool { return m.values[old.ID()].narrow != nil }

func (m *mixer) build(n *graph.Node) {
	if loop, ok := n.Attrs().(attr.Loop); ok {
		m.buildLoop(n, loop)
		return
	}
	attrs, inputs := narrowed(n), make([]*graph.Node, len(n.Inputs()))
	for k, in := range n.Inputs() {
		switch use := useBy(n, k, 0); {
		case use&roughlyLater != 0 && n.Op().Storage && m.hasNarrow(in): // The op widens it by itself.
			attrs, inputs[k] = n.Attrs(), m.narrow(in)
		case use&(multiplied|multipliedLater) != 0:
			inputs[k] = cmp.Or(m.values[in.ID()].narrow, m.values[in.ID()].wide)
		case use&roughlyLater != 0:
			inputs[k] = m.rounded(in)
		default:
			inputs[k] = m.wide(in)
		}
	}
	var outputs []*graph.Node
	if attrs != nil {
		outputs = graph.ApplyN(n.Op(), len(n.Outputs()), attrs, inputs...)
	} else {
		outputs = m.Copy(n, inputs...).Outputs()
	}
	for i, old := range n.Outputs() {
		v := &m.values[old.ID()]
		switch v.wide = outputs[i]; {
		case onlyMoves(n) && slices.ContainsFunc(n.Inputs(), m.hasNarrow):
			v.narrow = graph.Apply(n.Op(), n.Attrs(), lists.Map(n.Inputs(), m.narrow)...)
		case len(n.Inputs()) > 0 && !onlyMoves(n) && gainsByNarrowing(old, m.uses[old.ID()]):
			v.narrow = m.narrow(old)
		}
	}
}

// buildLoop passes into the loop, and out of it, the forms of each value that are read.
func (m *mixer) buildLoop(n *graph.Node, loop attr.Loop) {
	resultUses := usesOfResults(n, m.uses)
	paramUses := usesOf(loop.Body, resultUses)
	spec := ir.LoopSpec{Turns: loop.Turns, Reverse: loop.Reverse}
	params := make([]value, len(loop.Body.Params()))
	var varying []**graph.Node // where each parameter of the new body goes
	for p := range params {
		from, to := loop.Operands(p)
		operands := n.Inputs()[from:to]
		pass := func(param **graph.Node, form func(*graph.Node) *graph.Node) {
			switch {
			case p < loop.Carried:
				spec.Carried = append(spec.Carried, form(operands[0]))
			case loop.IsSliced(p):
				spec.Sliced = append(spec.Sliced, form(operands[0]))
			case loop.IsTabled(p):
				spec.Tabled = append(spec.Tabled, lists.Map(operands, form))
			default:
				*param = form(operands[0])
				return
			}
			varying = append(varying, param)
		}
		isNarrow := p >= loop.Carried && paramUses[p]&flexible != 0 && slices.ContainsFunc(operands, m.hasNarrow)
		if isNarrow {
			pass(&params[p].narrow, m.narrow)
		}
		if !isNarrow || paramUses[p]&(wide|wideLater) != 0 {
			pass(&params[p].wide, m.wide)
		}
	}
	var stacked []**graph.Node // where each output of the new loop goes
	outputs := m.Loop(spec, func(b *ir.Builder, inner []*graph.Node) (results []*graph.Node) {
		for i, param := range varying {
			*param = inner[i]
		}
		for i, result := range mix(b, loop.Body, params, resultUses) {
			out, u := &m.values[n.ID()+i], resultUses[i]
			if old := loop.Body.Results()[i]; old.ID() < loop.Carried && i >= loop.Carried && !isBackward(n) && gainsByNarrowing(old, u) {
				result.narrow = b.Apply(ir.Convert, array.BFloat16, result.wide) // a state as each turn finds it
			}
			isNarrow := result.narrow != nil && u&flexible != 0
			if isNarrow {
				results, stacked = append(results, result.narrow), append(stacked, &out.narrow)
			}
			if !isNarrow || u&(wide|wideLater) != 0 {
				results, stacked = append(results, result.wide), append(stacked, &out.wide)
			}
		}
		return results
	})
	for i, out := range stacked {
		*out = outputs[i]
	}
}
