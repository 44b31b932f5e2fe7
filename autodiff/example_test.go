package autodiff_test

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

// show compiles the outputs, runs them with the input x, and prints them.
func show(x *array.Array, outputs ...*graph.Node) {
	program, err := reprise.Compile(outputs, reprise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	values, err := program.Run(context.Background(), array.Map{"x": x})
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range values {
		fmt.Printf("%.4g\n", v.Float64s())
	}
}

func Example() {
	x := graph.New().Input("x", array.Float64)
	y := nodes.Mul(x, nodes.Mul(x, x))
	dy := autodiff.Grad(y, x)[0]
	show(array.Scalar(5.0), dy, autodiff.Grad(dy, x)[0])
	// Output:
	// [75]
	// [30]
}

func ExampleHessian() {
	x := graph.New().Input("x", array.Float64, 3)
	show(array.Vector(0.0, 2, 3), autodiff.Hessian(nodes.Prod(x), x)[0][0])
	// Output: [0 3 2 3 0 0 2 0 0]
}

func ExampleJVP() {
	x := graph.New().Input("x", array.Float64, 3)
	y := nodes.CumSum(nodes.Square(x), 0)
	show(array.Vector(1.0, 2, 3), autodiff.JVP([]*graph.Node{y}, []*graph.Node{x}, []*graph.Node{nodes.OnesLike(x)})...)
	// Output: [2 6 12]
}

// The side of a Where that is not chosen is still differentiated.
func Example_safeWhere() {
	x := graph.New().Input("x", array.Float64, 2)
	ok := nodes.Greater(x, nodes.Like(x, 0))
	naive := nodes.Where(ok, nodes.Sqrt(x), x)
	safe := nodes.Where(ok, nodes.Sqrt(nodes.Where(ok, x, nodes.Like(x, 1))), x)
	show(array.Vector(-1.0, 4), autodiff.Grad(nodes.Sum(naive), x)[0], autodiff.Grad(nodes.Sum(safe), x)[0])
	// Output:
	// [NaN 0.25]
	// [1 0.25]
}

// Swish is a layer made of other nodes: x · sigmoid(β·x), with a learned β.
type Swish struct{ Beta *graph.Variable }

func (s Swish) Forward(x *graph.Node) *graph.Node {
	return nodes.Mul(x, nodes.Sigmoid(nodes.Mul(x, x.Graph().Read(s.Beta))))
}

func Example_composedLayer() {
	layer := Swish{Beta: graph.NewVariable(array.Scalar(0.0))}
	g := graph.New()
	y := layer.Forward(g.Input("x", array.Float64, 2))
	show(array.Vector(2.0, 4), y, autodiff.Grad(nodes.Sum(y), g.Read(layer.Beta))[0])
	// Output:
	// [1 2]
	// [5]
}

// Gradient clipping: the value passes unchanged, and its gradient is kept within ±1.
func ExampleCustom() {
	clipGradient := autodiff.Custom{
		Name:    "clip_gradient",
		Forward: func(in []*graph.Node) []*graph.Node { return in },
		Backward: func(b *graph.Backward) []*graph.Node {
			g := b.Grad[0]
			return []*graph.Node{nodes.Clip(g, nodes.Like(g, -1), nodes.Like(g, 1))}
		},
	}
	x := graph.New().Input("x", array.Float64, 3)
	loss := nodes.Sum(nodes.Square(clipGradient.Apply(x)[0]))
	show(array.Vector(-3, 0.25, 3), autodiff.Grad(loss, x)...)
	// Output: [-1 0.5 1]
}
