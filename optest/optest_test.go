package optest_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func list(n ...*graph.Node) []*graph.Node { return n }

func data(c *graph.Call) (out, in []float64) {
	return graph.Data[float64](c.Out[0]), graph.Data[float64](c.In[0])
}

func square(c *graph.Call) error {
	out, in := data(c)
	for i := range out {
		out[i] = in[i] * in[i]
	}
	return nil
}

func squareThen(damage func(out, in []float64)) func(*graph.Call) error {
	return func(c *graph.Call) error {
		err := square(c)
		damage(data(c))
		return err
	}
}

func sameType(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in[:1], nil }

// squareOp is a sound op on float64, for the tests to break.
func squareOp() graph.Op {
	return graph.Op{
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
			if in[0].DType != array.Float64 {
				return nil, errors.New("float64 only")
			}
			return in, nil
		},
		Forward:   square,
		Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node { return list(nodes.Square(in[0])) },
		Backward:  func(b *graph.Backward) []*graph.Node { return list(nodes.Mul(b.Grad[0], nodes.Scale(b.In[0], 2))) },
		Batch:     func(b *graph.Batch) []*graph.Node { return list(nodes.Square(b.In[0])) },
		BatchSum:  func(b *graph.Batch) *graph.Node { return nodes.Sum(nodes.Square(b.In[0]), 0) },
	}
}

func withLoop(op *graph.Op, loop func(dst, a []float64)) {
	op.Forward, op.Elementwise = nil, func(*graph.Node) graph.Row { return graph.Unary(loop) }
}

var calls atomic.Int64

