// Outlining compiles the gradients of an RNN that is written as a plain loop,
// without outlining and with it, and shows what each program looks like.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

const batch, width = 32, 64

func main() {
	steps := flag.Int("steps", 1000, "the length of the sequence")
	dot := flag.Bool("dot", false, "print the outlined program for Graphviz instead")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, *steps, *dot); err != nil {
		log.Fatal(err)
	}
}

func gradients(g *graph.Graph, steps int) []*graph.Node {
	x := g.Input("x", array.Float32, steps, batch, width)
	u, w := g.Input("u", array.Float32, width, width), g.Input("w", array.Float32, width, width)
	h := g.Input("h", array.Float32, batch, width)
	leave := g.Scope("rnn")
	for t := range steps {
		h = nodes.Tanh(nodes.Add(nodes.MatMul(nodes.Index(x, 0, t), u), nodes.MatMul(h, w)))
	}
	leave()
	return autodiff.Grad(nodes.Sum(h), u, w)
}

func run(out io.Writer, steps int, dot bool) error {
	outputs := gradients(graph.New(), steps)
	after, err := reprise.Compile(outputs, reprise.Options{})
	if err != nil {
		return err
	}
	if dot {
		return after.WriteDOT(out)
	}
	before, err := reprise.Compile(outputs, reprise.Options{NoOutlining: true})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "before: %v\nafter:  ", before.Stats())
	return after.WriteReport(out)
}
