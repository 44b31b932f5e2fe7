package forest_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
)

func Example() {
	trees, err := forest.ReadFile("testdata/xgboost_dart.json")
	if err != nil {
		log.Fatal(err)
	}
	discretizer := forest.NewDiscretizer(trees, forest.LeafMode)
	linear := forest.NewSparseLinear(rand.New(rand.NewPCG(1, 1)), trees.Nodes(), 1)

	x := graph.New().Input("x", array.Float32, trees.Features())
	features := discretizer.Forward(x)
	program, err := reprise.Compile([]*graph.Node{features.IDs, linear.Forward(features), trees.Scores(x)}, reprise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	out, err := program.Run(context.Background(), array.Map{"x": array.Vector(float32(math.NaN()), 0, 1.5, 3, 40)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v, logits %v, score %.4f\n", out[0], out[1].Shape(), out[2].Float(0))
	// Output: int64[2] [6 21], logits [1], score -0.4329
}
