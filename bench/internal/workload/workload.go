// Package workload defines the benchmark's jobs. Each is built through the
// public API, in float32, as a user would write it.
package workload

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
)

// Compared lists the workloads that other frameworks are timed on too.
var Compared = []string{"gemm", "mlp-small", "mlp", "cnn", "lstm", "cell", "gpt", "bert", "resnet", "recsys", "mlp-odd", "mlp-one", "mlp-wide"}

// ComparedOnGPU is Compared for a GPU. It lacks gemm, which would time only the copies there and back.
var ComparedOnGPU = slices.Concat(Compared[1:], []string{"gpt2"})

// Names lists every workload.
var Names = append(slices.Clip(Compared), "gpt2", "lstm-batched", "bigru", "bigru-batched", "scan", "unet", "unroll", "matvec")

// Config chooses a workload.
type Config struct {
	Name    string
	Steps   int // the length of the sequences; 0 is the workload's own
	Options reprise.Options
	Forward bool    // whether a step only computes the loss
	Weights Weights // Any but Float32 are frozen, and so imply Forward.
}

// Job is a compiled workload, with the data that its steps cycle through.
type Job struct {
	Program *reprise.Program

	// Model holds the weights, and State the optimizer's variables.
	Model, State nn.Vars

	// Layers is the model, if that is one layer.
	Layers nn.Layer

	// Loss is what the job minimizes, if it trains.
	Loss func(in graph.Inputs) nn.Loss

	// Data holds the values that each input takes in turn.
	Data map[string][]*array.Array

	// BuildTime runs from the first node built to a runnable program.
	BuildTime time.Duration

	step    int
	inputs  array.Map
	outputs []*array.Array
}

// maxSteps keeps a mistyped length from exhausting memory.
const maxSteps = 200_000

// New builds and compiles a workload.
func New(config Config) (*Job, error) {
	if config.Steps < 0 || config.Steps > maxSteps {
		return nil, errors.Errorf("%d steps: want 1 to %d", config.Steps, maxSteps)
	}
	rng := nn.NewRand(0)
	if (config.Name == "unroll" || config.Name == "gemm") && (config.Forward || config.Weights != Float32) {
		return nil, errors.Errorf("workload %s has no model to run forward", config.Name)
	}
	if config.Name == "unroll" {
		return newUnroll(rng, config)
	}
	if build := sequenceTasks[config.Name]; build != nil {
		return build(rng, config.Steps).compile(config)
	}
	build := fixedTasks[config.Name]
	switch {
	case build == nil && config.Name != "gemm" && config.Name != "matvec":
		return nil, errors.Errorf("unknown workload %q: want one of %q", config.Name, Names)
	case config.Steps != 0:
		return nil, errors.Errorf("workload %s has no sequences, so it takes no number of steps", config.Name)
	case config.Name == "matvec":
		return newMatVec(rng, config)
	case build == nil:
		return newGemm(rng, config.Options)
	}
	return build(rng).compile(config)
}

// compile builds the job's graph for the types of its data.
func (j *Job) compile(mode graph.Mode, options reprise.Options, build func(in graph.Inputs) []*graph.Node) error {
	types := map[string]graph.Type{}
	for name, values := range j.Data {
		types[name] = graph.TypeOf(values[0])
	}
	start := time.Now()
	program, err := reprise.Compile(build(graph.NewWithMode(mode).Inputs(types)), options)
	if err != nil {
		return err
	}
	j.Program, j.BuildTime, j.inputs = program, time.Since(start), array.Map{}
	for _, t := range program.Outputs() {
		j.outputs = append(j.outputs, array.Zeros(t.DType, t.Shape...))
	}
	return nil
}

// Step runs one step, and returns the first element of its first output: the loss.
func (j *Job) Step(ctx context.Context) (float64, error) {
	for name, values := range j.Data {
		j.inputs[name] = values[j.step%len(values)]
	}
	j.step++
	if err := j.Program.RunInto(ctx, j.inputs, j.outputs); err != nil {
		return 0, err
	}
	return j.outputs[0].Float(0), nil
}

// Steps returns the number of steps taken.
func (j *Job) Steps() int { return j.step }

// VariableBytes returns the memory of the weights and the optimizer's state.
func (j *Job) VariableBytes() int {
	bytes := 0
	for _, v := range append(j.Model.All(), j.State.All()...) {
		bytes += v.Type().Bytes()
	}
	return bytes
}

// DataBytes returns the memory of the inputs and outputs.
func (j *Job) DataBytes() int {
	bytes := bytesOf(j.outputs)
	for _, values := range j.Data {
		bytes += bytesOf(values)
	}
	return bytes
}

func bytesOf(arrays []*array.Array) int {
	bytes := 0
	for _, a := range arrays {
		bytes += len(a.Bytes())
	}
	return bytes
}

// normals returns count arrays of standard normal values.
func normals(rng *rand.Rand, count int, shape ...int) []*array.Array {
	arrays := make([]*array.Array, count)
	for i := range arrays {
		arrays[i] = array.Zeros(array.Float32, shape...)
		nn.Normal(0, 1)(rng, arrays[i])
	}
	return arrays
}

// integers returns count arrays of values in [low, high).
func integers(rng *rand.Rand, count, low, high int, shape ...int) []*array.Array {
	arrays := make([]*array.Array, count)
	for i := range arrays {
		arrays[i] = array.Zeros(array.Int64, shape...)
		values := array.Data[int64](arrays[i])
		for k := range values {
			values[k] = int64(low + rng.IntN(high-low))
		}
	}
	return arrays
}
