// Customop differentiates a layer norm that is defined outside the library, in
// package layernorm.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/examples/customop/layernorm"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func main() {
	g := graph.New()
	x := g.Input("x", array.Float32, 4)
	y := layernorm.Apply(x, nodes.OnesLike(x), nodes.ZerosLike(x))
	program, err := reprise.Compile([]*graph.Node{y, autodiff.Grad(nodes.Index(y, 0, 0), x)[0]}, reprise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	out, err := program.Run(context.Background(), array.Map{"x": array.Vector[float32](1, 2, 3, 4)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("y        %.3f\n", out[0].Float64s())
	fmt.Printf("dy[0]/dx %.3f\n", out[1].Float64s())
}