// breakages maps each way to break the op to a part of the message that must report it.
var breakages = map[string]struct {
	want    string
	breakOp func(op *graph.Op)
}{
	"skips an element": {"element 5 of output 0 (float64[2 3] by the shape rule) is not written", func(op *graph.Op) {
		op.Forward = func(c *graph.Call) error {
			out, in := data(c)
			for i := range out[1:] {
				out[i] = in[i] * in[i]
			}
			return nil
		}
	}},
	"adds to its output": {"is not written", func(op *graph.Op) {
		op.Forward = func(c *graph.Call) error {
			out, in := data(c)
			for i := range out {
				out[i] += in[i] * in[i]
			}
			return nil
		}
	}},
	"keeps state": {"depends on more than the inputs", func(op *graph.Op) {
		op.Forward = squareThen(func(out, _ []float64) { out[0] += float64(calls.Add(1)) })
	}},
	"reads past its input": {"depends on more than the inputs", func(op *graph.Op) {
		op.Forward = squareThen(func(out, in []float64) { out[0] += 0 * unsafe.Slice(&in[0], len(in)+1)[len(in)] })
	}},
	"writes past its output": {"wrote outside", func(op *graph.Op) {
		op.Forward = squareThen(func(out, _ []float64) { unsafe.Slice(&out[0], len(out)+1)[len(out)] = 0 })
	}},
	"changes its input": {"changed input 0", func(op *graph.Op) {
		op.Forward = squareThen(func(_, in []float64) { in[2] = 0 })
	}},
	"has too great a shape": {"panicked", func(op *graph.Op) {
		op.Shape = func([]graph.Type, graph.Attrs) ([]graph.Type, error) {
			return []graph.Type{{DType: array.Float64, Shape: array.Shape{3, 3}}}, nil
		}
	}},
	"has the wrong shape": {"the decomposition gives", func(op *graph.Op) {
		op.Shape = func([]graph.Type, graph.Attrs) ([]graph.Type, error) {
			return []graph.Type{{DType: array.Float64, Shape: array.Shape{3, 2}}}, nil
		}
	}},
	"admits float32 in vain": {"Data[float64] of a view of float32", func(op *graph.Op) { op.Shape = sameType }},
	"differs in float32": {"float32 against float64", func(op *graph.Op) {
		*op = graph.Op{Shape: sameType, Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node {
			return list(nodes.Shift(nodes.Shift(in[0], 1e6), -1e6))
		}}
	}},
	"has no gradient": {"the op has no gradient", func(op *graph.Op) { op.Backward, op.Decompose = nil, nil }},
	"drops its gradient": {"derivative 1: the gradient of input 0", func(op *graph.Op) {
		op.Backward = func(*graph.Backward) []*graph.Node { return list(nil) }
	}},
	"has a gradient that is slightly off": {"derivative 1: the gradient of input 0", func(op *graph.Op) {
		op.Backward = func(b *graph.Backward) []*graph.Node { return list(nodes.Mul(b.Grad[0], nodes.Scale(b.In[0], 2.001))) }
	}},
	"has a NaN gradient": {"the backward rules give NaN", func(op *graph.Op) {
		op.Backward = func(b *graph.Backward) []*graph.Node { return list(nodes.Log(nodes.Neg(b.Out[0]))) }
	}},
	"has a wrong second derivative": {"derivative 2: the gradient of input 0", func(op *graph.Op) {
		op.Backward = func(b *graph.Backward) []*graph.Node {
			return list(nodes.Mul(b.Grad[0], nodes.Scale(nodes.StopGradient(b.In[0]), 2)))
		}
	}},
	"has a wrong tangent": {"JVP against VJP", func(op *graph.Op) {
		op.Tangent = func(t *graph.Tangent) []*graph.Node { return t.Tangents }
	}},
	"decomposes wrongly": {"Forward against Decompose", func(op *graph.Op) {
		op.Decompose = func(in []*graph.Node, _ graph.Attrs) []*graph.Node { return list(nodes.Abs(in[0])) }
	}},
	"batches wrongly": {"Batch against single turns", func(op *graph.Op) {
		op.Batch = func(b *graph.Batch) []*graph.Node { return list(nodes.Square(nodes.Flip(b.In[0], 0))) }
	}},
	"sums its batch wrongly": {"BatchSum against single turns", func(op *graph.Op) {
		op.BatchSum = func(b *graph.Batch) *graph.Node { return nodes.Square(nodes.Sum(b.In[0], 0)) }
	}},
	"ignores strides":     {"on strided inputs", func(op *graph.Op) { op.Strided = true }},
	"is not in place":     {"though the op is InPlace", func(op *graph.Op) { op.InPlace = true }},
	"does not accumulate": {"the op Accumulates", func(op *graph.Op) { op.Accumulates = true }},
	"validates in vain": {"has a Validate, and is not InPlace", func(op *graph.Op) {
		op.Validate = func(*graph.Call) error { return nil }
	}},
	"refuses good operands": {"Validate refuses what Forward computes", func(op *graph.Op) {
		op.InPlace, op.Validate = true, func(*graph.Call) error { return errors.New("no") }
	}},
	"views only contiguous memory": {"View gives the wrong layout", func(op *graph.Op) {
		*op = graph.Op{Shape: sameType, View: func(n *graph.Node, in graph.Layout) (graph.Layout, bool) {
			return graph.Layout{Offset: in.Offset, Strides: n.Shape().Strides()}, true
		}}
	}},
	"reads after writing": {"when dst is operand 0", func(op *graph.Op) {
		withLoop(op, func(dst, a []float64) {
			for i := range dst {
				dst[i] = 2 * a[i]
				dst[i] *= a[i] / 2
			}
		})
	}},
	"works only once": {"the compiled program against plain evaluation", func(op *graph.Op) {
		op.Forward, op.Prepare = nil, func(*graph.Call) func(*graph.Call) error {
			factor := 1.0
			return squareThen(func(out, _ []float64) { out[0], factor = out[0]*factor, 2 })
		}
	}},
	"is not elementwise": {"on the last element alone", func(op *graph.Op) {
		withLoop(op, func(dst, a []float64) {
			for i := range dst {
				dst[i] = a[i] + float64(i)
			}
		})
	}},
}

var registered = registerAll()

func registerAll() map[string]*graph.Op {
	sound := squareOp()
	sound.Name = "test.one that is sound"
	ops := map[string]*graph.Op{"is sound": graph.Register(sound)}
	for name, b := range breakages {
		op := squareOp()
		b.breakOp(&op)
		op.Name = "test.one that " + name
		ops[name] = graph.Register(op)
	}
	return ops
}

