package lbfgs

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"gonum.org/v1/gonum/floats"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes/linalg"
	"github.com/reprise-ml/reprise/optim"
)

// A search evaluates the loss at points: all the variables as one vector.
type search struct {
	variables []*graph.Variable
	run       func() ([]*array.Array, error) // gives the loss, and then the gradients

	point, gradient []float64 // the latest
	loss            float64
	best            []float64
	result          Result
	err             error
}

// newSearch also evaluates the loss where the model is.
func newSearch(ctx context.Context, model any, loss func(graph.Inputs) nn.Loss, inputs array.Map, options reprise.Options) (*search, error) {
	updater, err := optim.New(model, optim.SGD{}, optim.Options{}) // for its checks of the model and the gradients
	if err != nil {
		return nil, origin.Drop(err)
	}
	f := reprise.NewFunc(func(in graph.Inputs) []*graph.Node {
		mean := loss(in).Mean()
		return append([]*graph.Node{mean}, updater.Gradients(mean)...)
	}, reprise.FuncOptions{Mode: graph.Evaluation, Compile: options})
	s := &search{variables: updater.Variables(), run: func() ([]*array.Array, error) { return f.Run(ctx, inputs) }, result: Result{Loss: math.Inf(1)}}
	if s.evaluate(flattened(graph.Snapshot(s.variables...))); s.err == nil && s.best == nil {
		s.err = errors.Wrap(reprise.ErrNotFinite, "in the loss or its gradient, at the start")
	}
	return s, s.err
}

func flattened(arrays []*array.Array) []float64 {
	return slices.Concat(lists.Map(arrays, (*array.Array).Float64s)...)
}

func (s *search) set(point []float64) {
	values := make([]*array.Array, len(s.variables))
	for i, v := range s.variables {
		t := v.Type()
		values[i], point = array.Must(array.FromSlice(point[:t.Shape.Size()], t.Shape...)).As(t.DType), point[t.Shape.Size():]
	}
	_ = graph.Restore(s.variables, values) // The types are the variables' own.
}

// evaluate returns the loss at a point, and +∞ where there is none.
func (s *search) evaluate(point []float64) float64 {
	if s.point != nil && slices.Equal(point, s.point) {
		return s.loss
	}
	s.set(point)
	s.point, s.loss = slices.Clone(point), math.Inf(1)
	s.result.Evaluations++
	outputs, err := s.run()
	if err != nil {
		if s.best == nil || !errors.Is(err, linalg.ErrNotPositiveDefinite) && !errors.Is(err, linalg.ErrSingular) {
			s.err = cmp.Or(s.err, err)
		}
		return s.loss
	}
	s.gradient = flattened(outputs[1:])
	loss, steepest := outputs[0].Float(0), floats.Norm(s.gradient, math.Inf(1))
	if sum := loss + floats.Sum(s.gradient); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return s.loss
	}
	if s.loss = loss; loss <= s.result.Loss {
		s.best, s.result.Loss, s.result.MaxGradient = s.point, loss, steepest
	}
	return loss
}
