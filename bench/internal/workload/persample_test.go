package workload_test

import (
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/bench/internal/workload"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// BenchmarkPerSampleGradients gives each of 64 examples its own gradient. bench/compare/peers/per_sample.py does so with torch.func.
func BenchmarkPerSampleGradients(b *testing.B) {
	const rows = 64
	for _, name := range []string{"mlp", "cnn"} {
		b.Run(name, func(b *testing.B) {
			job, g := warmJob(b, workload.Config{Name: name}), graph.NewWithMode(graph.Training)
			inputs := array.Map{"xs": array.Must(job.Data["x"][0].Rows(0, rows)), "ys": array.Must(job.Data["y"][0].Rows(0, rows))}
			batchesOfOne := func(name string) *graph.Node {
				return nodes.Unsqueeze(g.Input(name, inputs[name].DType(), inputs[name].Shape()...), 1)
			}
			grads := nodes.Vmap(func(row ...*graph.Node) []*graph.Node {
				loss := nn.CrossEntropy(job.Layers.Forward(row[0]), row[1], nn.CrossEntropyOptions{})
				return autodiff.Grad(loss.Sum, lists.Map(job.Model.All(), g.Read)...)
			})(batchesOfOne("xs"), batchesOfOne("ys"))
			program, err := reprise.Compile(grads, reprise.Options{})
			if err != nil {
				b.Fatal(err)
			}
			outputs := lists.Map(program.Outputs(), func(t graph.Type) *array.Array { return array.Zeros(t.DType, t.Shape...) })
			for b.Loop() {
				if err := program.RunInto(b.Context(), inputs, outputs); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
