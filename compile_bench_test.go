package reprise_test

import (
	"math/rand/v2"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// BenchmarkCompileWithoutRepeats compiles a million random ops, in which every search for a loop is in vain.
func BenchmarkCompileWithoutRepeats(b *testing.B) {
	const ops, reach = 1_000_000, 50
	binary := []func(a, b *graph.Node) *graph.Node{nodes.Add, nodes.Sub, nodes.Mul, nodes.Maximum, nodes.MatMul}
	unary := []func(*graph.Node) *graph.Node{nodes.Tanh, nodes.Sigmoid, nodes.Sin}
	rng, made := rand.New(rand.NewPCG(1, 2)), []*graph.Node{graph.New().Input("x", array.Float32, 4, 4)}
	for at := range ops {
		if pick := rng.IntN(len(binary) + len(unary)); pick < len(binary) {
			made = append(made, binary[pick](made[at], made[max(at-rng.IntN(reach), 0)]))
		} else {
			made = append(made, unary[pick-len(binary)](made[at]))
		}
	}
	for b.Loop() {
		if _, err := reprise.Compile(made[ops:], reprise.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
