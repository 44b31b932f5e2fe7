package onnx

import (
	"context"
	"maps"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// A model whose shapes depend on values runs in stages. Each is a program of as many steps as can be
// built from the shapes at hand. A step that no stage can start with is taken alone, on constants.

// A result is a value that has been computed.
type result struct {
	datum[*array.Array]
	known bool // it was a small constant, and so is one in later stages too
}

// A frame holds the values of a block that steps have yet to read.
type frame map[int]result

// A runner runs a model once.
type runner struct {
	ctx   context.Context
	model *Model
}

func (m *Model) runInStages(ctx context.Context, main *block, inputs array.Map) ([]*array.Array, error) {
	b := m.newBuilder(graph.NewWithMode(graph.Evaluation))
	given := map[string]*graph.Node{}
	for name, a := range inputs {
		if given[name] = nil; a != nil {
			given[name] = b.constant(a)
		}
	}
	if err := b.bind(given); err != nil {
		b.graph.Fail("onnx", err)
	}
	values := frame{}
	if err := values.store(b, slices.Collect(maps.Keys(b.values))); err != nil {
		return nil, err
	}
	for id, v := range values {
		values[id] = result{v.datum, m.plan.values[id].decides}
	}
	outputs, err := runner{ctx, m}.runBlock(main, values)
	return lists.Map(outputs, func(v result) *array.Array { return v.tensor().Clone() }), err
}

func (r runner) runBlock(body *block, values frame) ([]result, error) {
	for at := 0; ; {
		s := r.model.stages.at(r.model, body, at)
		maps.DeleteFunc(values, func(id int, _ result) bool { return !s.isRead(id, at) })
		end, results, err := s.run(r.ctx, values)
		switch {
		case err != nil:
			return nil, err
		case end == len(body.steps):
			return results, nil
		case end == at:
			if err := r.runAlone(body.steps[at], values); err != nil {
				return nil, err
			}
			end++
		}
		at = end
	}
}

// runAlone builds a step on constants. Its blocks are run in place of being built, so their results are constants too.
func (r runner) runAlone(s *step, values frame) error {
	b := r.model.newBuilder(graph.NewWithMode(graph.Evaluation))
	for _, id := range s.reads() {
		if v, found := values[id]; found {
			b.values[id] = mapParts(v.datum, b.constant)
		}
	}
	for _, id := range s.in {
		if v := b.stored(id); !isConstant(v) { // It is a variable.
			arrays, err := evaluated(v)
			if err != nil {
				return err
			}
			b.values[id] = mapParts(arrays, b.constant)
		}
	}
	b.runBlock = func(body *block, args []operand) []operand {
		results, err := r.call(s, body, args, values)
		if err != nil {
			return slices.Repeat([]operand{plainTensor(b.graph.Fail(s.Type, err))}, len(body.outputs))
		}
		// Each has a graph of its own, so that a loop lets go of the states of earlier turns.
		return lists.Map(results, func(v result) operand { return mapParts(v.datum, sealed.Open(graph.New()).Const) })
	}
	b.build(s)
	return values.store(b, s.out)
}

// call runs a block of a step.
func (r runner) call(s *step, body *block, args []operand, outer frame) ([]result, error) {
	values := frame{}
	for _, id := range s.captured {
		if v, found := outer[id]; found {
			values[id] = v
		}
	}
	for i, in := range body.inputs {
		arrays, err := evaluated(args[i])
		if err != nil {
			return nil, err
		}
		values[in.value] = result{datum: arrays}
	}
	return r.runBlock(body, values)
}

// store computes some values of a builder whose graph has no inputs.
func (f frame) store(b *builder, ids []int) error {
	if err := b.graph.Err(); err != nil {
		return err
	}
	if effects := b.graph.Effects(); len(effects) > 0 {
		if _, err := eval.Run(effects, nil); err != nil {
			return err
		}
	}
	for _, id := range ids {
		arrays, err := evaluated(b.value(id))
		if err != nil {
			return err
		}
		f[id] = result{datum: arrays}
	}
	return nil
}

func evaluated(v operand) (arrays datum[*array.Array], err error) {
	arrays = mapParts(v, (*graph.Node).Constant)
	if !isConstant(v) {
		arrays.parts, err = eval.Run(v.parts, nil)
	}
	return arrays, err
}
