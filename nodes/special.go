package nodes

import (
	"math"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// Erfinv returns the inverse of the error function.
func Erfinv(x *graph.Node) *graph.Node { return graph.Apply(erfinvOp, nil, x) }

// Lgamma returns log |Γ(x)|.
func Lgamma(x *graph.Node) *graph.Node { return graph.Apply(lgammaOp, nil, x) }

// Digamma returns the derivative of Lgamma.
func Digamma(x *graph.Node) *graph.Node { return graph.Apply(polygammaOp, 0, x) }

var erfinvOp, lgammaOp, polygammaOp *graph.Op

func init() {
	erfinvOp = oneByOne("erfinv", math.Erfinv, func(p point) *graph.Node { return Mul(p.g, Scale(Exp(Square(p.out)), math.SqrtPi/2)) })
	lgamma := func(x float64) float64 {
		log, _ := math.Lgamma(x)
		return log
	}
	lgammaOp = oneByOne("lgamma", lgamma, func(p point) *graph.Node { return Mul(p.g, Digamma(p.a)) })
	// The attribute says which derivative of Digamma it is.
	polygammaOp = graph.Register(graph.Op{
		Name:  "polygamma",
		Shape: floatsLikeFirst,
		Elementwise: func(n *graph.Node) graph.Row {
			order := n.Attrs().(int)
			f := func(x float64) float64 { return mathx.Polygamma(order, x) }
			return unaryFloats(each[float32](f), each[float64](f)).of(n)
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{Mul(b.Grad[0], graph.Apply(polygammaOp, b.Attrs.(int)+1, b.In[0]))}
		},
		Infallible: true,
	})
	setCost(scalarCost, polygammaOp)
}