func verify(name string, options optest.Options) error {
	build := func(x *graph.Node) *graph.Node { return graph.Apply(registered[name], nil, x) }
	return optest.Verify(build, options, optest.NewRandom(1).Normal(2, 3))
}

func TestBrokenOpsAreCaught(t *testing.T) {
	for name, b := range breakages {
		if err := verify(name, optest.Options{}); err == nil || !strings.Contains(err.Error(), b.want) {
			t.Errorf("an op that %s: got %v, want %q", name, err, b.want)
		}
	}
}

func TestOnlyAPassCountsAsChecked(t *testing.T) {
	if err := verify("is sound", optest.Options{}); err != nil {
		t.Fatal(err)
	}
	_ = verify("batches wrongly", optest.Options{})
	unchecked := optest.Unchecked("test.")
	if slices.Contains(unchecked, "test.one that is sound") || !slices.Contains(unchecked, "test.one that batches wrongly") {
		t.Error(unchecked)
	}
}

func TestOptionsNarrowTheCheck(t *testing.T) {
	for name, options := range map[string]optest.Options{
		"has a wrong second derivative":       {Order: 1},
		"has no gradient":                     {Order: optest.NoGradient},
		"drops its gradient":                  {Fixed: []int{0}},
		"has a gradient that is slightly off": {Slack: 1000},
	} {
		if err := verify(name, options); err != nil {
			t.Errorf("an op that %s, with %+v: %v", name, options, err)
		}
	}
	if err := verify("is sound", optest.Options{Want: []*array.Array{array.Zeros(array.Float64, 2, 3)}}); err == nil {
		t.Error("wrong values passed")
	}
}

// pair copies its two operands. Its rule forgets that either output may have no gradient.
var pair = graph.Register(graph.Op{
	Name:      "test.pair",
	Shape:     func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in, nil },
	Decompose: func(in []*graph.Node, _ graph.Attrs) []*graph.Node { return in },
	Backward: func(b *graph.Backward) []*graph.Node {
		if b.Attrs == "needs" && !b.Needs[0] {
			return list(nil, nil)
		}
		return list(nodes.Scale(b.Grad[0], 1), b.Grad[1])
	},
})

func TestRulesMeetMissingGradientsAndUnneededOperands(t *testing.T) {
	for attrs, want := range map[string]string{"needs": "the gradient of input 1 alone", "": "the gradient of output 1 alone"} {
		build := func(in []*graph.Node) []*graph.Node { return graph.ApplyN(pair, 2, attrs, in...) }
		if err := optest.Verify(build, optest.Options{}, array.Scalar(1.0), array.Scalar(2.0)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFloat32OnlyFunction(t *testing.T) {
	build := func(x *graph.Node) *graph.Node {
		return nodes.Sin(nodes.Mul(x, x.Graph().Const(array.Scalar[float32](2))))
	}
	optest.Check(t, build, array.Vector[float32](0.3, -1))
}

func TestMisuseIsAnError(t *testing.T) {
	one := array.Scalar(1.0)
	for want, err := range map[string]error{
		"one input or more": optest.Verify(nodes.Exp, optest.Options{}),
		"none may be nil":   optest.Verify(nodes.Exp, optest.Options{}, nil),
		"takes 2 inputs":    optest.Verify(nodes.Add, optest.Options{}, one),
		"nil node":          optest.Verify(func(*graph.Node) *graph.Node { return nil }, optest.Options{}, one),
		"no outputs":        optest.Verify(func([]*graph.Node) []*graph.Node { return nil }, optest.Options{}, one),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFloat32LayerOnFloat64InputsIsExplained(t *testing.T) {
	weight := graph.NewVariable(array.Vector[float32](1, 2))
	layer := func(x *graph.Node) *graph.Node { return nodes.Mul(x, x.Graph().Read(weight)) }
	if err := optest.Verify(layer, optest.Options{}, array.Vector(3.0, 4)); err == nil || !strings.Contains(err.Error(), "nn.Convert") {
		t.Errorf("the error is %v", err)
	}
}
