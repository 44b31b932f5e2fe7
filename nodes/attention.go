package nodes

import (
	"cmp"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel/attention"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// AttentionOptions are the settings of Attention.
type AttentionOptions struct {
	_ sealed.Growable

	// Scale multiplies the scores. Zero means 1/√dim.
	Scale float64
	// Causal lets query i see keys 0 to i only, as in PyTorch. For queries that
	// continue a cache of keys, use Mask.
	Causal bool
	// Mask broadcasts to [..., heads, queries, keys]. A bool mask is true where a
	// query may see a key. Any other is added to the scores, and may be learned.
	Mask *graph.Node
	// Dropout is applied to the weights, unless it is nil. They then take memory
	// for every pair of a query and a key.
	Dropout func(weights *graph.Node) *graph.Node
}

// Attention returns softmax(scale·q·kᵀ + mask)·v. The operands are
//
//	q  [..., heads, queries, dim]
//	k  [..., heads, keys, dim]
//	v  [..., heads, keys, any length]
//
// The leading axes broadcast, and the heads may be left out. k and v may have
// fewer heads than q, each of which serves an equal run of them. A query that
// may see no key gives zeros, and finite gradients.
//
// Memory is linear in the lengths, also for the gradients. Transposed and sliced
// operands are read in place, and joining the heads of the result copies nothing.
func Attention(q, k, v *graph.Node, options AttentionOptions) *graph.Node {
	operands := given([]*graph.Node{q, k, v}, options.Mask)
	batch, err := options.check(q.Type(), k.Type(), v.Type())
	if err != nil || !graph.Check("attention", operands...) {
		return graph.Fail("attention", err, operands...)
	}
	in := []*graph.Node{withHeads(q, batch), withHeads(k, batch), withHeads(v, batch)}
	if mask := options.Mask; mask != nil {
		if mask.DType() == array.Bool {
			mask = Where(mask, Like(q, 0), Like(q, math.Inf(-1)))
		}
		_, head := headShape(q.Shape())
		in = append(in, BroadcastTo(mask, scoresShape(slices.Concat(batch, head), k.Shape())...))
	}
	s := scoring{cmp.Or(options.Scale, 1/math.Sqrt(float64(max(q.Dim(-1), 1)))), options.Causal, false}
	var y *graph.Node
	switch {
	case options.Dropout != nil:
		y = MatMul(options.Dropout(s.weights(in)), perQueryHead(in[2], in[0]))
	case slices.ContainsFunc(in, func(n *graph.Node) bool { return n.Shape().Size() == 0 }):
		y = s.attend(in)
	default:
		y = swapHeadsAndTime(graph.Apply(attentionOp, s, in...))
	}
	if max(q.Rank(), k.Rank(), v.Rank()) == 2 {
		return Squeeze(y, 0)
	}
	return y
}

// headShape splits the shape of an operand into the leading axes and [heads, time, dim].
func headShape(shape array.Shape) (batch, head array.Shape) {
	if len(shape) == 2 {
		return nil, array.Shape{1, shape[0], shape[1]}
	}
	return shape[:len(shape)-3], shape[len(shape)-3:]
}

func withHeads(x *graph.Node, batch array.Shape) *graph.Node {
	_, head := headShape(x.Shape())
	return withBatch(x, slices.Concat(batch, head[:1]))
}

func scoresShape(q, k array.Shape) array.Shape {
	return slices.Concat(q[:len(q)-1], k[len(k)-2:len(k)-1])
}

func swapHeadsAndTime(x *graph.Node) *graph.Node { return SwapAxes(x, -3, -2) }

// check returns the leading axes of the result.
func (o AttentionOptions) check(q, k, v graph.Type) (batch array.Shape, err error) {
	var heads []array.Shape
	for _, t := range []graph.Type{q, k, v} {
		if len(t.Shape) < 2 {
			return nil, errors.New("queries, keys and values must be [..., heads, time, dim]")
		}
		own, head := headShape(t.Shape)
		if batch, err = array.Broadcast(batch, own); err != nil {
			return nil, err
		}
		heads = append(heads, head)
	}
	switch qs, ks, vs := heads[0], heads[1], heads[2]; {
	case qs[2] != ks[2]:
		return nil, errors.Errorf("queries of length %d do not match keys of length %d", qs[2], ks[2])
	case !ks[:2].Equal(vs[:2]):
		return nil, errors.Errorf("keys and values must have the same heads and time, not %v and %v", ks[:2], vs[:2])
	case ks[0] == 0 || qs[0]%ks[0] != 0:
		return nil, errors.Errorf("%d heads of queries do not divide among %d heads of keys; the heads come before the time", qs[0], ks[0])
	case math.IsNaN(o.Scale) || math.IsInf(o.Scale, 0):
		return nil, errors.Errorf("the scale is %v", o.Scale)
	}
	if o.Mask != nil {
		if dtype := o.Mask.DType(); dtype != array.Bool && dtype != q.DType {
			return nil, errors.Errorf("the mask must be bool or %v, not %v", q.DType, dtype)
		}
		if err := checkBroadcast(o.Mask.Shape(), scoresShape(slices.Concat(batch, heads[0]), k.Shape)); err != nil {
			return nil, errors.Wrap(err, "the mask must fit [..., heads, queries, keys]")
		}
	}
	return batch, floatOperands(q, k, v)
}

// scoring is the attribute of attention. Its methods take the op's operands: q,
// k, v and perhaps an additive mask, all with the same leading axes.
type scoring struct {
	scale  float64
	causal bool
	narrow bool // whether the products round their operands to bfloat16
}

func (s scoring) weights(in []*graph.Node) *graph.Node {
	q, k := in[0], in[1]
	scores := MatMul(Scale(q, s.scale), flipMatrix(perQueryHead(k, q)))
	if len(in) > 3 {
		scores = Add(scores, in[3])
	}
	if s.causal {
		times := func(x *graph.Node) *graph.Node { return Range(x.Graph(), array.Int32, 0, float64(x.Dim(-2)), 1) }
		scores = Where(LessEqual(times(k), Unsqueeze(times(q), 1)), scores, Like(q, math.Inf(-1)))
	}
	return Softmax(scores, -1)
}

func (s scoring) attend(in []*graph.Node) *graph.Node {
	return MatMul(s.weights(in), perQueryHead(in[2], in[0]))
}

// scoresGrad returns the gradient of the scores, given the weights and g for the result.
func scoresGrad(in []*graph.Node, weights, g *graph.Node) *graph.Node {
	return graph.Apply(softmaxGradOp, nil, weights, MatMul(g, flipMatrix(perQueryHead(in[2], in[0]))))
}

// sharedShape returns the shape of keys or values, with the number of heads of q that share each head after the heads.
func sharedShape(x, q *graph.Node) array.Shape {
	return slices.Insert(slices.Clone(x.Shape()), max(x.Rank()-2, 0), q.Dim(-3)/x.Dim(-3))
}

// perQueryHead repeats each head of x for the heads of q that share it.
func perQueryHead(x, q *graph.Node) *graph.Node {
	if x.Dim(-3) == q.Dim(-3) {
		return x
	}
	repeated := BroadcastTo(Unsqueeze(x, -3), sharedShape(x, q)...)
	return Reshape(repeated, slices.Concat(q.Shape()[:q.Rank()-2], x.Shape()[x.Rank()-2:])...)
}

func decomposeAttentionGrad(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
	s, g, in := attrs.(scoring), in[0], in[1:]
	q, k, v, weights := in[0], in[1], in[2], s.weights(in)
	dScores := Scale(scoresGrad(in, weights, g), s.scale)
	perHeadOf := func(x, grad *graph.Node) *graph.Node { return Sum(Reshape(grad, sharedShape(x, q)...), -3) }
	return []*graph.Node{
		swapHeadsAndTime(MatMul(dScores, perQueryHead(k, q))),
		swapHeadsAndTime(perHeadOf(k, MatMul(flipMatrix(dScores), q))),
		swapHeadsAndTime(perHeadOf(v, MatMul(flipMatrix(weights), g))),
	}
}

// timeFirst returns the type of x with the time before the heads, and a last axis of the given length.
func timeFirst(x graph.Type, length int) graph.Type {
	batch, head := headShape(x.Shape)
	return graph.Type{DType: computedIn(x.DType), Shape: slices.Concat(batch, []int{head[1], head[0], length})}
}

var attentionOp, attentionGradOp *graph.Op

// Outputs have the time before the heads, as the projections around them do.
func init() {
	attentionOp = graph.Register(graph.Op{
		Name: "attention",
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
			return []graph.Type{timeFirst(in[0], lastLength(in[2]))}, nil
		},
		Strided: true,
		Storage: true,
		Prepare: forwardByFloat(attend[float32], attend[float64]),
		Decompose: func(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
			return []*graph.Node{swapHeadsAndTime(attrs.(scoring).attend(in))}
		},
		Backward: attentionBackward,
		Batch:    batchLeading(4),
		Cost:     func(n *graph.Node) float64 { return attentionCost(n.Inputs()) },
	})
	// The gradient of the result comes before the operands of attention.
	attentionGradOp = graph.Register(graph.Op{
		Name: "attention_grad",
		Shape: func(in []graph.Type, _ graph.Attrs) (out []graph.Type, _ error) {
			for _, t := range in[1:4] {
				out = append(out, timeFirst(t, lastLength(t)))
			}
			return out, nil
		},
		Strided:   true,
		Storage:   true,
		Prepare:   forwardByFloat(attendGrad[float32], attendGrad[float64]),
		Decompose: decomposeAttentionGrad,
		Batch:     batchLeading(5),
		Cost:      func(n *graph.Node) float64 { return 2.5 * attentionCost(n.Inputs()[1:]) },
	})
}

