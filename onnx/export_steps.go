package onnx

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/onnx/internal/export"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// A model whose shapes depend on values is no one graph of ours. So it is the steps of
// its plan that are written, in the file's own opsets, with the present weights.

// A transcript is a plan on its way out.
type transcript struct {
	*Model
	opsets  proto.Opsets
	names   []string // by value
	taken   map[string]bool
	weights []*array.Array // by value
	outputs []proto.Value
}

func (m *Model) exportSteps(ctx context.Context, path string, examples array.Map) error {
	t := &transcript{Model: m, opsets: maps.Clone(m.file.Opsets), names: make([]string, len(m.plan.values)), taken: map[string]bool{}}
	if err := cmp.Or(ctx.Err(), t.checkSteps(), t.readWeights()); err != nil {
		return err
	}
	if err := t.declareOutputs(ctx, examples); err != nil {
		return err
	}
	t.nameValues()
	return export.WriteModel(path, false, func(tensor proto.TensorEncoder) *proto.Message {
		const leastIRVersion = 4 // Before it, every initializer had to be an input.
		return proto.EncodeModel(max(m.file.IRVersion, leastIRVersion), t.encode(tensor), nil, t.opsets, m.file.Metadata)
	})
}

func (t *transcript) checkSteps() error {
	l := lackSet{}
	checkType := func(tensor *proto.Tensor) {
		if tensor != nil && tensor.Type.Magnitudes() != nil {
			l.add("writing a tensor of %v", tensor.Type)
		}
	}
	for _, s := range t.plan.allSteps {
		t.opsets[s.Domain] = cmp.Or(t.opsets[s.Domain], s.opset, 1)
		switch {
		case !s.operator.builtIn:
			l.add("writing the operator %v, which an importer of yours builds", s.Operator)
		case t.options.Inference && s.is("BatchNormalization") && t.plan.anyOutput(&step{out: s.out[1:]}, func(v value) bool { return v.needed }):
			l.add("writing the statistics that a batch norm gives, with Options.Inference")
		case s.opset != t.opsets[s.Domain] && !s.is("Identity"):
			l.add("writing a function of opset %d in a model of opset %d", s.opset, t.opsets[s.Domain])
		}
		for _, a := range s.attributes {
			checkType(a.Tensor)
		}
	}
	for _, v := range t.plan.values {
		if v.needed {
			checkType(v.initializer)
		}
	}
	if len(l) > 0 {
		return errors.WithStack(&UnsupportedError{Lacks: sortedKeys(l)})
	}
	return nil
}

