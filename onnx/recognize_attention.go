package onnx

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

const (
	// maxMasks bounds the masks that one attention may have.
	maxMasks = 3
	// hidingScore is the greatest score that models use for −Inf. Its weight is exactly 0 beside any real score.
	hidingScore = -1e9
)

// scores are scale·q·kᵀ, with masks applied to that in order.
type scores struct {
	q, transposedK *graph.Node
	scale          float64
	masks          []mask
}

// A mask adds a bias to the scores, or puts a fill in their place where a condition is or is not true.
type mask struct {
	bias, condition *graph.Node
	hidesIf         bool
	fill            float64
}

// attention finds softmax(scores)·v.
func (r *recognizer) attention(y *graph.Node) *graph.Node {
	in := r.operands(y, "MatMul")
	if in == nil || in[0].Rank() < 2 || in[1].Rank() < 2 {
		return nil
	}
	weights := r.withoutNaNGuard(in[0])
	logits := r.operand(weights, "Softmax")
	if logits == nil || softmaxAxis(r.producers[weights]) != logits.Rank()-1 {
		return nil
	}
	s, ok := r.scores(logits, maxMasks)
	if !ok || s.q.Shape().Size() == 0 || s.transposedK.Shape().Size() == 0 {
		return nil
	}
	// Beside another mask, a finite fill could outrank the scores that it is meant to leave.
	if len(s.masks) > 1 && slices.ContainsFunc(s.masks, mask.hasFiniteFill) {
		return nil
	}
	return s.attend(in[1], y.Shape()[:y.Rank()-2])
}

// withoutNaNGuard looks through what gives zeros to a query that sees no key: PyTorch's
// Where(IsNaN(x), 0, x), or our own test for a row of −Inf. Softmax and Attention do that themselves.
func (r *recognizer) withoutNaNGuard(y *graph.Node) *graph.Node {
	in := r.operands(y, "Where")
	if in == nil || !isNumber(in[1], 0) {
		return y
	}
	peak := r.base(in[0], "Equal", math.Inf(-1))
	logits := r.operand(peak, "ReduceMax")
	if r.operand(in[0], "IsNaN") == in[2] || logits != nil && logits == r.operand(in[2], "Softmax") && peak.Rank() == y.Rank() && peak.Dim(-1) == 1 {
		return in[2]
	}
	return y
}

func (r *recognizer) scores(y *graph.Node, masksLeft int) (scores, bool) {
	product, scale := r.unscaled(y)
	if in := r.operands(product, "MatMul"); in != nil && in[0].Rank() >= 2 && in[1].Rank() >= 2 {
		q, scaleQ := r.unscaled(in[0])
		k, scaleK := r.unscaled(in[1])
		scale *= scaleQ * scaleK
		// A factor that is a variable goes to the queries, which are few when the keys are a cache.
		for keys, factor := range r.eitherWay(k, "Mul") {
			if factor.Rank() <= 2 && factor.Shape().Size() == 1 && keys.Shape().Equal(k.Shape()) {
				q, k = nodes.Mul(q, factor), keys
				break
			}
		}
		return scores{q: q, transposedK: k, scale: scale}, scale > 0 && !math.IsInf(scale, 0)
	}
	if masksLeft == 0 {
		return scores{}, false
	}
	for _, reading := range r.readingsAsMasked(y) {
		if s, ok := r.scores(reading.inner, masksLeft-1); ok && reading.inner.Shape().Equal(y.Shape()) {
			s.masks = append(s.masks, reading.mask)
			return s, true
		}
	}
	return scores{}, false
}

type masked struct {
	inner *graph.Node
	mask  mask
}

// readingsAsMasked lists the ways in which y may be some scores with a mask.
func (r *recognizer) readingsAsMasked(y *graph.Node) []masked {
	var readings []masked
	for inner, bias := range r.eitherWay(y, "Add") {
		readings = append(readings, masked{inner, mask{bias: bias}})
	}
	if in := r.operands(y, "Where"); in != nil {
		if fill, ok := number(in[1]); ok && fill <= hidingScore {
			readings = append(readings, masked{in[2], mask{condition: in[0], hidesIf: true, fill: fill}})
		}
		if fill, ok := number(in[2]); ok && fill <= hidingScore {
			readings = append(readings, masked{in[1], mask{condition: in[0], fill: fill}})
		}
	}
	return readings
}

// attend builds the fused op, with the given axes before the last two.
func (s scores) attend(v *graph.Node, outer array.Shape) *graph.Node {
	stretched := func(x *graph.Node) *graph.Node {
		if shape := slices.Concat(outer, x.Shape()[x.Rank()-2:]); !x.Shape().Equal(shape) {
			return nodes.BroadcastTo(x, shape...)
		}
		return x
	}
	options := nodes.AttentionOptions{Scale: s.scale}
	for _, m := range s.masks {
		if options.Mask == nil && m.isCausal(s.q.Dim(-2), s.transposedK.Dim(-1), len(s.masks) == 1) {
			options.Causal = true
		} else {
			options.Mask = m.after(options.Mask, v)
		}
	}
	y := nodes.Attention(stretched(s.q), stretched(nodes.SwapAxes(s.transposedK, -1, -2)), stretched(v), options)
	if options.Mask == nil || !s.masks[0].hasFiniteFill() {
		return y
	}
	// A query that sees no key has the fill for all its scores, and so weighs all keys alike.
	visible := nodes.BroadcastTo(options.Mask, slices.Concat(ones(max(2-options.Mask.Rank(), 0)), options.Mask.Shape())...)
	return nodes.Where(nodes.KeepDims(nodes.Any, visible, -1), y, nodes.KeepDims(nodes.Mean, v, -2))
}

func (m mask) hasFiniteFill() bool { return m.condition != nil && !math.IsInf(m.fill, -1) }

// after returns the mask for nodes.Attention that is m after an earlier one, which may be nil.
// A mask that is added has the element type of like.
func (m mask) after(earlier, like *graph.Node) *graph.Node {
	hidden := nodes.Like(like, math.Inf(-1))
	if earlier.DType() == array.Bool {
		earlier = nodes.Where(earlier, nodes.Like(like, 0), hidden)
	}
	if m.bias != nil {
		return plus(m.bias, earlier)
	}
	visible := m.condition
	if m.hidesIf {
		visible = nodes.Not(visible)
	}
	if earlier == nil {
		return visible
	}
	return nodes.Where(visible, earlier, hidden)
}

// isCausal reports whether the mask is a constant that shows query i the keys 0 to i.
// A bias that is not alone hides a key only by −Inf.
func (m mask) isCausal(queries, keys int, alone bool) bool {
	source := m.bias
	if source == nil {
		source = m.condition
	}
	a := source.Constant()
	if a == nil || a.Rank() < 2 || source.Dim(-2) != queries || source.Dim(-1) != keys {
		return false
	}
	for i := range a.Size() {
		value, hidden := a.Float(i), i%keys > i/keys%queries
		agrees := value == 0
		switch {
		case m.condition != nil:
			agrees = (value != 0) == (hidden == m.hidesIf)
		case hidden:
			agrees = math.IsInf(value, -1) || alone && value <= hidingScore
		}
		if !agrees {
			return false
		}
	}
	return true
}
