package xla_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/xla"
)

func ExampleOpen() {
	device, err := xla.Open("cuda", xla.Options{})
	if err != nil {
		log.Print(err) // It says what to install. The zero device is the CPU.
	}
	x := graph.New().Input("x", array.Float32, 3)
	program, err := reprise.Compile([]*graph.Node{nodes.Sum(nodes.Square(x))}, reprise.Options{Device: device})
	if err != nil {
		log.Fatal(err)
	}
	outputs, err := program.Run(context.Background(), array.Map{"x": array.Vector[float32](1, 2, 3)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outputs[0].Float(0))
	// Output: 14
}
