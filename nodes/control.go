package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// ErrAssertion matches the error of any run that an Assert stopped.
var ErrAssertion = errors.New("assertion failed")

// AssertionError tells which Assert stopped a run. Find it with errors.As.
type AssertionError struct {
	_ sealed.Growable

	Message string
}

// Error returns the message that Assert was given, after "assertion failed: ".
func (e *AssertionError) Error() string { return ErrAssertion.Error() + ": " + e.Message }

// Unwrap returns ErrAssertion.
func (e *AssertionError) Unwrap() error { return ErrAssertion }

// Assert fails the run with an *AssertionError, before any variable is
// assigned, unless every element of cond is true. It runs whether or not its
// result, the scalar true, is used.
func Assert(cond *graph.Node, message string) *graph.Node {
	return graph.Apply(assertOp, message, cond)
}

// After returns the value of x once deps have been computed, so that whatever
// uses the result runs after them. Only x gets a gradient.
func After(x *graph.Node, deps ...*graph.Node) *graph.Node {
	return graph.Apply(afterOp, nil, slices.Concat([]*graph.Node{x}, deps)...)
}

// StopGradient returns the value of x as a constant to differentiation.
func StopGradient(x *graph.Node) *graph.Node {
	return graph.Apply(stopGradientOp, attr.StopGradient{}, x)
}

// typeOfFirst is the shape rule of an op whose output has the type of operand 0.
func typeOfFirst(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in[:1], nil }

// batchAlike is the batching rule of an op on one operand that has no notion of axes.
func batchAlike(b *graph.Batch) []*graph.Node {
	return []*graph.Node{graph.Apply(b.Node.Op(), b.Node.Attrs(), b.In[0])}
}

var assertOp = graph.Register(graph.Op{
	Name: "assert",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
		if in[0].DType != array.Bool {
			return nil, errors.Errorf("the condition must be bool, not %v", in[0].DType)
		}
		return output(array.Bool, nil)
	},
	Forward: func(c *graph.Call) error {
		if slices.Contains(graph.Data[bool](c.In[0]), false) {
			return errors.WithStack(&AssertionError{Message: c.Attrs.(string)})
		}
		graph.Data[bool](c.Out[0])[0] = true
		return nil
	},
	Effect: true,
})

var afterOp = graph.Register(graph.Op{
	Name:    "after",
	Storage: true,
	Shape:   typeOfFirst,
	Forward: func(*graph.Call) error { return nil },
	Strided: true,
	InPlace: true,
	Backward: func(b *graph.Backward) []*graph.Node {
		grads := make([]*graph.Node, len(b.In))
		grads[0] = b.Grad[0]
		return grads
	},
})

var stopGradientOp = graph.Register(graph.Op{
	Name:    "stop_gradient",
	Storage: true,
	Shape:   typeOfFirst,
	View:    func(_ *graph.Node, in graph.Layout) (graph.Layout, bool) { return in, true },
	Batch:   batchAlike,
})
