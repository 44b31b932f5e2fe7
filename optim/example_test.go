package optim_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
)

// fitLine fits y = 2x + 1 without the trainer.
func fitLine(optimizer optim.Optimizer) error {
	model := nn.NewLinear(nn.NewRand(1), 1, 1)
	updater, err := optim.New(model, optimizer, optim.Options{Schedule: optim.Cosine(500, 0)})
	if err != nil {
		return err
	}
	step := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		return []*graph.Node{updater.Minimize(nn.MSE(model.Forward(in.Get("x")), in.Get("y")))}
	}, reprise.FuncOptions{Mode: graph.Training})

	batch := array.Map{
		"x": array.Must(array.FromSlice([]float32{-1, 0, 1}, 3, 1)),
		"y": array.Must(array.FromSlice([]float32{-1, 1, 3}, 3, 1)),
	}
	for range 500 {
		if _, err := step.Run(context.Background(), batch); err != nil {
			return err
		}
	}
	fmt.Printf("y = %.2fx + %.2f\n", model.Weight.Value().Float(0), model.Bias.Value().Float(0))
	return nil
}

func Example() {
	if err := fitLine(optim.Adam{LR: 0.1}); err != nil {
		log.Fatal(err)
	}
	// Output: y = 2.00x + 1.00
}

// Signum steps against the sign of a moving average of the gradient.
type Signum struct{ LR float64 }

func (s Signum) Spec() (optim.Spec, error) {
	return optim.Spec{LR: s.LR, Slots: []string{"average"}}, nil
}

func (s Signum) Begin(step optim.Step) optim.Update {
	lr := step.Cast(step.LR)
	return func(value, grad *graph.Node, slots []*graph.Node) *graph.Node {
		slots[0] = nodes.Scale(nodes.Add(slots[0], grad), 0.5)
		return nodes.Sub(value, nodes.Mul(nodes.Sign(slots[0]), lr))
	}
}

func ExampleOptimizer() {
	if err := fitLine(Signum{LR: 0.05}); err != nil {
		log.Fatal(err)
	}
	// Output: y = 2.00x + 1.00
}
