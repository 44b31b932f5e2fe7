package nodes_test

import (
	"math"
	"testing"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/golden"
	"github.com/reprise-ml/reprise/nodes"
)

func list(n ...*graph.Node) []*graph.Node { return n }

func withNumber(f func(*graph.Node, float64) *graph.Node, v float64) func(*graph.Node) *graph.Node {
	return func(x *graph.Node) *graph.Node { return f(x, v) }
}

var unaryOps = map[string]func(*graph.Node) *graph.Node{
	"neg": nodes.Neg, "abs": nodes.Abs, "sign": nodes.Sign, "square": nodes.Square, "reciprocal": nodes.Reciprocal,
	"scale": withNumber(nodes.Scale, -2.5), "shift": withNumber(nodes.Shift, 0.25),
	"exp": nodes.Exp, "expm1": nodes.Expm1, "log": nodes.Log, "log1p": nodes.Log1p, "sqrt": nodes.Sqrt, "rsqrt": nodes.Rsqrt,
	"sin": nodes.Sin, "cos": nodes.Cos, "erf": nodes.Erf,
	"floor": nodes.Floor, "ceil": nodes.Ceil, "round": nodes.Round, "trunc": nodes.Trunc,
	"relu": nodes.ReLU, "leaky_relu": withNumber(nodes.LeakyReLU, 0.1), "elu": withNumber(nodes.ELU, 0.5),
	"relu6": nodes.ReLU6, "hard_sigmoid": nodes.HardSigmoid, "hard_swish": nodes.HardSwish,
	"sigmoid": nodes.Sigmoid, "tanh": nodes.Tanh, "silu": nodes.SiLU, "softplus": nodes.Softplus,
	"gelu": nodes.GELU, "gelu_tanh": nodes.GELUTanh,
}

var binaryOps = map[string]func(a, b *graph.Node) *graph.Node{
	"add": nodes.Add, "sub": nodes.Sub, "mul": nodes.Mul, "div": nodes.Div, "pow": nodes.Pow, "mod": nodes.Mod, "fmod": nodes.FMod,
	"maximum": nodes.Maximum, "minimum": nodes.Minimum,
	"equal": nodes.Equal, "not_equal": nodes.NotEqual, "less": nodes.Less, "less_equal": nodes.LessEqual,
	"greater": nodes.Greater, "greater_equal": nodes.GreaterEqual,
}

var reductions = map[string]func(*graph.Node, ...int) *graph.Node{
	"sum": nodes.Sum, "mean": nodes.Mean, "variance": nodes.Variance, "max": nodes.Max, "min": nodes.Min,
	"prod": nodes.Prod, "logsumexp": nodes.LogSumExp, "norm": nodes.Norm,
}

func TestElementwiseAgainstPyTorch(t *testing.T) {
	builders := map[string]golden.Builder{
		"logic": func(in []*graph.Node) []*graph.Node {
			return list(nodes.And(in[0], in[1]), nodes.Or(in[0], in[1]), nodes.Xor(in[0], in[1]), nodes.Not(in[0]))
		},
		"classify": func(in []*graph.Node) []*graph.Node {
			return list(nodes.IsNaN(in[0]), nodes.IsInf(in[0]), nodes.IsFinite(in[0]))
		},
		"where": func(in []*graph.Node) []*graph.Node { return list(nodes.Where(in[0], in[1], in[2])) },
		"clip":  func(in []*graph.Node) []*graph.Node { return list(nodes.Clip(in[0], in[1], in[2])) },
	}
	for name, f := range unaryOps {
		builders[name] = golden.Unary(f)
	}
	for name, f := range binaryOps {
		builders[name] = golden.Binary(f)
	}
	golden.Run(t, "elementwise", builders)
}

