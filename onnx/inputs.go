package onnx

import (
	"cmp"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// Placeholders returns inputs for Build that suit some arrays: an input of g with
// the name and the type of each, or a constant for one that decides a shape.
func (m *Model) Placeholders(g *graph.Graph, arrays array.Map) map[string]*graph.Node {
	inputs := make(map[string]*graph.Node, len(arrays))
	for _, name := range sortedKeys(arrays) {
		switch a := arrays[name]; {
		case a == nil:
			inputs[name] = g.Fail("onnx", errors.Errorf("input %q is nil", name))
		case m.decides(name):
			inputs[name] = g.Const(a)
		default:
			inputs[name] = g.Input(name, a.DType(), a.Shape()...)
		}
	}
	return inputs
}

func (m *Model) decides(input string) bool {
	in, ok := m.plan.inputByName[input]
	return ok && m.plan.values[in.value].decides
}

func (m *Model) checkName(input string) error {
	if _, ok := m.plan.inputByName[input]; !ok {
		return errors.Errorf("the model has no input %q; it takes %s", input, m.inputsText())
	}
	return nil
}

// bind checks the inputs against their declarations.
func (b *builder) bind(inputs map[string]*graph.Node) error {
	for _, name := range sortedKeys(inputs) {
		if err := b.model.checkName(name); err != nil {
			return err
		}
	}
	lengths := map[string]int{}
	for _, in := range b.model.plan.inputs {
		x, given := inputs[in.Name]
		v := b.model.plan.values[in.value]
		switch {
		case !v.needed || !given && v.initializer != nil:
			continue
		case !given && in.Kind == "optional":
			b.values[in.value] = operand{kind: emptyOptional}
			continue
		case !given:
			return errors.Errorf("the input %q is missing; the model takes %s", shown(in.Name), b.model.inputsText())
		case !x.Valid() || x.Graph() != b.graph:
			return errors.Errorf("the input %q is nil, or a node of another graph", shown(in.Name))
		case v.decides && x.Constant() == nil:
			return errors.Errorf("the input %q decides a shape, so it must be a constant: use Graph.Const", shown(in.Name))
		}
		if len(b.model.routes.switches) > 0 { // The symbols hold for one branch, and what only the other reads is a dummy.
			clear(lengths)
		}
		if err := checkDeclared(b.model.describe(in), x.Type(), lengths); err != nil {
			return err
		}
		parts := []*graph.Node{admitted(in.Name, x, in.Type)}
		if parts[0] != x && x.Constant() != nil {
			b.folder.compute(parts)
		}
		b.values[in.value] = operand{aTensor, cmp.Or(in.Type, proto.TypeOf(x.DType())), parts}
	}
	return nil
}

// checkDeclared compares an input with its declaration, and notes the length of each symbol.
func checkDeclared(declared Value, t graph.Type, lengths map[string]int) error {
	mismatch := func() error { return errors.Errorf("the model takes %s, and is given %v", shown(declared.String()), t) }
	if declared.DType != array.Invalid && declared.DType != t.DType && declared.Declared != t.DType.String() || declared.Shape != nil && len(declared.Shape) != len(t.Shape) {
		return mismatch()
	}
	for axis, dim := range declared.Shape {
		length := t.Shape[axis]
		if dim.Length >= 0 && dim.Length != length {
			return mismatch()
		}
		// Some exporters name every unknown length "?".
		if dim.Length >= 0 || dim.Symbol == "" || dim.Symbol == "?" {
			continue
		}
		if earlier, known := lengths[dim.Symbol]; known && earlier != length {
			return errors.Errorf("%v, but %s is already %d", mismatch(), shown(dim.Symbol), earlier)
		}
		lengths[dim.Symbol] = length
	}
	return nil
}
