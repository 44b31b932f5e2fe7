package tests

import (
	"io/fs"
	"math"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	gg "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/quantized"
	"github.com/reprise-ml/reprise/interop/gorgonia"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/pretrained/arch"
)

// beyondOptest says why optest cannot check an op, and what does.
var beyondOptest = map[string]string{
	"collect_gradients": "its whole result is an effect on the trainer's buckets: see TestAccumulationEqualsLargerBatches in train",
	"collect_rows":      "likewise: see TestTablesStayRowsThroughAccumulationAndRanks in train",
}

// The tests of package nodes account for the ops that it registers. This one does for all others.
func TestOpsOutsideNodesKeepTheirPromises(t *testing.T) {
	checkCompilerOps(t)
	checkQuantizedOps(t)
	checkLibraryOps(t)
	checkAttentionOps(t)
	registered, unchecked := opsRegisteredOutsideNodes(t), optest.Unchecked("")
	for _, name := range registered {
		if checked := graph.Lookup(name) != nil && !slices.Contains(unchecked, name); !checked && beyondOptest[name] == "" {
			t.Errorf("no optest check reaches the op %s", name)
		}
	}
	for name := range beyondOptest {
		if !slices.Contains(registered, name) {
			t.Errorf("there is no op %s to excuse", name)
		}
	}
}

func checkCompilerOps(t *testing.T) {
	random := optest.NewRandom(1)
	x := random.Normal(3, 5)
	for _, name := range []string{"checkpoint", "fence", "unbatched"} {
		optest.CheckWith(t, func(x *graph.Node) *graph.Node { return graph.Apply(graph.Lookup(name), nil, x) }, wanting(x), x)
	}
	checkInfiniteTerms(t)

	// The attributes of a packed product are the back end's own, so they come from a compiled loop.
	packed := packedProductOf(t, 7)
	op := withDenseSecondOperand(*packed.Op())
	optest.CheckWith(t, func(a, b *graph.Node) *graph.Node {
		product := graph.Apply(op, packed.Attrs(), a, graph.Apply(graph.Lookup("pack"), false, b))
		return nodes.Sub(product, nodes.MatMul(a, b))
	}, wanting(array.Zeros(array.Float64, 3, 7)), x, random.Normal(5, 7))

	optest.CheckWith(t, func(ids *graph.Node) *graph.Node {
		return graph.Apply(graph.Lookup("first_place"), nil, ids)
	}, wanting(array.Vector[int64](0, 1, 0, 3, 1, 0)), array.Vector[int64](7, -2, 7, 0, -2, 7))
}

// checkInfiniteTerms mends tableᵀ·sums, whose attributes come from a compiled gradient.
func checkInfiniteTerms(t *testing.T) {
	m := newModel(1, array.Float64)
	w := m.input(16, 2)
	grad := autodiff.Grad(nodes.Sum(nodes.MatMul(nodes.Embedding(m.input(2, 16), m.ids(2, 8)), w)), w)
	steps := must(compile.Compile(m.Graph, grad, cpu.New(), compile.Options{Batch: true})).Listing().Bodies[0]
	mend := steps[slices.IndexFunc(steps, func(s compile.Step) bool { return s.Name == "infinite_terms" })].Node

	matrix := func(rows int, values ...float64) *array.Array {
		return must(array.FromSlice(values, rows, len(values)/rows))
	}
	inf := math.Inf(1)
	optest.CheckWith(t, func(in []*graph.Node) []*graph.Node {
		return []*graph.Node{graph.Apply(mend.Op(), mend.Attrs(), in...)}
	}, wanting(matrix(2, 1, 2, inf, -inf)), matrix(2, 1, 2, 3, 4), matrix(2, 1, 1, 1, inf), array.Vector[int64](1, 0, -1), matrix(3, 1, -1, -1, 1, 2, -2))
}

