package nodes

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// Where returns a where cond is true, and b elsewhere, for any element type.
//
// Both sides are computed and differentiated. The side that is not chosen gets
// a gradient of 0, and 0 times an infinite or NaN slope is NaN. So keep bad
// values out of the function, not only out of its result:
//
//	Where(ok, Sqrt(Where(ok, x, Like(x, 1))), x)
func Where(cond, a, b *graph.Node) *graph.Node { return graph.Apply(whereOp, nil, cond, a, b) }

// Clip returns Minimum(Maximum(x, low), high). At a bound, x gets the whole gradient.
func Clip(x, low, high *graph.Node) *graph.Node { return graph.Apply(clipOp, nil, x, low, high) }

var whereOp, clipOp *graph.Op

func init() {
	whereOp = graph.Register(graph.Op{
		Name: "where",
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
			if in[0].DType != array.Bool {
				return nil, errors.Errorf("the condition must be bool, not %v; compare it with something", in[0].DType)
			}
			if err := sameDType(in[1:]); err != nil {
				return nil, err
			}
			return broadcastOutput(in[1].DType, in)
		},
		Elementwise: numberLoops(whereRow[float32](), whereRow[float64](), whereRow[int32](), whereRow[int64](), whereRow[uint8]()).
			and(graph.Ternary(selectBools), graph.Ternary(kernel.SelectGo[string])).of,
		Backward: byOperand(nil,
			func(p point) *graph.Node { return onlyWhere(p.a, p.g) },
			func(p point) *graph.Node { return Where(p.a, Like(p.g, 0), p.g) }),
		Infallible: true,
	})
	clipOp = elementwise("clip", numberLoops(clipRow[float32](), clipRow[float64](), clipRow[int32](), clipRow[int64](), clipRow[uint8]()),
		func(p point) *graph.Node { return onlyWhere(And(LessEqual(p.b, p.a), LessEqual(p.a, p.c)), p.g) },
		func(p point) *graph.Node { return onlyWhere(And(Less(p.a, p.b), LessEqual(p.b, p.c)), p.g) },
		func(p point) *graph.Node { return onlyWhere(Less(p.c, Maximum(p.a, p.b)), p.g) })
}

// onlyWhere returns x where cond is true, and 0 elsewhere.
func onlyWhere(cond, x *graph.Node) *graph.Node { return Where(cond, x, Like(x, 0)) }

func whereRow[T array.Number]() graph.Row { return graph.Ternary(kernel.Select[T]) }

func selectBools(dst, cond, a, b []bool) {
	kernel.Select(kernel.Bytes(dst), cond, kernel.Bytes(a), kernel.Bytes(b))
}

func clipRow[T array.Number]() graph.Row { return graph.Ternary(kernel.Clip[T]) }
