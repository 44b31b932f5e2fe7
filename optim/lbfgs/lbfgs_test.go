package lbfgs_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/nodes/linalg"
	"github.com/reprise-ml/reprise/optim/lbfgs"
)

type point struct{ X, Y *graph.Variable }

func newPoint(dtype array.DType, x, y float64) *point {
	return &point{graph.NewVariable(array.Scalar(x).As(dtype)), graph.NewVariable(array.Scalar(y).As(dtype))}
}

func (p *point) rosenbrock(in graph.Inputs) nn.Loss {
	x, y := in.Graph().Read(p.X), in.Graph().Read(p.Y)
	return nn.Average(nodes.Add(nodes.Square(nodes.Shift(x, -1)), nodes.Scale(nodes.Square(nodes.Sub(y, nodes.Square(x))), 100)), nil)
}

func ExampleMinimize() {
	p := newPoint(array.Float64, -1.2, 1)
	result, err := lbfgs.Minimize(context.Background(), p, p.rosenbrock, nil, lbfgs.Options{})
	fmt.Printf("%.6f %.6f %t %v\n", p.X.Value().Float(0), p.Y.Value().Float(0), result.Converged, err)
	// Output: 1.000000 1.000000 true <nil>
}

func TestFloat32EndsAtItsRounding(t *testing.T) {
	p := newPoint(array.Float32, -1.2, 1)
	if result, err := lbfgs.Minimize(t.Context(), p, p.rosenbrock, nil, lbfgs.Options{}); err != nil || !result.Converged || result.Loss > 1e-9 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestTheLimitLeavesTheBestWeights(t *testing.T) {
	p := newPoint(array.Float64, -1.2, 1)
	result, err := lbfgs.Minimize(t.Context(), p, p.rosenbrock, nil, lbfgs.Options{Iterations: 3})
	left, _ := reprise.Eval(p.rosenbrock(graph.New().Inputs(nil)).Mean(), nil)
	if err != nil || result.Converged || result.Iterations != 3 || result.Loss != left.Float(0) || result.Loss > 5 {
		t.Errorf("got %+v, %v, and the model has a loss of %v", result, err, left)
	}
}

func TestAStepBacksOutOfAnInvalidRegion(t *testing.T) {
	for name, logOf := range map[string]func(*graph.Node) *graph.Node{
		"NaN": nodes.Log,
		"Cholesky": func(x *graph.Node) *graph.Node {
			return nodes.Scale(nodes.Sum(nodes.Log(linalg.Cholesky(nodes.Reshape(x, 1, 1)))), 2)
		},
	} {
		p := newPoint(array.Float64, 0.5, 0)
		p.Y.SetTrainable(false)
		loss := func(in graph.Inputs) nn.Loss {
			x := in.Graph().Read(p.X)
			return nn.Average(nodes.Sub(nodes.Scale(x, 100), logOf(x)), nil)
		}
		if result, err := lbfgs.Minimize(t.Context(), p, loss, nil, lbfgs.Options{}); err != nil || math.Abs(p.X.Value().Float(0)-0.01) > 1e-7 {
			t.Errorf("%s: x is %v after %+v, %v", name, p.X.Value(), result, err)
		}
		_ = p.X.Set(array.Scalar(-1.0))
		if _, err := lbfgs.Minimize(t.Context(), p, loss, nil, lbfgs.Options{}); err == nil || p.X.Value().Float(0) != -1 {
			t.Errorf("%s: from an invalid start, x is %v after %v", name, p.X.Value(), err)
		}
	}
}

func TestCancellingKeepsTheWeights(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p, runs := newPoint(array.Float64, -1.2, 1), 0
	loss := func(in graph.Inputs) nn.Loss {
		nodes.PrintTo(&counter{&runs, cancel}, "", in.Graph().Read(p.X))
		return p.rosenbrock(in)
	}
	if result, err := lbfgs.Minimize(ctx, p, loss, nil, lbfgs.Options{}); !errors.Is(err, context.Canceled) || result.Converged || result.Loss > 24.2 {
		t.Errorf("got %+v, %v after %d runs", result, err, runs)
	}
}

// A counter cancels at its tenth write.
type counter struct {
	writes *int
	cancel func()
}

func (c *counter) Write(text []byte) (int, error) {
	if *c.writes++; *c.writes == 10 {
		c.cancel()
	}
	return len(text), nil
}
