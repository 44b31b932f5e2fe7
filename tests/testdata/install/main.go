// Command install is the training job that .ci/install builds outside the
// checkout. It learns exclusive or, and fails unless it has.
package main

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

func main() {
	table := data.FromArrays(array.Map{
		"x": must(array.FromSlice([]float32{0, 0, 0, 1, 1, 0, 1, 1}, 4, 2)),
		"y": array.Vector[int64](0, 1, 1, 0),
	})
	reader := must(data.NewReader(table, data.Config{}))

	rng := nn.NewRand(1)
	model := nn.Sequential{nn.NewLinear(rng, 2, 8), nn.Func(nodes.Tanh), nn.NewLinear(rng, 8, 2)}
	loss := func(in graph.Inputs) nn.Loss {
		return nn.CrossEntropy(model.Forward(in.Get("x")), in.Get("y"), nn.CrossEntropyOptions{})
	}
	result := must(train.Fit(context.Background(), model, loss, reader, train.Config{
		Optimizer: optim.Adam{LR: 0.05}, Steps: 200, Output: io.Discard,
	}))
	if got := result.Train["loss"]; got <= 0 || got > 0.01 {
		log.Fatalf("the model has not learned: %v", result.Train)
	}
	fmt.Printf("%d steps, %v\n", result.Steps, result.Train)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
