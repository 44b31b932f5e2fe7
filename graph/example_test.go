package graph_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

// A variable keeps its value from run to run.
func Example() {
	total := graph.NewVariable(array.Scalar(0.0))

	g := graph.New()
	sum := nodes.Add(g.Read(total), g.Input("x", array.Float64))
	g.Assign(total, sum)
	program, err := reprise.Compile([]*graph.Node{sum}, reprise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, x := range []float64{1, 2, 3} {
		if _, err := program.Run(context.Background(), array.Map{"x": array.Scalar(x)}); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(total.Value())
	// Output: float64[] [6]
}

// The first fault sticks to the graph, and building goes on.
func ExampleGraph_Err() {
	g := graph.New()
	y := nodes.Tanh(nodes.Add(g.Input("a", array.Float32, 2), g.Input("b", array.Int64, 2)))

	var fault *graph.Error
	if errors.As(g.Err(), &fault) {
		fmt.Println(y.Valid(), fault.Op, fault.Inputs)
	}
	// Output: false add [float32[2] int64[2]]
}

var atanOp = graph.Register(graph.Op{
	Name: "example.atan",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
		if in[0].DType != array.Float64 {
			return nil, errors.New("the operand must be float64")
		}
		return in[:1], nil
	},
	Forward: func(c *graph.Call) error {
		y := graph.Data[float64](c.Out[0])
		for i, x := range graph.Data[float64](c.In[0]) {
			y[i] = math.Atan(x)
		}
		return nil
	},
	Backward: func(b *graph.Backward) []*graph.Node {
		return []*graph.Node{nodes.Div(b.Grad[0], nodes.Shift(nodes.Square(b.In[0]), 1))}
	},
})

func Atan(x *graph.Node) *graph.Node { return graph.Apply(atanOp, nil, x) }

// A new op, checked and then differentiated.
func ExampleRegister() {
	if err := optest.Verify(Atan, optest.Options{}, optest.NewRandom(1).Normal(2, 3)); err != nil {
		log.Fatal(err)
	}
	x := graph.New().Input("x", array.Float64)
	program, err := reprise.Compile(autodiff.Grad(Atan(x), x), reprise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(program.Run(context.Background(), array.Map{"x": array.Scalar(2.0)}))
	// Output: [float64[] [0.2]] <nil>
}
