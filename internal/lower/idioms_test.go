package lower

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// An idiom that stops matching changes no result, so only a count shows it.
func TestAdamsArithmeticTakesFourLoops(t *testing.T) {
	g := graph.New()
	var in []*graph.Node
	for _, name := range []string{"value", "gradient", "mean", "square", "eps", "size"} {
		in = append(in, g.Input(name, array.Float32, 3))
	}
	mean := nodes.Add(nodes.Scale(in[2], 0.9), nodes.Scale(in[1], 0.1))
	square := nodes.Add(nodes.Scale(in[3], 0.999), nodes.Scale(nodes.Square(in[1]), 0.001))
	value := nodes.Sub(in[0], nodes.Mul(nodes.Div(mean, nodes.Add(nodes.Sqrt(square), in[4])), in[5]))
	chain, err := chainOf(in, graph.Ancestors(value)[len(in):], []*graph.Node{value, mean, square})
	if err != nil || len(chain.Steps) != 4 {
		t.Errorf("got %d loops and the error %v", len(chain.Steps), err)
	}
}