func TestReductionsAgainstPyTorch(t *testing.T) {
	builders := map[string]golden.Builder{
		"arg": func(in []*graph.Node) []*graph.Node {
			return list(nodes.ArgMax(in[0], 0), nodes.ArgMax(in[0], -1), nodes.ArgMin(in[0], 1))
		},
		"cumsum": func(in []*graph.Node) []*graph.Node { return list(nodes.CumSum(in[0], 0), nodes.CumSum(in[0], -1)) },
		"all_any": func(in []*graph.Node) []*graph.Node {
			return list(nodes.All(in[0]), nodes.All(in[0], 1), nodes.Any(in[0]), nodes.Any(in[0], 0))
		},
		"keep_dims": func(in []*graph.Node) []*graph.Node {
			return list(nodes.KeepDims(nodes.Sum, in[0], -1, 0), nodes.KeepDims(nodes.Max, in[0]))
		},
	}
	for name, f := range reductions {
		builders[name] = func(in []*graph.Node) []*graph.Node {
			return list(f(in[0]), f(in[0], -1), f(in[0], 1), f(in[0], 1, 0), f(in[0], 2, 0))
		}
	}
	golden.Run(t, "reductions", builders)
}

func TestStructureAgainstPyTorch(t *testing.T) {
	golden.Run(t, "structure", map[string]golden.Builder{
		"reshape":            golden.Unary(func(x *graph.Node) *graph.Node { return nodes.Reshape(x, 3, -1) }),
		"reshape_transposed": golden.Unary(func(x *graph.Node) *graph.Node { return nodes.Reshape(nodes.Transpose(x), 2, 2, 3) }),
		"squeeze": func(in []*graph.Node) []*graph.Node {
			return list(nodes.Squeeze(in[0]), nodes.Squeeze(in[0], -1), nodes.Unsqueeze(in[0], -1, 0), nodes.Flatten(in[0], 1))
		},
		"transpose": func(in []*graph.Node) []*graph.Node {
			return list(nodes.Transpose(in[0], 1, 2, 0), nodes.SwapAxes(in[0], 0, -1), nodes.MoveAxis(in[0], -1, 0))
		},
		"broadcast": golden.Unary(func(x *graph.Node) *graph.Node { return nodes.BroadcastTo(x, 2, 3, 2) }),
		"sum_to":    golden.Unary(func(x *graph.Node) *graph.Node { return nodes.SumTo(x, 3, 1) }),
		"index": func(in []*graph.Node) []*graph.Node {
			return list(nodes.Index(in[0], 1, 0), nodes.Index(in[0], -1, -1), nodes.Index(in[0], 0, 1))
		},
		"slice": func(in []*graph.Node) []*graph.Node {
			return list(nodes.Slice(in[0], 1, 0, 2), nodes.Slice(in[0], 1, -2, math.MaxInt), nodes.SliceStep(in[0], 1, 1, 6, 2))
		},
		"flip": func(in []*graph.Node) []*graph.Node {
			return list(nodes.Flip(in[0], 1), nodes.SliceStep(in[0], 1, -2, math.MinInt, -2))
		},
		"slice_at":  golden.Binary(func(x, i *graph.Node) *graph.Node { return nodes.SliceAt(x, 1, i, 2) }),
		"update_at": func(in []*graph.Node) []*graph.Node { return list(nodes.UpdateAt(in[0], 1, in[1], in[2])) },
		"split": func(in []*graph.Node) []*graph.Node {
			return append(nodes.Split(in[0], -1, 1, 0, 3), nodes.Chunk(in[0], 0, 2)...)
		},
		"concat":            func(in []*graph.Node) []*graph.Node { return list(nodes.Concat(-1, in...)) },
		"stack":             golden.Binary(func(a, b *graph.Node) *graph.Node { return nodes.Stack(1, a, b, a) }),
		"matmul":            golden.Binary(nodes.MatMul),
		"matmul_transposed": golden.Binary(func(a, b *graph.Node) *graph.Node { return nodes.MatMul(nodes.Transpose(a), nodes.Transpose(b)) }),
		"matmul_sliced": golden.Binary(func(a, b *graph.Node) *graph.Node {
			return nodes.MatMul(nodes.SliceStep(a, 1, 1, 4, 2), nodes.Slice(b, 0, 1, 3))
		}),
	})
}
