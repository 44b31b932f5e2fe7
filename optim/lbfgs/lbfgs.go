// Package lbfgs minimizes a smooth loss over all of its data at once, by Gonum's
// L-BFGS with a line search. That suits small scientific fits, where it needs far
// fewer steps than Adam and no learning rate. It works best in float64.
package lbfgs

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/pkg/errors"
	"gonum.org/v1/gonum/optimize"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
)

// Options adjust Minimize.
type Options struct {
	_ sealed.Growable

	// Iterations bounds the steps. The default is 1000.
	Iterations int
	// History is the number of steps that shape the next one. The default is 15.
	History int
	// Tolerance ends the search once no element of the gradient is larger. The default is 1e-9.
	Tolerance float64
	// Compile is given to the compiler.
	Compile reprise.Options
}

// Result says how a search ended.
type Result struct {
	_ sealed.Growable

	// Loss is that of the weights that the model is left with, and MaxGradient the
	// largest magnitude in its gradient.
	Loss, MaxGradient float64
	// Iterations counts the steps, and Evaluations the runs of the loss.
	Iterations, Evaluations int
	// Converged is false if the search ran out of iterations. Otherwise the gradient
	// is within the tolerance, or no step could be found that lowers the loss.
	Converged bool
}

// Format implements fmt.Formatter.
func (o Options) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// Format implements fmt.Formatter.
func (r Result) Format(f fmt.State, verb rune) { sealed.Format(f, verb, r) }

// Minimize changes the trainable variables of a model, found as by [nn.Variables], to
// minimize the mean of a loss on the given inputs. The loss is built in evaluation mode.
// The model is left with the best weights that were found, also after an error.
//
// A step is shortened if its loss is not finite, or if a matrix that package linalg
// gets there is singular or not positive definite.
func Minimize(ctx context.Context, model any, loss func(in graph.Inputs) nn.Loss, inputs array.Map, options Options) (Result, error) {
	if loss == nil || options.Iterations < 0 || options.History < 0 || !(options.Tolerance >= 0) {
		return Result{}, errors.New("lbfgs: Minimize needs a loss, and options that are not negative")
	}
	s, err := newSearch(ctx, model, loss, inputs, options.Compile)
	if err != nil {
		return Result{}, errors.Wrap(err, "lbfgs")
	}
	problem := optimize.Problem{
		Func:   s.evaluate,
		Grad:   func(gradient, point []float64) { s.evaluate(point); copy(gradient, s.gradient) },
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, s.err },
	}
	settings := &optimize.Settings{
		MajorIterations:   cmp.Or(options.Iterations, 1000) + 1, // Gonum counts the start as one.
		GradientThreshold: cmp.Or(options.Tolerance, 1e-9),
		Converger:         optimize.NeverTerminate{},
	}
	// Its other errors say that rounding hides any further descent.
	found, _ := optimize.Minimize(problem, s.best, settings, &optimize.LBFGS{Store: options.History, GradStopThreshold: math.NaN()})
	s.set(s.best)
	if found != nil {
		s.result.Iterations, s.result.Converged = max(found.MajorIterations-1, 0), s.err == nil && found.Status != optimize.IterationLimit
	}
	return s.result, errors.Wrap(s.err, "lbfgs")
}
