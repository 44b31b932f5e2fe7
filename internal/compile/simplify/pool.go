package simplify

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
)

var (
	reluOp        = ir.BuiltIn("relu")
	reluGradOp    = ir.BuiltIn("relu_grad")
	maxPoolOp     = ir.BuiltIn("max_pool")
	maxPoolGradOp = ir.BuiltIn("max_pool_grad")
)

// The forms of max_pool(relu(x)) and of its gradient. Pooling has the channels
// last, so a transpose may stand between the two.
var (
	rectified    = ir.Op(reluOp, ir.Any())
	images       = perhapsTransposed(rectified)
	pooledReLU   = ir.Op(maxPoolOp, images)
	unpooled     = perhapsTransposed(ir.Op(maxPoolGradOp, images, pooledReLU, ir.Any()))
	unpooledReLU = ir.Op(reluGradOp, unpooled, rectified)
)

func perhapsTransposed(p *ir.Pattern) *ir.Pattern { return ir.OneOf(p, ir.Op(ir.Transpose, p)) }

// PoolFirst turns max_pool(relu(x)) into relu(max_pool(x)), and the gradient
// likewise. The bits are the same, and the ReLU meets only the pooled elements.
func PoolFirst(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	if !slices.ContainsFunc(r.Nodes(), poolsReLU) {
		return r, nil
	}
	needed := relusNeededWhole(r)
	movable := func(n *graph.Node) bool {
		return poolsReLU(n) && !needed[untransposed(n.Inputs()[0])] || unpoolsReLU(n) && !needed[n.Inputs()[1]]
	}
	return w.RewriteOps(r, movable, func(b *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
		if n.Op() == maxPoolOp {
			x := transposedLike(b, inputs[0], untransposed(inputs[0]).Inputs()[0])
			return []*graph.Node{graph.Apply(reluOp, nil, b.Copy(n, x))}
		}
		unpool := untransposed(inputs[0])
		y, g := unpool.Inputs()[1], unpool.Inputs()[2]
		pool := y.Inputs()[0]
		dx := b.Copy(unpool, pool.Inputs()[0], pool, graph.Apply(reluGradOp, nil, g, y))
		return []*graph.Node{transposedLike(b, inputs[0], dx)}
	})
}

// relusNeededWhole returns the ReLUs that serve anything but max pooling and its gradient.
func relusNeededWhole(r *graph.Region) map[*graph.Node]bool {
	needed := map[*graph.Node]bool{}
	note := func(values []*graph.Node) {
		for _, value := range values {
			if relu := untransposed(value); relu.Op() == reluOp {
				needed[relu] = true
			}
		}
	}
	note(r.Results())
	for _, n := range r.Nodes() {
		switch {
		case poolsReLU(n), unpoolsReLU(n), untransposed(n) != n && n.Inputs()[0].Op() == reluOp:
		case n.Op() == maxPoolGradOp:
			note(n.Inputs()[1:])
		default:
			note(n.Inputs())
		}
	}
	return needed
}

func poolsReLU(n *graph.Node) bool { return pooledReLU.Match(n, nil) != nil }

// unpoolsReLU reports whether n is the gradient of x in max_pool(relu(x)).
func unpoolsReLU(n *graph.Node) bool {
	return unpooledReLU.Match(n, func(m ir.Match) bool { return undoes(m.Node(unpooled), m.Node(images)) }) != nil
}

func untransposed(n *graph.Node) *graph.Node {
	if _, ok := n.Attrs().(attr.Transpose); ok {
		return n.Inputs()[0]
	}
	return n
}

// transposedLike returns x, transposed as model is if that is a transpose.
func transposedLike(b *ir.Builder, model, x *graph.Node) *graph.Node {
	if untransposed(model) == model {
		return x
	}
	return b.Copy(model, x)
}

// undoes reports whether two nodes are inverse transposes, or both no transposes.
func undoes(a, b *graph.Node) bool {
	there, moved := a.Attrs().(attr.Transpose)
	back, returned := b.Attrs().(attr.Transpose)
	if moved != returned {
		return false
	}
	order := there.Order.Values()
	for i, axis := range back.Order.Values() {
		if order[axis] != i {
			return false
		}
	}
	return true
}
