package autodiff_test

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nodes"
)

func TestSecondDerivative(t *testing.T) {
	x := graph.New().Input("x", array.Float64)
	dy := autodiff.Grad(nodes.Mul(x, nodes.Mul(x, x)), x)[0]
	out, err := eval.Run([]*graph.Node{dy, autodiff.Grad(dy, x)[0]}, array.Map{"x": array.Scalar(5.0)})
	if err != nil || out[0].Float(0) != 75 || out[1].Float(0) != 30 {
		t.Fatal(out, err)
	}
}
