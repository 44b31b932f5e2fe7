package arch

import (
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

var (
	tinyModels    = strings.Fields("bert distilbert roberta xlm-roberta gpt2 llama qwen2 vit resnet resnet-basic")
	recordedTasks = map[string]Task{
		"features": Features, "classify": Classify, "image": Classify, "tokens": ClassifyTokens, "span": AnswerSpan, "mask": FillMask, "next": PredictNext,
	}
)

func TestOutputsAndGradientsAreThoseOfTransformers(t *testing.T) {
	for _, model := range tinyModels {
		t.Run(model, func(t *testing.T) {
			recorded, sums := tiny(model).arrays("recorded.safetensors"), array.Map{}
			for head, task := range recordedTasks {
				if want := recorded["out."+head]; want != nil {
					n := must(Load(t.Context(), tiny(model), Options{Task: task}))
					agree(t, head, outputOf(t, n, model), want)
					if task != Features {
						addGradients(t, sums, n, recorded)
					}
				}
			}
			for name, want := range recorded {
				if name, ok := strings.CutPrefix(name, "grad."); ok {
					agree(t, "the gradient of "+name, sums[name], want)
					delete(sums, name)
				}
			}
			for name, got := range sums {
				agree(t, "the gradient of "+name, got, array.Zeros(got.DType(), got.Shape()...))
			}
		})
	}
}

// addGradients leaves the gradients in the network, so as to export them as the files would hold them.
func addGradients(t *testing.T, sums array.Map, n *Network, recorded array.Map) {
	g, vars := graph.NewWithMode(graph.Evaluation), must(nn.Variables(n))
	var targets []*graph.Node
	for _, v := range vars.Trainable() {
		targets = append(targets, g.Read(v))
	}
	gradients := run(t, autodiff.Grad(nodes.Sum(nodes.Sin(n.Logits(recordedInput(g, recorded)))), targets...)...)
	for _, v := range vars {
		check(v.Variable.Set(array.Zeros(v.Variable.Type().DType, v.Variable.Type().Shape...)))
	}
	check(graph.Restore(vars.Trainable(), gradients))
	for name, gradient := range must(n.export(t.Context())) {
		for i := 0; sums[name] != nil && i < gradient.Size(); i++ {
			gradient.SetFloat(i, gradient.Float(i)+sums[name].Float(i))
		}
		sums[name] = gradient
	}
}

func TestPackedRowsHaveTheStatesAndGradientsOfSeparateTexts(t *testing.T) {
	for _, model := range []string{"roberta", "llama"} {
		n := must(Load(t.Context(), tiny(model).with(t, `"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0`), Options{Task: Features}))
		table := must(nn.Variables(n))[0].Variable
		for _, mode := range []graph.Mode{graph.Evaluation, graph.Training} {
			g := graph.NewWithMode(mode)
			row := func(values ...int64) *graph.Node { return g.Const(must(array.FromSlice(values, 1, len(values)))) }
			packed := n.Hidden(Input{IDs: row(5, 1, 7, 8, 9), Positions: row(0, 1, 2, 0, 1), Segments: row(1, 1, 1, 2, 2)})
			apart := nodes.Concat(1, n.Hidden(Input{IDs: row(5, 1, 7)}), n.Hidden(Input{IDs: row(8, 9)}))
			gradient := func(y *graph.Node) *graph.Node { return autodiff.Grad(nodes.Sum(nodes.Sin(y)), g.Read(table))[0] }
			results := run(t, packed, apart, gradient(packed), gradient(apart))
			agree(t, model+"'s states", results[0], results[1])
			agree(t, model+"'s gradient", results[2], results[3])
		}
	}
}
