package nodes_test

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

// show compiles the outputs, runs them and prints them.
func show(inputs array.Map, outputs ...*graph.Node) {
	program, err := reprise.Compile(outputs, reprise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	values, err := program.Run(context.Background(), inputs)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(values)
}

func Example() {
	g := graph.New()
	x := g.Input("x", array.Float32, 2, 3)
	centred := nodes.Sub(x, nodes.KeepDims(nodes.Mean, x, -1))

	show(array.Map{"x": array.Must(array.FromSlice([]float32{1, 2, 3, 0, 0, 6}, 2, 3))}, nodes.ReLU(centred))
	// Output:
	// [float32[2 3]
	// [[0 0 1]
	//  [0 0 4]]]
}

func ExampleScan() {
	g := graph.New()
	rewards, discount := g.Input("rewards", array.Float64, 3), g.Input("discount", array.Float64)
	final, outputs := nodes.Scan([]*graph.Node{nodes.Like(discount, 0)}, []*graph.Node{rewards},
		func(states, rows []*graph.Node) (next, outputs []*graph.Node) {
			total := nodes.Add(nodes.Mul(states[0], discount), rows[0])
			return []*graph.Node{total}, []*graph.Node{total}
		}, nodes.ScanOptions{})
	slope := autodiff.Grad(final[0], discount)[0]

	show(array.Map{"rewards": array.Vector(4.0, 2, 1), "discount": array.Scalar(0.5)}, outputs[0], slope)
	// Output: [float64[3] [4 4 3] float64[] [6]]
}

func ExampleCond() {
	x := graph.New().Input("x", array.Float64)
	y := nodes.Cond(nodes.Greater(x, nodes.Like(x, 0)),
		func() []*graph.Node { return []*graph.Node{nodes.Sqrt(x)} },
		func() []*graph.Node { return []*graph.Node{x} })[0]

	show(array.Map{"x": array.Scalar(-4.0)}, y, autodiff.Grad(y, x)[0])
	// Output: [float64[] [-4] float64[] [1]]
}

func ExampleDrawFrom() {
	g := graph.NewWithMode(graph.Training)
	nodes.DrawFrom(g, nodes.NewRandomKey(1))
	y := nodes.Dropout(nodes.Full(g, 1, array.Float32, 6), 0.5)

	show(nil, y)
	show(nil, y)
	// Output:
	// [float32[6] [2 0 0 2 0 0]]
	// [float32[6] [0 0 2 2 2 0]]
}

func ExampleSubstr() {
	g := graph.New()
	words := g.Input("words", array.String, 3)
	suffixes := nodes.Substr(words, nodes.Full(g, -2, array.Int64), nodes.Full(g, 2, array.Int64), nodes.Characters)
	vocabulary, err := nodes.NewVocabulary([]string{"ed", "fé"})
	if err != nil {
		log.Fatal(err)
	}

	show(array.Map{"words": array.Vector("café", "walked", "go")}, suffixes, nodes.Lookup(suffixes, vocabulary, vocabulary.Len()))
	// Output: [string[3] ["fé" "ed" "go"] int64[3] [1 0 2]]
}
