package reprise_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func Example() {
	g := graph.New()
	x := g.Input("x", array.Float64)
	y := nodes.Mul(x, nodes.Mul(x, x))
	dy := autodiff.Grad(y, x)[0]
	program, err := reprise.Compile([]*graph.Node{dy, autodiff.Grad(dy, x)[0]}, reprise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	out, err := program.Run(context.Background(), array.Map{"x": array.Scalar(5.0)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0].Float(0), out[1].Float(0))
	// Output: 75 30
}

func ExampleFunc() {
	centre := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		x := in.Get("x")
		return []*graph.Node{nodes.Sub(x, nodes.Mean(x))}
	}, reprise.FuncOptions{})
	for _, x := range []*array.Array{array.Vector(1.0, 3), array.Vector(1.0, 2, 6)} {
		out, err := centre.Run(context.Background(), array.Map{"x": x})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(out[0])
	}
	// Output:
	// float64[2] [-1 1]
	// float64[3] [-2 -1 3]
}
