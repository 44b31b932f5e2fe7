package onnx

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// What is past these limits is computed when the model runs. Work counts the
// elements that are read or written, or an op's own estimate of its cost.
const (
	maxNodeWork  = 1 << 24
	maxTotalWork = 1 << 27
	// smallWork is always spent, so that shapes are known however much came before.
	smallWork = 1 << 12
	// maxSharedBytes bounds the constants that are compared by their elements.
	maxSharedBytes = 256
)

// A folder computes, at import, the nodes whose inputs are all constants. It
// computes each once: every block of a transformer tends to make the same mask.
type folder struct {
	graph     *graph.Graph
	constants map[string]*graph.Node   // by their type and elements
	folded    map[string][]*graph.Node // by their operator, attributes and inputs
	work      float64
	// sparing leaves masks, positions and the like to the run, so that the same nodes serve every length.
	sparing bool
}

func newFolder(g *graph.Graph) *folder {
	return &folder{graph: g, constants: map[string]*graph.Node{}, folded: map[string][]*graph.Node{}}
}

// fold returns the outputs that build gives for n, as constants if it can.
func (f *folder) fold(n *Node, build func(*Node) []*graph.Node) []*graph.Node {
	isComputed := func(x *graph.Node) bool { return x != nil && x.Constant() == nil }
	key, foldable := "", !slices.ContainsFunc(n.in, isComputed)
	if foldable {
		key = keyOf(n)
	}
	if known := f.folded[key]; known != nil {
		return slices.Clone(known)
	}
	outputs := build(n)
	if n.failed() {
		return nil
	}
	if foldable && slices.ContainsFunc(outputs, isComputed) && f.wants(n, outputs) && f.compute(outputs) {
		f.folded[key] = outputs
	}
	for i, out := range outputs {
		outputs[i] = f.shared(out)
	}
	return slices.Clone(outputs)
}

func (f *folder) wants(n *Node, outputs []*graph.Node) bool {
	// What reads quantized weights chooses their form.
	spared := f.sparing || n.step.is("DequantizeLinear") && outputs[0].Rank() > 1
	return !spared || outputs[0].Shape().Size() == 1 || n.builder.model.plan.anyOutput(n.step, func(v value) bool { return v.decides })
}

// folded returns x as a constant if it is a few ops away from constants, and else as it is.
func (b *builder) folded(x *graph.Node) *graph.Node {
	outputs := []*graph.Node{x}
	if x.Constant() == nil && isNearConstants(x, 3) {
		b.folder.compute(outputs)
	}
	return outputs[0]
}

func isNearConstants(x *graph.Node, ops int) bool {
	return x.Constant() != nil ||
		ops > 0 && len(x.Inputs()) > 0 && lists.Every(x.Inputs(), func(in *graph.Node) bool { return isNearConstants(in, ops-1) })
}

// keyOf tells apart what steps compute from constants, which are known by their nodes.
func keyOf(n *Node) string {
	key := append(make([]byte, 0, 128), n.step.signature()...)
	for i, in := range n.in {
		key = strconv.AppendUint(append(key, ' '), uint64(reflect.ValueOf(in).Pointer()), 32)
		key = strconv.AppendInt(append(key, ' '), int64(n.elem(i)), 32)
	}
	return string(key)
}

// signature spells out a step but for its values.
func (s *step) signature() string {
	s.spelled.Do(func() {
		var text strings.Builder
		fmt.Fprintf(&text, "%q %d %d", s.Operator, s.opset, len(s.out))
		for _, name := range sortedKeys(s.attributes) {
			a := s.attributes[name]
			fmt.Fprintf(&text, " %q %v %v %q %p", name, a.Ints, a.Floats, a.Texts, a.Tensor)
		}
		s.spelling = text.String() + ";"
	})
	return s.spelling
}

// shared returns the first of the small constants that equal x, or else x.
func (f *folder) shared(x *graph.Node) *graph.Node {
	a := x.Constant()
	if a == nil || a.DType() == array.String || len(a.Bytes()) > maxSharedBytes {
		return x
	}
	key := x.Type().String() + string(a.Bytes())
	if f.constants[key] == nil {
		f.constants[key] = x
	}
	return f.constants[key]
}

// compute replaces the outputs by constants, and reports whether it could.
func (f *folder) compute(outputs []*graph.Node) bool {
	order := graph.Ancestors(outputs...)
	work, pure := workOf(order)
	if !pure || work > smallWork && (work > maxNodeWork || f.work+work > maxTotalWork) {
		return false
	}
	f.work += work
	// A graph of their own keeps the effects and the assignments of f.graph from running.
	own := graph.NewWithMode(f.graph.Mode())
	sealed.Open(own).ForgoLines()
	values, err := eval.Run(copyInto(own, order, outputs), nil)
	if err != nil {
		f.graph.Fail("onnx", err)
		return false
	}
	for i, a := range values {
		outputs[i] = f.graph.Const(a)
	}
	return true
}

// workOf estimates the work of some nodes, and reports whether they depend on constants alone.
func workOf(order []*graph.Node) (work float64, pure bool) {
	for _, n := range order {
		if n.Constant() != nil {
			continue
		}
		_, runsRegions := n.Attrs().(graph.RegionHolder)
		if len(n.Inputs()) == 0 || n.HasEffect() || runsRegions {
			return 0, false
		}
		work += float64(n.Shape().Size())
		if cost := n.Op().Cost; cost != nil {
			work += cost(n)
		}
	}
	return work, true
}

func copyInto(g *graph.Graph, order, outputs []*graph.Node) []*graph.Node {
	copies := make(map[*graph.Node]*graph.Node, len(order))
	copiesOf := func(originals []*graph.Node) []*graph.Node {
		found := make([]*graph.Node, len(originals))
		for i, n := range originals {
			found[i] = copies[n]
		}
		return found
	}
	for _, n := range order {
		if n.Index() == 0 {
			for i, out := range sealed.Open(g).Copy(n, copiesOf(n.Inputs())...).Outputs() {
				copies[n.Outputs()[i]] = out
			}
		}
	}
	return copiesOf(outputs)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
