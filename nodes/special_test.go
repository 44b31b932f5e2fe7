package nodes_test

import (
	"io"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/golden"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func TestSpecialFunctionsAndSegmentsAgreeWithPyTorch(t *testing.T) {
	segments := func(f func(x, ids *graph.Node, count int) *graph.Node) golden.Builder {
		return golden.Binary(func(x, ids *graph.Node) *graph.Node { return f(x, ids, 4) })
	}
	scatter := func(f func(*graph.Node, int, *graph.Node, *graph.Node) *graph.Node) golden.Builder {
		return golden.One(func(in []*graph.Node) *graph.Node { return f(in[0], 1, in[1], in[2]) })
	}
	golden.Run(t, "special", map[string]golden.Builder{
		"tan": golden.Unary(nodes.Tan), "asin": golden.Unary(nodes.Asin), "acos": golden.Unary(nodes.Acos), "atan": golden.Unary(nodes.Atan),
		"sinh": golden.Unary(nodes.Sinh), "cosh": golden.Unary(nodes.Cosh),
		"asinh": golden.Unary(nodes.Asinh), "acosh": golden.Unary(nodes.Acosh), "atanh": golden.Unary(nodes.Atanh),
		"atan2": golden.Binary(nodes.Atan2), "hypot": golden.Binary(nodes.Hypot),
		"erfinv": golden.Unary(nodes.Erfinv), "lgamma": golden.Unary(nodes.Lgamma), "digamma": golden.Unary(nodes.Digamma),

		"segment_sum": segments(nodes.SegmentSum), "segment_mean": segments(nodes.SegmentMean), "segment_softmax": segments(nodes.SegmentSoftmax),
		"segment_max": segments(nodes.SegmentMax), "segment_min": segments(nodes.SegmentMin),
		"scatter_mean": scatter(nodes.ScatterMean), "scatter_max": scatter(nodes.ScatterMax), "scatter_min": scatter(nodes.ScatterMin),

		"cumprod":      golden.Unary(func(x *graph.Node) *graph.Node { return nodes.CumProd(x, 1) }),
		"logcumsumexp": golden.Unary(func(x *graph.Node) *graph.Node { return nodes.CumLogSumExp(x, 1) }),
		"searchsorted": func(in []*graph.Node) []*graph.Node {
			return []*graph.Node{nodes.SearchSorted(in[0], in[1], nodes.SideLeft), nodes.SearchSorted(in[0], in[1], nodes.SideRight)}
		},
	})
}

func TestJointNormPrintAndWhileKeepTheirPromises(t *testing.T) {
	optest.CheckWith(t, func(a, b *graph.Node) *graph.Node { return nodes.Cast(nodes.JointNorm(a, b), a.DType()) },
		optest.Options{Want: []*array.Array{array.Scalar(13.0)}}, array.Vector(3.0, 4), array.Scalar(12.0))
	optest.Check(t, func(x *graph.Node) *graph.Node { return nodes.Sin(nodes.PrintTo(io.Discard, "x", x)) }, array.Vector(1.0, 2))
	for bound, order := range map[int]int{0: optest.NoGradient, 9: 2} {
		optest.CheckWith(t, func(x *graph.Node) *graph.Node {
			return nodes.While([]*graph.Node{x},
				func(s []*graph.Node) *graph.Node { return nodes.Less(s[0], nodes.Like(x, 10)) },
				func(s []*graph.Node) []*graph.Node { return []*graph.Node{nodes.Mul(s[0], x)} }, nodes.WhileOptions{MaxTurns: bound})[0]
		}, optest.Options{Want: []*array.Array{array.Scalar(16.0)}, Order: order}, array.Scalar(2.0))
	}
}

func TestSegmentsAndSearchesRefuseBadValues(t *testing.T) {
	g := graph.New()
	x := g.Const(array.Vector(3.0, 1))
	for want, n := range map[string]*graph.Node{
		"id -1, at [1]":          nodes.SegmentMax(x, g.Const(array.Vector[int64](0, -1)), 2),
		"not in ascending order": nodes.SearchSorted(x, x, nodes.SideLeft),
	} {
		if _, err := reprise.Eval(n, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
