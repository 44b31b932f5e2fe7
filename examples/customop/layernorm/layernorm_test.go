package layernorm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/examples/customop/layernorm"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func TestLayerNorm(t *testing.T) {
	random := optest.NewRandom(1)
	optest.Check(t, layernorm.Apply, random.Normal(2, 3, 5), random.Normal(5), random.Normal(5))
	optest.Check(t, layernorm.Apply, random.Normal(0, 5), random.Normal(5), random.Normal(5))
	optest.Check(t, layernorm.Apply, random.Normal(2, 0), random.Normal(0), random.Normal(0))
}

// The rows fill three parts, the last of them short.
func TestAgreesWithTheBuiltInOpAndAllocatesNothing(t *testing.T) {
	g, random := graph.New(), optest.NewRandom(1)
	x, weight, bias := g.Input("x", array.Float64, 400, 100), g.Const(random.Normal(100)), g.Const(random.Normal(100))
	ours, theirs := layernorm.Apply(x, weight, bias), nodes.LayerNorm(x, weight, bias, nodes.NormOptions{})
	gradient := func(y *graph.Node) *graph.Node { return autodiff.Grad(nodes.Sum(nodes.Square(y)), x)[0] }
	distance := func(a, b *graph.Node) *graph.Node { return nodes.Max(nodes.Abs(nodes.Sub(a, b))) }
	program, err := reprise.Compile([]*graph.Node{distance(ours, theirs), distance(gradient(ours), gradient(theirs))}, reprise.Options{})
	if err != nil {
		t.Fatal(err)
	}
	inputs, out := array.Map{"x": random.Normal(400, 100)}, []*array.Array{array.Scalar(0.0), array.Scalar(0.0)}
	allocations := testing.AllocsPerRun(3, func() { err = program.RunInto(t.Context(), inputs, out) })
	if agree := out[0].Float(0) < 1e-10 && out[1].Float(0) < 1e-10; err != nil || !agree || allocations > 0 {
		t.Errorf("the distances are %v, with %v allocations and the error %v", out, allocations, err)
	}
}

func TestMisshapenWeightIsAFault(t *testing.T) {
	x := graph.New().Input("x", array.Float32, 2, 3)
	if err := layernorm.Apply(x, x, x).Graph().Err(); !strings.Contains(fmt.Sprint(err), "must be float32[3]") {
		t.Error(err)
	}
}
