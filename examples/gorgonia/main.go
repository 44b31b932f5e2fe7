// Gorgonia takes a classifier that was written for Gorgonia, trains it on
// Reprise from Gorgonia's tensors, and hands the weights back.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"

	gg "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/interop/gorgonia"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

const batch, hidden = 256, 16

func main() {
	epochs := flag.Int("epochs", 30, "passes over the data")
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout, *epochs); err != nil {
		log.Fatal(err)
	}
}

// points returns random points, labelled 1 where their coordinates agree in sign.
func points(rng *rand.Rand, count int) map[string]tensor.Tensor {
	xs, ys := make([]float64, 2*count), make([]float64, count)
	for i := range ys {
		if xs[2*i], xs[2*i+1] = rng.NormFloat64(), rng.NormFloat64(); xs[2*i]*xs[2*i+1] > 0 {
			ys[i] = 1
		}
	}
	return map[string]tensor.Tensor{
		"x": tensor.New(tensor.WithShape(count, 2), tensor.WithBacking(xs)),
		"y": tensor.New(tensor.WithShape(count, 1), tensor.WithBacking(ys)),
	}
}

// classifier builds the error of a network with one hidden layer on some points.
func classifier(g *gg.ExprGraph, points map[string]tensor.Tensor) (cost *gg.Node, weights gg.Nodes) {
	x, y := gg.NodeFromAny(g, points["x"], gg.WithName("x")), gg.NodeFromAny(g, points["y"], gg.WithName("y"))
	w1 := gg.NewMatrix(g, tensor.Float64, gg.WithShape(2, hidden), gg.WithName("w1"), gg.WithInit(gg.GlorotU(1)))
	w2 := gg.NewMatrix(g, tensor.Float64, gg.WithShape(hidden, 1), gg.WithName("w2"), gg.WithInit(gg.GlorotU(1)))
	guess := gg.Must(gg.Sigmoid(gg.Must(gg.Mul(gg.Must(gg.Rectify(gg.Must(gg.Mul(x, w1)))), w2))))
	return gg.Must(gg.Mean(gg.Must(gg.Square(gg.Must(gg.Sub(guess, y)))))), gg.Nodes{w1, w2}
}

func run(ctx context.Context, out io.Writer, epochs int) error {
	// The program as it was, with a batch that training will not see.
	rng := rand.New(rand.NewPCG(1, 1))
	g, test := gg.NewGraph(), points(rng, batch)
	cost, weights := classifier(g, test)

	model, err := gorgonia.Import(gg.Nodes{cost}, gorgonia.Options{Weights: weights})
	if err != nil {
		return err
	}
	arrays, err := gorgonia.FromTensors(points(rng, 16*batch))
	if err != nil {
		return err
	}
	reader, err := data.NewReader(data.FromArrays(arrays), data.Config{BatchSize: batch, DropLast: true})
	if err != nil {
		return err
	}
	loss := func(in graph.Inputs) nn.Loss {
		mean := model.Build(in)[0]
		return nn.Loss{Sum: mean, Weight: nodes.Like(mean, 1)} // all batches are of one size
	}
	if _, err := train.Fit(ctx, model, loss, reader, train.Config{Optimizer: optim.Adam{LR: 0.02}, Epochs: epochs, Output: out}); err != nil {
		return err
	}
	if err := model.WriteBack(); err != nil {
		return err
	}

	machine := gg.NewTapeMachine(g)
	defer machine.Close()
	if err := machine.RunAll(); err != nil {
		return err
	}
	fmt.Fprintf(out, "in Gorgonia again, test error %.4f\n", cost.Value().Data())
	return nil
}
