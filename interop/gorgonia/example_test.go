package gorgonia_test

import (
	"context"
	"fmt"
	"log"

	gg "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/interop/gorgonia"
)

func Example() {
	g := gg.NewGraph()
	x := gg.NewVector(g, tensor.Float64, gg.WithShape(2), gg.WithName("x"))
	w := gg.NewMatrix(g, tensor.Float64, gg.WithShape(3, 2), gg.WithName("w"), gg.WithInit(gg.RangedFrom(0)))
	y := gg.Must(gg.Mul(w, x))

	model, err := gorgonia.Import(gg.Nodes{y}, gorgonia.Options{Weights: gg.Nodes{w}})
	if err != nil {
		log.Fatal(err)
	}
	out, err := reprise.NewFunc(model.Build, reprise.FuncOptions{}).Run(context.Background(), array.Map{"x": array.Vector(10.0, 1)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0])
	// Output: float64[3] [1 23 45]
}
