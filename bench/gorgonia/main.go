// Gorgonia times a training step of a model that is written for Gorgonia: on its
// own tape machine, on that with Reprise's BLAS, or imported into Reprise.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/pkg/errors"
	gg "gorgonia.org/gorgonia"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/bench/internal/measure"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/exprmodel"
	"github.com/reprise-ml/reprise/interop/gorgonia"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
)

// rate is low because the batch never changes, and a loss near zero would breed subnormal numbers.
const rate = 1e-6

var workloads = map[string]func() *exprmodel.Model{
	"mlp-small": func() *exprmodel.Model { return exprmodel.MLP(32, gg.Tanh, 64, 64, 64, 10) },
	"mlp":       func() *exprmodel.Model { return exprmodel.MLP(128, gg.Rectify, 784, 512, 256, 10) },
	"cnn":       func() *exprmodel.Model { return exprmodel.ConvNet(64, 28, []int{32, 64}, 128, 10) },
	"lstm":      func() *exprmodel.Model { return exprmodel.LSTM(32, 64, 96, 64, 256) },
}

var engines = map[string]func(*exprmodel.Model) (measure.Step, error){
	"tape": onTape,
	"blas": func(m *exprmodel.Model) (measure.Step, error) {
		gg.Use(gorgonia.BLAS())
		return onTape(m)
	},
	"imported": imported,
}

func main() {
	workload := flag.String("workload", "mlp", "mlp-small, mlp, cnn or lstm")
	engine := flag.String("engine", "tape", "tape, blas or imported")
	seconds := flag.Float64("seconds", 3, "how long to time")
	threads := flag.Int("threads", 2, "GOMAXPROCS")
	flag.Parse()
	log.SetFlags(0)
	runtime.GOMAXPROCS(*threads)
	if err := run(*workload, *engine, time.Duration(*seconds*float64(time.Second))); err != nil {
		log.Fatal(err)
	}
}

func run(workload, engine string, duration time.Duration) error {
	if workloads[workload] == nil || engines[engine] == nil {
		return errors.Errorf("no workload %q on an engine %q; see -h", workload, engine)
	}
	step, err := engines[engine](workloads[workload]())
	if err != nil {
		return err
	}
	result := measure.Result{Peer: "gorgonia " + engine, Version: "0.9.18", Workload: workload, Threads: runtime.GOMAXPROCS(0)}
	if err := result.Warm(step); err != nil {
		return err
	}
	if err := result.Time(step, duration); err != nil {
		return err
	}
	result.PeakRSSMB = measure.PeakRSSMB()
	return json.NewEncoder(os.Stdout).Encode(result)
}

func onTape(m *exprmodel.Model) (measure.Step, error) {
	var loss gg.Value
	gg.Read(m.Loss, &loss)
	if _, err := gg.Grad(m.Loss, m.Weights...); err != nil {
		return nil, err
	}
	machine, solver := gg.NewTapeMachine(m.Graph, gg.BindDualValues(m.Weights...)), gg.NewAdamSolver(gg.WithLearnRate(rate))
	return func() (float64, error) {
		defer machine.Reset()
		if err := machine.RunAll(); err != nil {
			return 0, err
		}
		return float64(loss.Data().(float32)), solver.Step(gg.NodesToValueGrads(m.Weights))
	}, nil
}

func imported(m *exprmodel.Model) (measure.Step, error) {
	model, err := gorgonia.Import(gg.Nodes{m.Loss}, gorgonia.Options{Weights: m.Weights})
	if err != nil {
		return nil, err
	}
	updater, err := optim.New(model, optim.Adam{LR: rate}, optim.Options{})
	if err != nil {
		return nil, err
	}
	inputs, err := gorgonia.FromTensors(m.Tensors())
	if err != nil {
		return nil, err
	}
	program, err := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		outputs := model.Build(in)
		updater.Minimize(nn.Loss{Sum: outputs[0], Weight: nodes.Like(outputs[0], 1)})
		return outputs
	}, reprise.FuncOptions{}).Program(inputs)
	loss := []*array.Array{array.Scalar[float32](0)}
	return func() (float64, error) {
		err := program.RunInto(context.Background(), inputs, loss)
		return loss[0].Float(0), err
	}, err
}