// withDenseSecondOperand closes the gaps that optest leaves in a packed matrix.
// That never has any, since only the op "pack" makes one.
func withDenseSecondOperand(op graph.Op) *graph.Op {
	prepare := op.Prepare
	op.Prepare = func(planned *graph.Call) func(*graph.Call) error {
		run := prepare(planned)
		return func(c *graph.Call) error {
			given, call := c.In[1], *c
			dense := graph.ViewOf(array.Zeros(given.DType, given.Shape...))
			strided.Copy(given.DType, given.Shape, dense.Strides, given.Strides).Run(c.Worker, dense.Base, 0, given.Base, 0)
			call.In = []graph.View{c.In[0], dense}
			return run(&call)
		}
	}
	return &op
}

func wanting(a *array.Array) optest.Options {
	return optest.Options{Want: []*array.Array{a}, Order: optest.NoGradient}
}

func packedProductOf(t *testing.T, cols int) *graph.Node {
	m := newModel(1, array.Float64)
	h, w := m.input(2, cols), m.input(cols, cols)
	final, _ := nodes.Scan([]*graph.Node{h}, []*graph.Node{m.input(4)}, func(states, _ []*graph.Node) (next, outputs []*graph.Node) {
		return []*graph.Node{nodes.MatMul(states[0], w)}, nil
	}, nodes.ScanOptions{})
	code := must(compile.Compile(m.Graph, final, cpu.New(), compile.Options{Batch: true}))
	for _, step := range slices.Concat(code.Listing().Bodies...) {
		if step.Name == "packed_matmul" {
			return step.Node
		}
	}
	t.Fatalf("no product is packed:\n%v", code.Listing())
	return nil
}

// Powers of two as scales, and small whole numbers, leave nothing to round.
func checkQuantizedOps(t *testing.T) {
	data, scales := array.Zeros(array.Int8, 2, 3), must(array.FromSlice([]float32{0.5, 2}, 2, 1))
	for i, v := range []float64{1, -2, 3, 127, 0, -127} {
		data.SetFloat(i, v)
	}
	optest.CheckWith(t, func(data *graph.Node) *graph.Node {
		return graph.Apply(quantized.DecodeOp, quantized.Decoding{}, data, data.Graph().Const(scales))
	}, wanting(must(array.FromSlice([]float32{0.5, -1, 1.5, 254, 0, -254}, 2, 3))), data)

	for _, c := range []struct {
		transposed bool
		x, want    *array.Array
	}{
		{true, must(array.FromSlice([]float32{1, 2, 4}, 1, 3)), must(array.FromSlice([]float32{4.5, -762}, 1, 2))},
		{false, must(array.FromSlice([]float32{2, 1}, 1, 2)), must(array.FromSlice([]float32{255, -2, -251}, 1, 3))},
	} {
		optest.CheckWith(t, func(data *graph.Node) *graph.Node {
			g := data.Graph()
			return graph.Apply(quantized.ProductOp, quantized.Product{Transposed: c.transposed}, g.Const(c.x), data, g.Const(scales))
		}, wanting(c.want), data)
	}
}

