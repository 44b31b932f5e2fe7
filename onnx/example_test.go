package onnx_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/onnx"
)

func Example() {
	ctx := context.Background()
	model, err := onnx.Load(ctx, "testdata/gpt.onnx", onnx.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ids := array.Must(array.FromSlice([]int64{3, 1, 4, 1, 5}, 1, 5))
	out, err := model.Run(ctx, array.Map{"x": ids})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Inputs(), out[0].Shape())
	// Output: [x int64[batch length]] [1 5 11]
}

func ExampleModel_Build() {
	model, err := onnx.Load(context.Background(), "testdata/mlp.onnx", onnx.Options{})
	if err != nil {
		log.Fatal(err)
	}
	g := graph.New()
	x := g.Input("x", array.Float32, 32, 6)
	y := model.Build(g, map[string]*graph.Node{"x": x})[0]
	gradients := autodiff.Grad(nodes.Sum(y), x, g.Read(model.Parameters["0.weight"]))
	fmt.Println(gradients[0].Type(), gradients[1].Type())
	// Output: float32[32 6] float32[8 6]
}

func ExampleImporter() {
	swish := onnx.Importer{Build: func(n *onnx.Node) []*graph.Node {
		x := n.Input(0)
		return []*graph.Node{nodes.Mul(x, nodes.Sigmoid(nodes.Scale(x, n.Float("alpha", 1))))}
	}}
	options := onnx.Options{Importers: map[string]onnx.Importer{"com.example.Swish": swish}}

	ctx := context.Background()
	file := modelOf(input("x", floatType, "2"), output("y"), node("y = com.example.Swish x"))
	_, err := onnx.Parse(ctx, file, onnx.Options{})
	fmt.Println(err)
	model, err := onnx.Parse(ctx, file, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Run(ctx, array.Map{"x": array.Vector[float32](0, 100)}))
	// Output:
	// the model needs what is not supported: operator com.example.Swish
	// [float32[2] [0 100]] <nil>
}
