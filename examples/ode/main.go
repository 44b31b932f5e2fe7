// Ode fits the four rates of a predator-prey model to observations, by gradients through
// 10,000 steps of a Runge-Kutta solver. The solver is a plain Go loop, which the compiler rolls.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim/lbfgs"
	"github.com/reprise-ml/reprise/xla"
)

const duration, observations = 5.0, 100

func main() {
	steps := flag.Int("steps", 10_000, "of the solver; a multiple of 100")
	var options reprise.Options
	xla.AddFlag(flag.CommandLine, &options.Device)
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), os.Stdout, *steps, options); err != nil {
		log.Fatal(err)
	}
}

// A model holds the rates of the Lotka-Volterra equations, each for the prey and the predators.
type model struct{ Growth, Meeting *graph.Variable }

func newModel(birth, death, eaten, fed float64) *model {
	return &model{graph.NewVariable(array.Vector(birth, -death)), graph.NewVariable(array.Vector(-eaten, fed))}
}

// solve returns both populations at each observation.
func (m *model) solve(g *graph.Graph, steps int) *graph.Node {
	slope := func(y *graph.Node) *graph.Node {
		return nodes.Mul(y, nodes.Add(g.Read(m.Growth), nodes.Mul(g.Read(m.Meeting), nodes.Flip(y, 0))))
	}
	y, h := g.Const(array.Vector(2.0, 1)), duration/float64(steps)
	path := make([]*graph.Node, steps)
	for t := range path {
		k1 := slope(y)
		k2 := slope(nodes.Add(y, nodes.Scale(k1, h/2)))
		k3 := slope(nodes.Add(y, nodes.Scale(k2, h/2)))
		k4 := slope(nodes.Add(y, nodes.Scale(k3, h)))
		y = nodes.Add(y, nodes.Scale(nodes.Add(nodes.Add(k1, k4), nodes.Scale(nodes.Add(k2, k3), 2)), h/6))
		path[t] = y
	}
	every := steps / observations
	return nodes.SliceStep(nodes.Stack(0, path...), 0, every-1, steps, every)
}

func run(ctx context.Context, out io.Writer, steps int, options reprise.Options) error {
	if steps <= 0 || steps%observations != 0 || steps > 100_000 {
		return fmt.Errorf("-steps is %d: want a multiple of %d, up to 100,000", steps, observations)
	}
	observed, err := reprise.Eval(newModel(1.5, 3, 1, 1).solve(graph.New(), steps), nil)
	if err != nil {
		return err
	}
	m := newModel(1.2, 2.5, 0.8, 0.8)
	loss := func(in graph.Inputs) nn.Loss { return nn.MSE(m.solve(in.Graph(), steps), in.Graph().Const(observed)) }
	if err := timeGradient(ctx, out, m, loss, options); err != nil {
		return err
	}
	result, err := lbfgs.Minimize(ctx, m, loss, nil, lbfgs.Options{Compile: options})
	fmt.Fprintf(out, "after %d gradients: growth %.4f, meeting %.4f\n", result.Evaluations, m.Growth.Value().Float64s(), m.Meeting.Value().Float64s())
	return err
}

func timeGradient(ctx context.Context, out io.Writer, m *model, loss func(graph.Inputs) nn.Loss, options reprise.Options) error {
	start, g := time.Now(), graph.New()
	mean := loss(g.Inputs(nil)).Mean()
	program, err := reprise.Compile(append(autodiff.Grad(mean, g.Read(m.Growth), g.Read(m.Meeting)), mean), options)
	if err != nil {
		return err
	}
	ready, fastest := time.Since(start), time.Hour
	var results []*array.Array
	for range 5 {
		start = time.Now()
		if results, err = program.Run(ctx, nil); err != nil {
			return err
		}
		fastest = min(fastest, time.Since(start))
	}
	fmt.Fprintf(out, "%d nodes became %d instructions in %.2f s\n", program.Stats().Nodes, program.Stats().Instructions, ready.Seconds())
	fmt.Fprintf(out, "the loss is %.6f, and its gradient takes %.1f ms\n", results[2].Float(0), 1000*fastest.Seconds())
	return nil
}
