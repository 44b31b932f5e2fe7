package onnx_test

import (
	"errors"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/nodes/fft"
	"github.com/reprise-ml/reprise/nodes/vision"
	"github.com/reprise-ml/reprise/onnx"
)

type list = []*graph.Node

// batchCase applies f to float32 in [−2, 2), with a free batch before the given axes.
func batchCase(name string, f func(x *graph.Node) list, shape ...int) exporttest.Case {
	c := exporttest.Case{Name: name, Build: func(in graph.Inputs) list { return f(nodes.Shift(in.Get("x"), -2)) }}
	for _, batch := range []int{1, 5} {
		c.Inputs = append(c.Inputs, array.Map{"x": exporttest.Ramp(array.Float32, 4, append([]int{batch}, shape...)...)})
	}
	return c
}

func weight(x *graph.Node, shape ...int) *graph.Node {
	return nodes.Shift(x.Graph().Const(exporttest.Ramp(x.DType(), 1, shape...)), -0.5)
}

func indices(x *graph.Node, values ...int64) *graph.Node { return x.Graph().Const(ints(values...)) }

func applyEach(x *graph.Node, fs ...func(*graph.Node) *graph.Node) (ys list) {
	for _, f := range fs {
		ys = append(ys, f(x))
	}
	return ys
}

func pairEach(a, b *graph.Node, fs ...func(a, b *graph.Node) *graph.Node) (ys list) {
	for _, f := range fs {
		ys = append(ys, f(a, b))
	}
	return ys
}

func TestExportsElementwiseOps(t *testing.T) {
	inf, negativeZero := float32(math.Inf(1)), float32(math.Copysign(0, -1))
	edges := []array.Map{{"x": floats(0, negativeZero, 1e-9, -1e-9, 0.5, -0.5, 1, -1, 2.5, -7, 300, 3e9, -3e19, 3e30, inf, -inf)}}
	integers := func(dtype array.DType) exporttest.Case {
		return batchCase(dtype.String(), func(x *graph.Node) list {
			a := nodes.Cast(nodes.Scale(x, 100), dtype)
			b := nodes.Shift(nodes.Cast(nodes.Scale(nodes.Abs(x), 3), dtype), 1)
			ys := append(applyEach(a, nodes.Neg, nodes.Abs, nodes.Sign, nodes.Square, nodes.ReLU, nodes.ReLU6), pairEach(a, b,
				nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.Mod, nodes.FMod, nodes.Maximum, nodes.Minimum, nodes.Less, nodes.Equal)...)
			return append(ys, nodes.Pow(b, b), nodes.Mod(a, nodes.Neg(b)), nodes.Clip(a, b, nodes.Like(a, 90)), nodes.Sum(a, 1), nodes.Max(a, 1),
				nodes.ArgMin(a, 1), nodes.CumSum(a, 1), nodes.ArgSort(a, 1, nodes.Descending), nodes.MatMul(nodes.Transpose(a), b))
		}, 6)
	}
	exporttest.Check(t, integers(array.Int32), integers(array.Int64), integers(array.Uint8),
		batchCase("unary", func(x *graph.Node) list {
			return applyEach(x, nodes.Abs, nodes.Acos, nodes.Acosh, nodes.Asin, nodes.Asinh, nodes.Atan, nodes.Atanh, nodes.Ceil, nodes.Cos,
				nodes.Cosh, nodes.Erf, nodes.Exp, nodes.Expm1, nodes.Floor, nodes.GELU, nodes.GELUTanh, nodes.HardSigmoid, nodes.HardSwish,
				nodes.Log, nodes.Log1p, nodes.Neg, nodes.Reciprocal, nodes.ReLU, nodes.ReLU6, nodes.Round, nodes.Rsqrt, nodes.Sigmoid, nodes.Sign,
				nodes.SiLU, nodes.Sin, nodes.Sinh, nodes.Softplus, nodes.Sqrt, nodes.Square, nodes.Tan, nodes.Tanh, nodes.Trunc, nodes.StopGradient,
				func(x *graph.Node) *graph.Node { return nodes.LeakyReLU(nodes.ELU(x, 0.7), 0.1) })
		}, 7),
		batchCase("binary", func(x *graph.Node) list {
			w := weight(x, 7)
			p, q := nodes.Less(x, w), nodes.LessEqual(nodes.Neg(x), w)
			return append(pairEach(x, w, nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.Mod, nodes.FMod, nodes.Maximum, nodes.Minimum, nodes.Atan2, nodes.Hypot),
				nodes.Pow(nodes.Abs(x), w), nodes.And(p, q), nodes.Or(p, q), nodes.Xor(p, q), nodes.Equal(p, q), nodes.Where(p, x, w),
				nodes.Where(p, q, nodes.Not(q)), nodes.Clip(x, w, nodes.Like(x, 1)), nodes.Clip(x, nodes.Like(x, -1), nodes.Like(x, 1)),
				nodes.Cast(nodes.Cast(x, array.Float16), array.Float64), nodes.Cast(nodes.Cast(nodes.Scale(x, 99), array.Int8), array.Int32))
		}, 7),
		batchCase("gradients", func(x *graph.Node) list {
			return autodiff.Grad(nodes.Sum(nodes.Softmax(nodes.Tanh(nodes.Sigmoid(nodes.ReLU(x))), -1), 1, 0), x)
		}, 7),
		exporttest.Case{Name: "edges", Inputs: edges, Build: func(in graph.Inputs) list {
			x := in.Get("x")
			nan, column := nodes.Sub(x, x), nodes.Unsqueeze(x, 1)
			return list{
				nodes.Div(nodes.Expm1(x), x), nodes.Div(nodes.Log1p(x), x), nodes.Hypot(column, x), nodes.Atan2(column, x),
				nodes.Cast(x, array.Uint8), nodes.Cast(x, array.Int32), nodes.Cast(x, array.Int64), nodes.Cast(nan, array.Int32), nodes.Cast(x, array.Bool),
				nodes.IsFinite(x), nodes.IsFinite(nan), nodes.IsInf(x), nodes.IsNaN(nan),
			}
		}})
}

