package train_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/weights"
)

func ExampleFit() {
	ctx := context.Background()
	reader, err := data.NewReader(data.FromArrays(array.Map{
		"x": array.Must(array.FromSlice([]float32{0, 1, 2, 3}, 4, 1)),
		"y": array.Must(array.FromSlice([]float32{1, 3, 5, 7}, 4, 1)),
	}), data.Config{BatchSize: 2})
	if err != nil {
		log.Fatal(err)
	}

	model := nn.NewLinear(nn.NewRand(1), 1, 1)
	loss := func(in graph.Inputs) nn.Loss {
		return nn.MSE(model.Forward(in.Get("x")), in.Get("y"))
	}
	result, err := train.Fit(ctx, model, loss, reader, train.Config{
		Optimizer: optim.SGD{LR: 0.05},
		Epochs:    200,
		Output:    io.Discard,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d steps, loss %.3f\n", result.Steps, result.Train["loss"])

	predictions, err := train.Predict(ctx, func(in graph.Inputs) []*graph.Node {
		return []*graph.Node{model.Forward(in.Get("x"))}
	}, reader, train.PredictOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", predictions[0].Float64s())
	// Output:
	// 400 steps, loss 0.000
	// [1.00 3.00 5.00 7.00]
}

// In a loop of your own, one struct saves the model with its optimizer.
func ExampleSave() {
	type state struct {
		Model *nn.Linear
		Opt   *optim.Updater
	}
	model := nn.NewLinear(nn.NewRand(1), 2, 1)
	updater, err := optim.New(model, optim.SGD{Momentum: 0.9}, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	dir, _ := os.MkdirTemp("", "run")
	defer os.RemoveAll(dir)

	all := state{model, updater}
	fmt.Println(train.Save(dir, all, train.SaveOptions{Metadata: map[string]string{"note": "first try"}}))
	fmt.Println(train.LoadMetadata(dir))
	fmt.Println(train.Load(dir, all))
	saved, _ := weights.ReadFile(filepath.Join(dir, train.ModelFile))
	fmt.Println(slices.Sorted(maps.Keys(saved.Arrays)))
	// Output:
	// <nil>
	// map[note:first try] <nil>
	// <nil>
	// [model.bias model.weight opt.bias.momentum_buffer opt.lr_factor opt.step opt.weight.momentum_buffer]
}
