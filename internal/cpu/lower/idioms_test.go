package lower

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// An idiom that stops matching changes no result, so only a count shows it.
func TestAdamsArithmeticIsOneLoop(t *testing.T) {
	g := graph.New()
	var in []*graph.Node
	for _, name := range []string{"value", "gradient", "mean", "square", "eps", "size"} {
		in = append(in, g.Input(name, array.Float32, 3))
	}
	mean := nodes.Add(nodes.Scale(in[2], 0.9), nodes.Scale(in[1], 0.1))
	square := nodes.Add(nodes.Scale(in[3], 0.999), nodes.Scale(nodes.Square(in[1]), 0.001))
	value := nodes.Sub(in[0], nodes.Mul(nodes.Div(mean, nodes.Add(nodes.Sqrt(square), in[4])), in[5]))
	chain, err := chainOf(in, graph.Ancestors(value)[len(in):], []*graph.Node{value, mean, square})
	if err != nil || len(chain.Steps) != 3 || chain.Steps[0].Wide == nil {
		t.Errorf("got the steps %v and the error %v", chain.Steps, err)
	}
	// Without the rest, each average is still one loop.
	chain, err = chainOf(in, graph.Ancestors(mean, square)[3:], []*graph.Node{mean, square})
	if err != nil || len(chain.Steps) != 2 {
		t.Errorf("got the steps %v and the error %v", chain.Steps, err)
	}
}
