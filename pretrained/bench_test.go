package pretrained

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/pretrained/arch"
)

// bench/compare/pretrained_peers.py does the same work as these benchmarks.

const gpt2 = "openai-community/gpt2"

// mixedSentences have 3 to 61 words, and are more often short.
func mixedSentences() []string {
	words := strings.Fields("the colours of thin transparent plates depend upon their thickness and upon how obliquely light falls on them")
	sentences := make([]string, 256)
	for i := range sentences {
		length := 3 + (i*37%59)*(i*37%59)/58
		for j := range length {
			sentences[i] += " " + words[(i+j*7)%len(words)]
		}
	}
	return sentences
}

func BenchmarkEmbed(b *testing.B) {
	needHub(b)
	for _, noCopies := range []bool{false, true} {
		b.Run(fmt.Sprint("NoWeightCopies=", noCopies), func(b *testing.B) {
			m, sentences := must(Load(b.Context(), miniLM, Options{Compile: reprise.Options{NoWeightCopies: noCopies}})), mixedSentences()
			must(m.Embed(b.Context(), sentences, EmbedOptions{}))
			for b.Loop() {
				must(m.Embed(b.Context(), sentences, EmbedOptions{}))
			}
			b.ReportMetric(float64(b.N*len(sentences))/b.Elapsed().Seconds(), "sentences/s")
		})
	}
}

func BenchmarkGenerate(b *testing.B) {
	needHub(b)
	for name, storage := range map[string]arch.Storage{"float32": arch.Float32, "int8": arch.Int8} {
		b.Run(name, func(b *testing.B) {
			m, options := must(Load(b.Context(), gpt2, Options{Network: arch.Options{Storage: storage}})), GenerateOptions{Tokens: 64, NoStop: true}
			prompt := []string{"The colours of thin plates"}
			must(collect(m.Generate(b.Context(), prompt, GenerateOptions{Tokens: 2})))
			for b.Loop() {
				must(collect(m.Generate(b.Context(), prompt, options)))
			}
			b.ReportMetric(float64(b.N*options.Tokens)/b.Elapsed().Seconds(), "tokens/s")
		})
	}
}

func BenchmarkStep(b *testing.B) {
	needHub(b)
	numbers := func(dtype array.DType, below int, shape ...int) *array.Array {
		a := array.Zeros(dtype, shape...)
		for i := range a.Size() {
			a.SetFloat(i, float64(i*7919%below))
		}
		return a
	}
	for _, c := range []struct {
		name, model string
		task        arch.Task
		batch       array.Map
	}{
		{"minilm", miniLM, arch.Classify, array.Map{
			"x": numbers(array.Int64, 30000, 16, 64), "mask": numbers(array.Bool, 4096, 16, 64), "y": numbers(array.Int64, 2, 16),
		}},
		{"gpt2", gpt2, arch.PredictNext, array.Map{"x": numbers(array.Int64, 50000, 4, 128), "y": numbers(array.Int64, 50001, 4, 128)}},
		{"resnet", "microsoft/resnet-50", arch.Classify, array.Map{"x": numbers(array.Float32, 3, 8, 3, 224, 224), "y": numbers(array.Int64, 1000, 8)}},
	} {
		b.Run(c.name, func(b *testing.B) {
			n := must(Load(b.Context(), c.model, Options{Network: arch.Options{Task: c.task, NewHead: true}})).Network
			updater, key := must(optim.New(n, optim.AdamW{LR: 5e-5}, optim.Options{ClipNorm: 1})), nodes.NewRandomKey(1)
			step := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
				nodes.DrawFrom(in.Graph(), key)
				input := arch.Input{IDs: in.Get("x")}
				if n.MaxLength == 0 {
					input = arch.Input{Pixels: in.Get("x")}
				} else if in.Has("mask") {
					input.Mask = in.Get("mask")
				}
				return []*graph.Node{updater.Minimize(nn.CrossEntropy(n.Logits(input), in.Get("y"), nn.CrossEntropyOptions{}))}
			}, reprise.FuncOptions{Mode: graph.Training})
			must(step.Run(b.Context(), c.batch))
			for b.Loop() {
				must(step.Run(b.Context(), c.batch))
			}
		})
	}
}
