package onnx

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// Build builds the model in g, and returns a node for each output, also after a
// fault. The inputs are nodes of g, by name; one that decides a shape must be a
// constant. An input that has a default takes the place of that initializer.
func (m *Model) Build(g *graph.Graph, inputs map[string]*graph.Node) []*graph.Node {
	if g.Mode() == graph.Training {
		m.warnOfTraining()
	}
	return m.newBuilder(g).buildAll(&m.plan.block, inputs)
}

func (b *builder) buildAll(main *block, inputs map[string]*graph.Node) []*graph.Node {
	if err := b.bind(inputs); err != nil {
		b.graph.Fail("onnx", err)
	}
	for _, s := range main.steps {
		b.build(s)
	}
	return lists.Map(main.outputs, b.output)
}

// Forward is Build for a model with one input, and returns its first output. It
// makes the model a layer of package nn.
func (m *Model) Forward(x *graph.Node) *graph.Node {
	inputs := m.Inputs()
	if len(inputs) != 1 {
		return graph.Fail("onnx", errors.Errorf("Forward gives one input, and the model takes %s: use Build", m.inputsText()), x)
	}
	return m.Build(graph.Of(x), map[string]*graph.Node{inputs[0].Name: x})[0]
}

// A builder builds a model once.
type builder struct {
	model        *Model
	graph        *graph.Graph
	values       map[int]operand // by their number in the plan
	folder       *folder
	recognizer   *recognizer
	dequantized  map[*graph.Node]coded       // by the floats that they stand for
	turns        int                         // of the plain loops so far
	built        *int                        // the steps so far, those of rehearsals included
	unknowns     int                         // the stand-ins of a rehearsal
	settled      map[int]datum[*array.Array] // constants that an earlier builder has computed
	settledNodes map[*array.Array]*graph.Node
	bounds       bounds // nil unless the graph is for an export
	// runBlock, if it is set, computes a block in place of building it.
	runBlock func(body *block, args []operand) []operand
}

func (m *Model) newBuilder(g *graph.Graph) *builder {
	return &builder{
		model: m, graph: g, values: map[int]operand{}, folder: newFolder(g), recognizer: newRecognizer(),
		dequantized: map[*graph.Node]coded{}, built: new(int), settledNodes: map[*array.Array]*graph.Node{},
	}
}

// infers reports whether nodes that were exported for training are to act as if they were not.
func (b *builder) infers() bool { return b.model.options.Inference && b.graph.Mode() != graph.Training }

// constant returns a node for an array that never changes.
func (b *builder) constant(a *array.Array) *graph.Node { return sealed.Open(b.graph).Const(a) }

// stored returns a value as it is kept. An initializer is read where it is first
// used, so that the blocks of a model are built alike.
func (b *builder) stored(id int) operand {
	v, found := b.values[id]
	if found || id == absent {
		return v
	}
	if arrays, found := b.settled[id]; found {
		return mapParts(arrays, b.settledNode)
	}
	v = plainTensor(b.initializer(id))
	if t := b.model.plan.values[id].initializer; t != nil {
		v.elem = t.Type
	}
	b.values[id] = v
	return v
}

func (b *builder) settledNode(a *array.Array) *graph.Node {
	if b.settledNodes[a] == nil {
		b.settledNodes[a] = b.folder.shared(b.constant(a))
	}
	return b.settledNodes[a]
}

// value returns a value as it is computed with.
func (b *builder) value(id int) operand {
	v := b.stored(id)
	if v.kind == aTensor {
		return tensorOf(b.widened(v.tensor()), v.elem)
	}
	return v
}

func (b *builder) initializer(id int) *graph.Node {
	if a := b.model.constants[id]; a != nil {
		return b.folder.shared(b.constant(a))
	}
	name := b.model.plan.values[id].name
	if v := cmp.Or(b.model.Parameters[name], b.model.Buffers[name]); v != nil {
		return b.graph.Read(v)
	}
	// After an earlier fault this is also where a value that was never built ends up.
	return b.graph.Fail("onnx", errors.Errorf("the variable %q was removed from the model", shown(name)))
}

