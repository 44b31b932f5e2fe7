package outline_test

import (
	"fmt"
	"log"

	"github.com/reprise-ml/reprise/outline"
)

func Example() {
	// Three layers of relu(matmul(x, w)), each with its own weight from outside.
	const matmul, relu = 0, 1
	var ops []outline.Op
	x := outline.Value{Op: -1}
	for layer := range 3 {
		weight := outline.Value{Op: -2 - layer}
		ops = append(ops,
			outline.Op{Kind: matmul, Inputs: []outline.Value{x, weight}, Cost: 10},
			outline.Op{Kind: relu, Inputs: []outline.Value{{Op: len(ops)}}, Cost: 1},
		)
		x = outline.Value{Op: len(ops) - 1}
	}
	matches, err := outline.Find(ops, outline.Options{CallCost: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(matches, outline.Size(len(ops), matches))
	// Output: [2 | [0, 2, 4]] 5
}
