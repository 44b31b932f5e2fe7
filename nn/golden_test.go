package nn_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/weights"
)

// goldenCase is the twin of a case in testdata/golden.py.
type goldenCase struct {
	model   any
	forward func(in graph.Inputs) []*graph.Node
}

func plain(layer nn.Layer) goldenCase {
	return single(layer, func(in graph.Inputs) *graph.Node { return layer.Forward(in.Get("x")) })
}

func single(model any, forward func(in graph.Inputs) *graph.Node) goldenCase {
	return goldenCase{model, func(in graph.Inputs) []*graph.Node { return []*graph.Node{forward(in)} }}
}

func meanOf(loss func(x, y *graph.Node) nn.Loss) goldenCase {
	return single(struct{}{}, func(in graph.Inputs) *graph.Node { return loss(in.Get("x"), in.Get("y")).Mean() })
}

func withLengths(layer *nn.Recurrent) goldenCase {
	return goldenCase{layer, func(in graph.Inputs) []*graph.Node {
		initial := nn.RecurrentState{H: in.Get("h")}
		if in.Has("c") {
			initial.C = in.Get("c")
		}
		y, final := layer.Run(in.Get("x"), nn.RunOptions{Lengths: in.Get("lengths"), Initial: initial})
		return slices.DeleteFunc([]*graph.Node{y, final.H, final.C}, func(n *graph.Node) bool { return n == nil })
	}}
}

func goldenCases() map[string]goldenCase {
	rng := nn.NewRand(0)
	noBias := nn.NewLinear(rng, 3, 2)
	noBias.Bias = nil
	batchNorm := nn.NewBatchNorm(2)
	batchNorm.Momentum = 0.3
	embed, head := nn.NewEmbedding(rng, 4, 2), nn.NewLinear(rng, 2, 4)
	head.Weight = embed.Weight
	stacked := nn.RecurrentOptions{Layers: 2, Bidirectional: true}
	packed := nn.NewLSTM(rng, 1, 2, nn.RecurrentOptions{Bidirectional: true})
	cross := nn.NewMultiHeadAttention(rng, 4, 2, nn.AttentionOptions{})
	block := nn.NewTransformerBlock(rng, 4, 2, nn.TransformerOptions{Hidden: 3})
	return map[string]goldenCase{
		"linear":              plain(nn.NewLinear(rng, 3, 2)),
		"linear without bias": plain(noBias),
		"embedding":           plain(nn.NewEmbedding(rng, 4, 2)),
		"tied":                plain(nn.Sequential{embed, head}),
		"sequential": plain(nn.Sequential{
			nn.NewConv(rng, 1, 2, []int{2, 2}, nodes.ConvOptions{}), nn.NewBatchNorm(2), nn.Func(nodes.Tanh),
			nn.MaxPool{Size: 2}, nn.Flatten{}, nn.NewLinear(rng, 4, 2),
		}),

		"conv1d":            plain(nn.NewConv(rng, 2, 3, []int{3}, nodes.ConvOptions{Stride: []int{2}, Padding: []int{1}})),
		"conv2d":            plain(nn.NewConv(rng, 4, 2, []int{2, 2}, nodes.ConvOptions{Padding: []int{1}, Dilation: []int{2}, Groups: 2})),
		"conv3d":            plain(nn.NewConv(rng, 1, 2, []int{1, 2, 3}, nodes.ConvOptions{Padding: []int{0, 0, 1}})),
		"conv transpose":    plain(nn.NewConvTranspose(rng, 2, 4, []int{2, 3}, nodes.ConvOptions{Stride: []int{2}, OutputPadding: []int{1}, Groups: 2})),
		"max pool":          plain(nn.MaxPool{Size: 3, Stride: 2, Padding: 1}),
		"avg pool":          plain(nn.AvgPool{Size: 2, Padding: 1}),
		"adaptive avg pool": plain(nn.AdaptiveAvgPool{Size: 2}),

		"layer norm":               plain(nn.NewLayerNorm(2, 3)),
		"rms norm":                 plain(nn.NewRMSNorm(3)),
		"group norm":               plain(nn.NewGroupNorm(2, 4)),
		"batch norm":               plain(batchNorm),
		"batch norm in evaluation": plain(nn.NewBatchNorm(3)),

		"rnn":          plain(nn.NewRNN(rng, 3, 2, nn.RecurrentOptions{})),
		"lstm":         plain(nn.NewLSTM(rng, 3, 2, nn.RecurrentOptions{})),
		"gru":          plain(nn.NewGRU(rng, 3, 2, nn.RecurrentOptions{})),
		"stacked rnn":  withLengths(nn.NewRNN(rng, 1, 2, stacked)),
		"stacked lstm": withLengths(nn.NewLSTM(rng, 1, 2, stacked)),
		"stacked gru":  withLengths(nn.NewGRU(rng, 1, 2, stacked)),
		"packed lstm": single(packed, func(in graph.Inputs) *graph.Node {
			y, _ := packed.Run(in.Get("x"), nn.RunOptions{Starts: in.Get("starts"), Mask: in.Get("mask")})
			return y
		}),

		"causal attention":   plain(nn.NewMultiHeadAttention(rng, 4, 2, nn.AttentionOptions{Causal: true})),
		"rotary attention":   plain(nn.NewMultiHeadAttention(rng, 4, 1, nn.AttentionOptions{Causal: true, Rotary: &nn.Rotary{}})),
		"interleaved rotary": plain(nn.Rotary{Base: 100, Interleaved: true}),
		"causal block":       plain(nn.NewTransformerBlock(rng, 4, 2, nn.TransformerOptions{Hidden: 3, NormFirst: true, Causal: true, Activation: nodes.GELU})),
		"cross attention": single(cross, func(in graph.Inputs) *graph.Node {
			return cross.Attend(in.Get("x"), nn.AttendOptions{Source: in.Get("source"), KeyMask: in.Get("mask")})
		}),
		"block": single(block, func(in graph.Inputs) *graph.Node {
			return block.Attend(in.Get("x"), nn.AttendOptions{KeyMask: in.Get("mask")})
		}),

		"cross entropy":        meanOf(func(x, y *graph.Node) nn.Loss { return nn.CrossEntropy(x, y, nn.CrossEntropyOptions{}) }),
		"binary cross entropy": meanOf(nn.BinaryCrossEntropy),
		"mse":                  meanOf(nn.MSE),
		"l1":                   meanOf(nn.L1),
		"huber":                meanOf(func(x, y *graph.Node) nn.Loss { return nn.Huber(x, y, 0.5) }),
		"masked cross entropy": single(struct{}{}, func(in graph.Inputs) *graph.Node {
			options := nn.CrossEntropyOptions{Mask: in.Get("mask"), ClassWeights: []float64{0.5, 1, 2, 3}, Smoothing: 0.2}
			return nn.CrossEntropy(in.Get("x"), in.Get("y"), options).Mean()
		}),
	}
}