func (b *builder) output(out port) *graph.Node {
	v := b.value(out.value)
	y, elem := v.tensor(), cmp.Or(out.Type, v.elem)
	switch {
	case b.graph.Err() != nil:
		return b.graph.Fail("onnx", b.graph.Err())
	case v.kind != aTensor:
		return b.graph.Fail("onnx", &UnsupportedError{Lacks: []string{v.kind.String() + " as an output"}})
	case y.DType() != elem.DType():
		return b.graph.Fail("onnx", proto.Invalidf("the output %.100q is declared as %v, and computed as %v", out.Name, elem, v.elem))
	case elem.IsWidened() && y.DType().IsFloat():
		return rounded(y, elem, nearest)
	}
	return y
}

func (b *builder) node(s *step) *Node {
	n := &Node{step: s, builder: b, operands: make([]operand, len(s.in)), in: make([]*graph.Node, len(s.in))}
	for i, id := range s.in {
		if i == 0 && s.isAmong(movers) {
			n.operands[i] = b.stored(id)
		} else {
			n.operands[i] = b.value(id)
		}
		n.in[i] = n.operands[i].tensor()
	}
	return n
}

// maxBuiltSteps bounds the work on loops within loops.
const maxBuiltSteps = 4 * maxSteps

func (b *builder) isSpent() bool { return *b.built > maxBuiltSteps }

func (b *builder) build(s *step) {
	if *b.built++; b.isSpent() {
		b.graph.Fail("onnx", proto.TooLargef("its loops and branches make more than %d nodes", maxBuiltSteps))
	}
	if b.graph.Err() != nil {
		return
	}
	defer sealed.Open(b.graph).Statement(s.label)()
	var results []operand
	n := b.node(s)
	switch {
	case s.operator.general != nil:
		results = b.applyGeneral(n)
	case s.is("Identity") && n.operands[0].kind != aTensor:
		results = n.operands
	default:
		results = b.tensors(n)
	}
	if b.bounds != nil && !n.failed() {
		b.bounds.note(n)
	}
	for i, id := range s.out {
		if id != absent && i < len(results) {
			b.values[id] = results[i]
		}
	}
}

func (b *builder) applyGeneral(n *Node) []operand {
	results := n.step.operator.general(n)
	n.checkCount(len(results))
	for i, v := range results {
		for _, part := range v.parts {
			n.checkSize(i, part)
		}
	}
	return results
}

// tensors builds an operator that takes and gives only those.
func (b *builder) tensors(n *Node) []operand {
	for i, v := range n.operands {
		if n.step.in[i] != absent {
			n.ofKind(v, aTensor)
		}
	}
	n.guardUint64()
	if n.failed() {
		return nil
	}
	outputs := b.folder.fold(n, b.apply)
	if n.failed() {
		return nil
	}
	outputs[0] = b.recognizer.see(n, outputs[0])
	results := make([]operand, len(outputs))
	for i, y := range outputs {
		results[i] = tensorOf(y, n.resultType(i, y))
	}
	return results
}

// apply runs the importer of a node, and checks what it returns.
func (b *builder) apply(n *Node) (outputs []*graph.Node) {
	defer func() {
		if r := recover(); r != nil {
			n.failf("the importer panicked: %v", r)
		}
	}()
	outputs = n.step.operator.Build(n)
	n.checkCount(len(outputs))
	if n.failed() {
		return nil
	}
	outputs = slices.Clone(outputs[:n.NumOutputs()])
	for i, out := range outputs {
		if !out.Valid() || out.Graph() != b.graph {
			n.failf("output %d is nil, or a node of another graph", i)
		}
		n.checkSize(i, out)
		if !n.failed() {
			outputs[i] = n.fitted(i, out)
		}
	}
	return outputs
}

func (n *Node) checkCount(outputs int) {
	if outputs < n.NumOutputs() {
		n.failf("the node has %d outputs, and the operator gives %d", n.NumOutputs(), outputs)
	}
}

func (n *Node) checkSize(i int, out *graph.Node) {
	switch limit := n.builder.model.options.MaxBytes; {
	case out.Rank() > proto.MaxRank:
		n.Fail(proto.TooLargef("output %d has %d axes, and the limit is %d", i, out.Rank(), proto.MaxRank))
	case int64(out.Type().Bytes()) > limit && n.builder.bounds == nil: // An export runs nothing.
		n.Fail(proto.TooLargef("output %d is %v, and Options.MaxBytes is %d", i, out.Type(), limit))
	}
}