func checkLibraryOps(t *testing.T) {
	random, valuesOnly := optest.NewRandom(1), optest.Options{Order: optest.NoGradient}

	exp := autodiff.Custom{
		Name:     "exp",
		Forward:  func(in []*graph.Node) []*graph.Node { return []*graph.Node{nodes.Exp(in[0])} },
		Backward: func(b *graph.Backward) []*graph.Node { return []*graph.Node{nodes.Mul(b.Grad[0], b.Out[0])} },
	}
	optest.Check(t, func(in []*graph.Node) []*graph.Node { return exp.Apply(in...) }, random.Normal(3))

	schedule := optim.StepDecay(2, 0.5)
	optest.CheckWith(t, func(step *graph.Node) *graph.Node {
		return graph.Apply(graph.Lookup("lr_schedule"), &schedule, step)
	}, optest.Options{Want: []*array.Array{array.Scalar(0.25)}}, array.Scalar[int64](4))

	half := func(steps int) float64 { return float64(steps) / 2 }
	optest.CheckWith(t, func(steps *graph.Node) *graph.Node {
		return graph.Apply(graph.Lookup("run_time_value"), &half, steps)
	}, optest.Options{Want: []*array.Array{array.Scalar(1.5)}}, array.Scalar[int64](3))

	optest.CheckWith(t, func(bits *graph.Node) *graph.Node {
		return graph.Apply(graph.Lookup("onnx.bit_cast"), array.Float32, bits)
	}, optest.Options{Want: []*array.Array{array.Vector[float32](1, -2)}, Order: optest.NoGradient}, array.Vector[int32](0x3F800000, -0x40000000))

	stump := must(forest.New(2, forest.Tree{{Left: 1, Right: 2, Feature: 1}, {Value: -1}, {Value: 1}}))
	optest.CheckWith(t, func(in []*graph.Node) []*graph.Node {
		return []*graph.Node{stump.Scores(in[0]), forest.NewDiscretizer(stump, forest.PathMode).Forward(in[0]).IDs}
	}, valuesOnly, random.Normal(4, 2))

	linear := must(forest.ReadFile("../forest/testdata/frame_linear.txt"))
	optest.CheckWith(t, linear.Scores, valuesOnly, random.Normal(4, linear.Features()))

	// Upsampling has no counterpart, and optest names its first input "0".
	image := gg.NewTensor(gg.NewGraph(), tensor.Float64, 4, gg.WithShape(1, 2, 2, 2), gg.WithName("0"))
	imported := must(gorgonia.Import(gg.Nodes{gg.Must(gg.Upsample2D(image, 2))}, gorgonia.Options{}))
	optest.CheckWith(t, func(in []*graph.Node) []*graph.Node {
		return imported.Build(in[0].Graph().Inputs(nil))
	}, valuesOnly, random.Normal(1, 2, 2, 2))
}

// checkAttentionOps holds the attention of pretrained networks to that of package nodes.
func checkAttentionOps(t *testing.T) {
	random := optest.NewRandom(1)
	narrow := func(x *graph.Node) *graph.Node { return nodes.Cast(x, array.Float32) }

	// The op's own Decompose is the reference here.
	attention := arch.Attention{HeadWidth: 2, Causal: true}
	optest.CheckWith(t, func(in []*graph.Node) *graph.Node {
		return attention.Attend(narrow(in[0]), narrow(in[1]), narrow(in[2]), arch.Input{Segments: in[3]})
	}, optest.Options{Order: optest.NoGradient, Mode: graph.Evaluation},
		random.Normal(1, 5, 4), random.Normal(1, 5, 4), random.Normal(1, 5, 4), must(array.FromSlice([]int64{1, 1, 2, 2, 2}, 1, 5)))

	// One new token, after two of the three that the cache has room for.
	optest.CheckWith(t, func(in []*graph.Node) *graph.Node {
		q, k, v, keys, values := narrow(in[0]), narrow(in[1]), narrow(in[2]), narrow(in[3]), narrow(in[4])
		seen := q.Graph().Const(array.Vector[int64](2))
		got := graph.Apply(graph.Lookup("cached_attention"), 0.5, q, k, v, seen, keys, values)
		whole := func(old, fresh *graph.Node) *graph.Node { return nodes.Concat(2, nodes.Slice(old, 2, 0, 2), fresh) }
		want := nodes.Attention(q, whole(keys, k), whole(values, v), nodes.AttentionOptions{Scale: 0.5})
		return nodes.Sub(got, nodes.SwapAxes(want, 1, 2))
	}, wanting(array.Zeros(array.Float32, 1, 1, 2, 4)),
		random.Normal(1, 2, 1, 4), random.Normal(1, 2, 1, 4), random.Normal(1, 2, 1, 4), random.Normal(1, 2, 3, 4), random.Normal(1, 2, 3, 4))
}

// opsRegisteredOutsideNodes reads the source, so as to see packages that this test does not link.
func opsRegisteredOutsideNodes(t *testing.T) (names []string) {
	registration := regexp.MustCompile(`(?m)^[^/\n]*graph\.Register\((?:graph\.Op\{\s*Name:\s*"([^"]+)")?`)
	source := os.DirFS("..")
	err := fs.WalkDir(source, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "nodes", "examples", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(source, file)
		for _, match := range registration.FindAllSubmatch(text, -1) {
			if names = append(names, string(match[1])); len(match[1]) == 0 {
				t.Errorf("%s registers an op whose first field is not its name", file)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}
