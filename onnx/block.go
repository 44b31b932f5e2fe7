package onnx

import (
	"slices"
	"strconv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
)

// errNeedsRun marks a node that cannot be built from shapes and constants alone.
var errNeedsRun = errors.New("use Model.Run, which cuts the model there, or end it earlier with Options.Outputs")

// A block is the main graph, or one that is an attribute. The values of all blocks are numbered together.
type block struct {
	inputs, outputs []port
	steps           []*step
	isMain          bool
}

// captured lists the values that a block reads and does not compute.
func (b *block) captured() []int {
	seen := map[int]bool{absent: true}
	for _, in := range b.inputs {
		seen[in.value] = true
	}
	var read []int
	for _, s := range b.steps {
		read = append(read, s.reads()...)
		for _, id := range s.out {
			seen[id] = true
		}
	}
	for _, out := range b.outputs {
		read = append(read, out.value)
	}
	return slices.DeleteFunc(read, func(id int) bool {
		repeated := seen[id]
		seen[id] = true
		return repeated
	})
}

// reads lists the inputs of a step, and what its blocks capture.
func (s *step) reads() []int { return append(slices.Clip(s.in), s.captured...) }

func (s *step) blocksInOrder() []*block {
	if len(s.blocks) == 0 {
		return nil
	}
	blocks := make([]*block, 0, len(s.blocks))
	for _, name := range sortedKeys(s.blocks) {
		blocks = append(blocks, s.blocks[name])
	}
	return blocks
}

func (s *step) findCaptured() {
	s.captured = nil
	for _, b := range s.blocksInOrder() {
		s.captured = append(s.captured, b.captured()...)
	}
}

// appendAll adds the steps of b, each after those of its own blocks.
func (b *block) appendAll(all []*step) []*step {
	for _, s := range b.steps {
		for _, inner := range s.blocksInOrder() {
			all = inner.appendAll(all)
		}
		all = append(all, s)
	}
	return all
}

// block returns the graph in an attribute if it has so many inputs, and at least so many outputs; or else nil.
func (n *Node) block(attribute string, inputs, outputs int) *block {
	b := n.step.blocks[attribute]
	if b == nil || len(b.inputs) != inputs || len(b.outputs) < outputs {
		n.failf("the attribute %s must be a graph with %d inputs and %d outputs", attribute, inputs, outputs)
		return nil
	}
	return b
}

// call builds a block for some arguments. It returns a value for each output, also after a fault.
func (b *builder) call(body *block, args []operand) []operand {
	if b.runBlock != nil {
		return b.runBlock(body, args)
	}
	for i, in := range body.inputs {
		b.values[in.value] = args[i]
	}
	for _, s := range body.steps {
		b.build(s)
	}
	results := make([]operand, len(body.outputs))
	for i, out := range body.outputs {
		results[i] = b.value(out.value)
	}
	return results
}

// rehearsal returns a builder that has stand-ins for what a step reads, in a graph of its own. It
// shows what building would give, and whether that fails, which a graph would never forget.
func (b *builder) rehearsal(s *step) *builder {
	t := b.model.newBuilder(graph.NewWithMode(b.graph.Mode()))
	t.built, t.settled = b.built, b.settled
	if key := b.graph.RandomKey(); key != nil {
		t.graph.SetRandomKey(t.unknown(key.Type()))
	}
	for _, id := range s.reads() {
		if v, found := b.values[id]; found {
			t.values[id] = mapParts(v, t.standIn)
		}
	}
	return t
}

// standIn returns a node of b's graph that has the type of x, and its value if that is constant.
func (b *builder) standIn(x *graph.Node) *graph.Node {
	if a := x.Constant(); a != nil {
		return b.constant(a)
	}
	return b.unknown(x.Type())
}

// adopted returns a result of call as nodes of b's own graph.
func (b *builder) adopted(v operand) operand {
	if b.runBlock == nil {
		return v
	}
	return mapParts(v, b.standIn)
}

func (b *builder) unknown(t graph.Type) *graph.Node {
	b.unknowns++
	return b.graph.Input(strconv.Itoa(b.unknowns), t.DType, t.Shape...)
}