// readWeights takes all variables at one moment, as graphs read them.
func (t *transcript) readWeights() error {
	b := t.newBuilder(graph.NewWithMode(graph.Evaluation))
	t.weights = make([]*array.Array, len(t.plan.values))
	var ids []int
	for id, v := range t.plan.values {
		if t.weights[id] = t.constants[id]; v.needed && v.initializer != nil && t.weights[id] == nil {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	arrays, err := compileAndRun(lists.Map(ids, b.initializer))
	for i, a := range arrays {
		t.weights[ids[i]] = a
	}
	return err
}

// declareOutputs has a run show the type and the rank of those that the file does not declare.
func (t *transcript) declareOutputs(ctx context.Context, examples array.Map) (err error) {
	var results []*array.Array
	for i, out := range t.plan.outputs {
		if out.Type == 0 || !out.HasShape {
			if results == nil {
				if results, err = t.Run(ctx, examples); err != nil {
					return errors.WithMessagef(err, "the output %q is not declared, so the model must run on the examples", shown(out.Name))
				}
			}
			out.Type, out.HasShape = cmp.Or(out.Type, proto.TypeOf(results[i].DType())), true
			out.Shape = slices.Repeat([]proto.Dim{{Length: -1}}, results[i].Rank())
		}
		t.outputs = append(t.outputs, out.Value)
	}
	return nil
}

// nameValues keeps the names of the file where they are unique: each call of a function has the same ones.
func (t *transcript) nameValues() {
	for _, in := range t.plan.inputs {
		t.names[in.value], t.taken[in.Name] = in.Name, true
	}
	for _, out := range t.plan.outputs {
		if t.taken[out.Name] = true; out.Type != 0 {
			t.names[out.value] = out.Name
		}
	}
	for _, isWeight := range []bool{true, false} {
		for id, v := range t.plan.values {
			if t.names[id] == "" && (t.weights[id] != nil) == isWeight {
				t.names[id] = export.Unique(v.name, t.taken)
			}
		}
	}
}

func (t *transcript) name(id int) string {
	if id == absent {
		return ""
	}
	return t.names[id]
}

func (t *transcript) encode(tensor proto.TensorEncoder) *proto.Message {
	var inputs []proto.Value
	for _, in := range t.plan.inputs {
		if v := t.plan.values[in.value]; v.needed || v.initializer == nil && in.Kind == "" {
			inputs = append(inputs, in.Value)
		}
	}
	var initializers []*proto.Message
	for id, a := range t.weights {
		if a != nil {
			initializers = append(initializers, tensor(t.names[id], a, t.plan.values[id].initializer.Type))
		}
	}
	nodes := t.encodeSteps(t.plan.steps, tensor)
	for i, out := range t.plan.outputs {
		// An inner value is returned in the type that it is computed in.
		switch from, to := []string{t.names[out.value]}, []string{out.Name}; {
		case from[0] == to[0]:
		case t.outputs[i].Type.DType() == array.String:
			nodes = append(nodes, proto.EncodeNode(proto.Operator{Type: "Identity"}, from, to))
		default:
			nodes = append(nodes, proto.EncodeNode(proto.Operator{Type: "Cast"}, from, to, proto.IntAttribute("to", int(t.outputs[i].Type))))
		}
	}
	return proto.EncodeGraph("main", inputs, t.outputs, initializers, nodes)
}

func (t *transcript) encodeSteps(steps []*step, tensor proto.TensorEncoder) []*proto.Message {
	return lists.Map(steps, func(s *step) *proto.Message {
		s = t.asItRuns(s)
		attributes := lists.Map(sortedKeys(s.attributes), func(name string) *proto.Message {
			switch a := s.attributes[name]; {
			case s.blocks[name] != nil:
				return proto.GraphAttribute(name, t.encodeBlock(name, s.blocks[name], tensor))
			case a.Tensor != nil: // A sparse_value has become dense.
				return proto.TensorAttribute(strings.TrimPrefix(name, "sparse_"), tensor("", t.arrays[a.Tensor], a.Tensor.Type))
			default:
				return a.Encode(name)
			}
		})
		return proto.EncodeNode(s.Operator, lists.Map(s.in, t.name), lists.Map(s.out, t.name), attributes...)
	})
}

// asItRuns returns a step that does by the standard what s does in Run.
func (t *transcript) asItRuns(s *step) *step {
	plain := step{Operator: s.Operator, attributes: s.attributes, in: s.in, out: s.out, blocks: s.blocks}
	switch {
	case s.is("ZipMap"):
		return passing(s.label, s.in[0], s.out[0])
	case t.options.Inference && s.is("Dropout"):
		plain.in = s.in[:min(len(s.in), 2)]
	case t.options.Inference && s.is("BatchNormalization"):
		plain.out, plain.attributes = s.out[:1], maps.Clone(s.attributes)
		delete(plain.attributes, "training_mode")
	}
	return &plain
}

func (t *transcript) encodeBlock(name string, b *block, tensor proto.TensorEncoder) *proto.Message {
	declare := func(p port) proto.Value {
		p.Name = t.names[p.value]
		return p.Value
	}
	nodes, outputs, own := t.encodeSteps(b.steps, tensor), lists.Map(b.outputs, declare), map[*step]bool{}
	for _, s := range b.steps {
		own[s] = true
	}
	for i, out := range b.outputs {
		// ONNX wants each result to come from a node of the block, and to have a name of its own.
		if !own[t.plan.values[out.value].producer] || slices.ContainsFunc(b.outputs[:i], func(p port) bool { return p.value == out.value }) {
			outputs[i].Name = export.Unique(outputs[i].Name, t.taken)
			nodes = append(nodes, proto.EncodeNode(proto.Operator{Type: "Identity"}, []string{t.names[out.value]}, []string{outputs[i].Name}))
		}
	}
	return proto.EncodeGraph(name, lists.Map(b.inputs, declare), outputs, nil, nodes)
}