func attentionCost(in []*graph.Node) float64 {
	return 2 * float64(scoresShape(in[0].Shape(), in[1].Shape()).Size()) * float64(in[1].Dim(-1)+in[2].Dim(-1))
}

func attentionBackward(b *graph.Backward) []*graph.Node {
	grads, g := make([]*graph.Node, len(b.In)), swapHeadsAndTime(b.Grad[0])
	if slices.Contains(b.Needs[:3], true) {
		for i, grad := range graph.ApplyN(attentionGradOp, 3, b.Attrs, slices.Concat([]*graph.Node{g}, b.In)...) {
			grads[i] = swapHeadsAndTime(grad)
		}
	}
	if len(b.In) > 3 && b.Needs[3] {
		grads[3] = scoresGrad(b.In, b.Attrs.(scoring).weights(b.In), g)
	}
	return grads
}

func headsOf[T array.Float](v graph.View) attention.Heads[T] {
	return attention.Heads[T]{Base: v.Base, DType: v.DType, Shape: v.Shape, Strides: v.Strides}
}

func attentionOf[T array.Float](in []graph.View, s scoring) attention.Problem[T] {
	p := attention.Problem[T]{Q: headsOf[T](in[0]), K: headsOf[T](in[1]), V: headsOf[T](in[2]), Scale: T(s.scale), Causal: s.causal, Arithmetic: attr.ArithmeticOf(s.narrow)}
	if len(in) > 3 {
		p.Mask = headsOf[T](in[3])
	}
	return p
}

func attend[T array.Float](c *graph.Call) error {
	attentionOf[T](c.In, c.Attrs.(scoring)).Forward(c.Worker, graph.Data[T](c.Out[0]))
	return nil
}

func attendGrad[T array.Float](c *graph.Call) error {
	dq, dk, dv := graph.Data[T](c.Out[0]), graph.Data[T](c.Out[1]), graph.Data[T](c.Out[2])
	attentionOf[T](c.In[1:], c.Attrs.(scoring)).Grad(c.Worker, dq, dk, dv, headsOf[T](c.In[0]))
	return nil
}

// Narrowed implements attr.Narrowable.
func (s scoring) Narrowed(*graph.Node) graph.Attrs {
	s.narrow = true
	return s
}