func TestExportsOpsOnAxes(t *testing.T) {
	vocabulary, err := nodes.NewVocabulary([]string{"b", "a"})
	check(t, err)
	exporttest.Check(t,
		batchCase("moves", func(x *graph.Node) list {
			start := nodes.ArgMax(nodes.Slice(nodes.Flatten(x, 0), 0, 0, 3), 0)
			return list{
				nodes.Transpose(nodes.Transpose(x, 1, 2, 0), 1, 2, 0), nodes.Reshape(x, -1, 3), nodes.Tile(x, 2, 1, 2), nodes.Concat(0, x, x), nodes.Stack(2, x, x),
				nodes.Flip(x, 2), nodes.SliceStep(x, 2, 4, 0, -3), nodes.SliceStep(x, 2, 1, 6, 2), nodes.Index(x, 0, -1), nodes.Slice(x, 1, 2, 2),
				nodes.SliceAt(x, 2, start, 2), nodes.UpdateAt(x, 2, start, nodes.Slice(x, 2, 4, 6)), nodes.LowerTriangle(x, 1),
				nodes.Pad(x, nodes.PadOptions{Before: []int{2}, After: []int{1}, Mode: nodes.PadReflect}),
				nodes.Range(x.Graph(), array.Float32, 0.5, float64(x.Dim(0)), 0.25), nodes.Reshape(nodes.Slice(x, 1, 0, 0), 0, x.Dim(0)),
				autodiff.Grad(nodes.Sum(nodes.Square(nodes.SliceStep(x, 2, 5, 0, -2))), x)[0],
			}
		}, 4, 6),
		batchCase("indices", func(x *graph.Node) list {
			at, order := indices(x, 3, -1, 0), nodes.ArgSort(x, 1, nodes.Ascending)
			part := nodes.Scale(nodes.Slice(x, 1, 0, 3), 2)
			top, _ := nodes.TopK(x, 2, 2, nodes.Descending)
			return list{
				nodes.Gather(x, 1, nodes.Unsqueeze(at, 0)), nodes.GatherElements(x, 1, order), top, nodes.OneHot(order, 4, array.Float32),
				nodes.Scatter(x, 1, at, part), nodes.ScatterAdd(x, 1, at, part), nodes.ScatterMax(x, 1, at, part), nodes.ScatterMin(x, 1, at, part),
				nodes.ScatterElements(x, 1, order, x), nodes.EmbeddingBag(weight(x, 4, 3), order, nodes.BagOptions{Mode: nodes.BagMean}),
				nodes.SearchSorted(nodes.Sort(nodes.Round(x), 2, nodes.Ascending), nodes.Round(x), nodes.SideLeft),
				nodes.SearchSorted(x.Graph().Const(floats(-1, 0, 0, 1)), nodes.Round(nodes.Log(x)), nodes.SideRight),
			}
		}, 4, 6),
		batchCase("reductions", func(x *graph.Node) list {
			hidden := nodes.Log(nodes.ReLU(nodes.BroadcastTo(nodes.Slice(x, 2, 0, 1), x.Shape()...)))
			return list{
				nodes.Sum(x), nodes.Mean(x, 0, 2), nodes.Prod(x, 1), nodes.Max(x, 0, 2), nodes.Min(x, 1), nodes.ArgMax(x, 1), nodes.CumSum(x, 0), nodes.CumProd(x, 1),
				nodes.Any(nodes.IsNaN(nodes.Log(x)), 1), nodes.Norm(nodes.Scale(x, 1e30), 1), nodes.LogSumExp(x, 2), nodes.Sum(nodes.Sum(x)),
				nodes.Softmax(x, 1), nodes.LogSoftmax(x, 2), nodes.Softmax(hidden, 2), nodes.LogSoftmax(hidden, 2),
			}
		}, 4, 6),
		runtimeOnly(batchCase("fft", func(x *graph.Node) list { return list{fft.RFFT(x), fft.IRFFT(fft.RFFT(x), 6)} }, 2, 6)),
		runtimeOnly(exporttest.Forward("lookup", func(x *graph.Node) *graph.Node { return nodes.Lookup(x, vocabulary, 7) }, array.Vector("a", "c", "b"), array.Vector("b"))))
}

