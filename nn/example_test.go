package nn_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

type MLP struct{ Hidden, Out *nn.Linear }

func (m *MLP) Forward(x *graph.Node) *graph.Node {
	return m.Out.Forward(nodes.ReLU(m.Hidden.Forward(x)))
}

func Example() {
	rng := nn.NewRand(1)
	model := &MLP{nn.NewLinear(rng, 784, 256), nn.NewLinear(rng, 256, 10)}
	vars, err := nn.Variables(model)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(vars)
	// Output:
	// name           type              elements  role
	// hidden.weight  float32[256 784]  200704    trainable
	// hidden.bias    float32[256]      256       trainable
	// out.weight     float32[10 256]   2560      trainable
	// out.bias       float32[10]       10        trainable
	// 203530 parameters, 203530 trainable, 0.81 MB
}

func ExampleRecurrent_Run() {
	gru := nn.NewGRU(nn.NewRand(1), 8, 16, nn.RecurrentOptions{Layers: 2, Bidirectional: true})
	encode := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		y, final := gru.Run(in.Get("x"), nn.RunOptions{Lengths: in.Get("x.lengths")})
		return []*graph.Node{y, final.H}
	}, reprise.FuncOptions{Mode: graph.Evaluation})

	batch := array.Map{"x": array.Zeros(array.Float32, 3, 10, 8), "x.lengths": array.Vector[int64](10, 4, 7)}
	out, err := encode.Run(context.Background(), batch)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0].Shape(), out[1].Shape())
	// Output: [3 10 32] [4 3 16]
}