// record holds one case's arrays by part, and then by name.
type record map[string]array.Map

func loadRecords(t *testing.T, dtype array.DType) map[string]record {
	file, err := weights.ReadFile("testdata/golden.safetensors")
	must(t, err)
	records := map[string]record{}
	for key, value := range file.Arrays {
		path := strings.Split(key, "/")
		if records[path[0]] == nil {
			records[path[0]] = record{}
		}
		r := records[path[0]]
		if r[path[1]] == nil {
			r[path[1]] = array.Map{}
		}
		if value.DType().IsFloat() {
			value = floats(dtype, value.Float64s(), value.Shape()...)
		}
		r[path[1]][path[2]] = value
	}
	return records
}

func TestLayersMatchPyTorch(t *testing.T) {
	for _, dtype := range []array.DType{array.Float64, array.Float32} {
		records, cases := loadRecords(t, dtype), goldenCases()
		if got, want := slices.Sorted(maps.Keys(cases)), slices.Sorted(maps.Keys(records)); !slices.Equal(got, want) {
			t.Fatalf("the cases are %q, but the file has %q", got, want)
		}
		for name, c := range cases {
			mode := graph.Training
			if strings.HasSuffix(name, "in evaluation") {
				mode = graph.Evaluation
			}
			t.Run(name+"/"+dtype.String(), func(t *testing.T) { c.check(t, records[name], dtype, mode) })
		}
	}
}

func (c goldenCase) check(t *testing.T, r record, dtype array.DType, mode graph.Mode) {
	must(t, nn.Convert(c.model, dtype))
	vars := variablesOf(t, c.model)
	must(t, vars.Load(r["state"]))

	var names []string
	var want []*array.Array
	expect := func(part, name string) { names, want = append(names, part+" "+name), append(want, r[part][name]) }
	got := run(t, mode, r["in"], func(in graph.Inputs) []*graph.Node {
		g, outputs := in.Graph(), c.forward(in)
		var cotangents, targets []*graph.Node
		for i := range outputs {
			expect("out", strconv.Itoa(i))
			cotangents = append(cotangents, g.Const(r["cotangent"][strconv.Itoa(i)]))
		}
		for _, v := range vars {
			if v.Kind == nn.Parameter {
				expect("grad", v.Name)
				targets = append(targets, g.Read(v.Variable))
			}
		}
		for name := range r["ingrad"] {
			expect("ingrad", name)
			targets = append(targets, in.Get(name))
		}
		return append(outputs, autodiff.VJP(outputs, cotangents, targets)...)
	})
	for name := range r["after"] {
		expect("after", name)
		got = append(got, vars.Values()[name])
	}
	if recorded := len(r["out"]) + len(r["grad"]) + len(r["ingrad"]) + len(r["after"]); len(got) != recorded {
		t.Fatalf("got the %d arrays %q, but PyTorch gave %d", len(got), names, recorded)
	}
	for i, name := range names {
		if err := near.Array(got[i], want[i], 1); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