func runtimeOnly(c exporttest.Case) exporttest.Case {
	c.RuntimeOnly = true
	return c
}

func TestExportsLayers(t *testing.T) {
	rng, norm := nn.NewRand(1), nodes.NormOptions{Eps: 0.01}
	stored := func(name string, store func(model *nn.Linear) error) exporttest.Case {
		layer := nn.NewLinear(rng, 64, 3)
		check(t, store(layer))
		return batchCase(name, func(x *graph.Node) list { return list{layer.Forward(x)} }, 64)
	}
	exporttest.Check(t,
		batchCase("windows", func(x *graph.Node) list {
			wide := func(x *graph.Node) *graph.Node { return nodes.Cast(x, array.Float64) }
			uneven := nodes.PoolOptions{Size: []int{3, 2}, Stride: []int{2, 3}, Padding: []int{1, 0}, Ceil: true}
			_, places := nodes.MaxPoolWithIndices(x, uneven)
			each := nodes.Vmap(func(in ...*graph.Node) list { return list{nodes.MaxPool(in[0], nodes.PoolOptions{Size: []int{2}})} })
			return list{
				nodes.Conv(nodes.ReLU(nodes.Conv(x, weight(x, 6, 2, 3, 2), weight(x, 6), nodes.ConvOptions{Groups: 2, Stride: []int{2, 1}, Padding: []int{1}})),
					weight(x, 12, 1, 2, 2), nil, nodes.ConvOptions{Groups: 6, Dilation: []int{1, 2}, PaddingEnd: []int{0, 3}}),
				nodes.ConvTranspose(x, weight(x, 4, 3, 3, 2), weight(x, 6), nodes.ConvOptions{Groups: 2, Stride: []int{2, 3}, Padding: []int{1, 0}, OutputPadding: []int{1, 2}}),
				nodes.MaxPool(x, uneven), places, nodes.AvgPool(x, uneven),
				nodes.Conv(wide(x), wide(weight(x, 6, 2, 3, 2)), wide(weight(x, 6)), nodes.ConvOptions{Groups: 2, Stride: []int{2, 3}, Dilation: []int{1, 2}, Padding: []int{1, 0}}),
				nodes.AdaptiveAvgPool(x, 3, 1), each(x)[0],
				vision.Resize(x, []int{5, 9}, vision.ResizeOptions{}),
			}
		}, 4, 8, 7),
		batchCase("norms", func(x *graph.Node) list {
			y, mean, _ := nodes.BatchNorm(x, weight(x, 4), nil, norm)
			return list{
				nodes.LayerNorm(x, weight(x, 6), weight(x, 6), norm), nodes.RMSNorm(x, weight(x, 6), norm), nodes.GroupNorm(x, 2, weight(x, 4), nil, norm),
				y, nodes.BatchNormInference(x, mean, nodes.Abs(mean), nil, nil, norm), nodes.LayerNorm(nodes.Cast(x, array.Float64), nil, nil, norm),
			}
		}, 4, 6),
		batchCase("attention", func(x *graph.Node) list {
			shared := nodes.Slice(nodes.Slice(x, 1, 0, 2), 2, 0, 3)
			visible := nodes.Less(nodes.Slice(x, 3, 0, 3), nodes.Like(x, -1))
			return list{
				nodes.Attention(x, x, nodes.Abs(x), nodes.AttentionOptions{Causal: true}),
				nodes.Attention(x, shared, shared, nodes.AttentionOptions{Scale: 0.3, Mask: visible}),
			}
		}, 4, 5, 6),
		stored("int8", func(m *nn.Linear) error { return nn.Quantize(m, nn.QuantizeOptions{ExactActivations: true}) }),
		stored("int4", func(m *nn.Linear) error {
			return nn.Quantize(m, nn.QuantizeOptions{Bits: 4, Group: 32, ExactActivations: true})
		}),
		stored("bfloat16", func(m *nn.Linear) error { return nn.Convert(m, array.BFloat16) }))
}

// Whatever is imported is written again with the same values, or refused for a stated reason.
func TestImportedOperatorsAreWrittenAgain(t *testing.T) {
	archives, err := filepath.Glob("testdata/operators*.tar.gz")
	check(t, err)
	var cases []exporttest.Case
	for _, archive := range archives {
		for name, files := range readNodeTests(t, archive) {
			model, err := onnx.Parse(t.Context(), files["model.onnx"], onnx.Options{Logger: slog.New(slog.DiscardHandler)})
			if err != nil {
				continue // The operators' own test judges that.
			}
			inputs, path := files.inputs(t), filepath.Join(t.TempDir(), "model.onnx")
			switch err := model.Export(t.Context(), path, inputs); {
			case err == nil && strings.HasPrefix(name, "reference_text"):
				// These keep their StringSplit, where ONNX Runtime departs from ONNX's evaluator. The test of steps has them.
			case err == nil:
				c := rewritten(t, name, model, inputs)
				if _, err := model.Program(inputs); err != nil { // It is cut.
					c.Run = model.Run
				}
				c.Write = func(to string) error { return os.Rename(path, to) }
				cases = append(cases, c)
			case !errors.Is(err, errors.ErrUnsupported):
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	exporttest.Check(t, cases...)
}
