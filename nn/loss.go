package nn

import (
	"maps"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Loss is a sum over a batch, and the weight to divide it by: the number of
// rows, or of unmasked tokens. Keeping the two apart lets a trainer average
// correctly over uneven batches and over workers.
type Loss struct {
	_ sealed.Growable

	// Sum and Weight are scalars of one floating-point type.
	Sum, Weight *graph.Node

	// Outputs are further values to fetch, such as predictions.
	Outputs map[string]*graph.Node

	// Metrics are averaged like the loss, but not minimized.
	Metrics map[string]Metric
}

// Metric is a sum over a batch, and the weight to divide it by. Both are
// scalars of one floating-point type.
type Metric struct {
	_ sealed.Growable

	Sum, Weight *graph.Node
}

// Mean returns Sum / Weight. A weight of 0 counts as 1, so that a batch with
// nothing in it has a loss of 0.
func (m Metric) Mean() *graph.Node {
	empty := nodes.Equal(m.Weight, nodes.Like(m.Weight, 0))
	return nodes.Div(m.Sum, nodes.Where(empty, nodes.Like(m.Weight, 1), m.Weight))
}

// Average returns the loss whose mean is that of values, each counted by its
// weight. The weights are nil, bool or numbers. They have as many axes as
// values, broadcast to their shape, and get no gradient. A value of weight 0 is
// left out, even if it is NaN. Its gradient may still be NaN: for missing targets,
// use [MaskedMSE] and its like.
func Average(values, weights *graph.Node) Loss {
	if weights == nil {
		return Loss{Sum: nodes.Sum(values), Weight: nodes.Like(values, float64(values.Shape().Size()))}
	}
	values = counted(values, weights)
	if weights.DType() != array.Bool {
		weights = nodes.StopGradient(weights)
	}
	weights = nodes.BroadcastTo(nodes.Cast(weights, values.DType()), values.Shape()...)
	return Loss{Sum: nodes.Sum(nodes.Mul(values, weights)), Weight: nodes.Sum(weights)}
}

// counted returns values with zeros where their weight is 0. The weights may be nil.
func counted(values, weights *graph.Node) *graph.Node {
	if weights == nil {
		return values
	}
	if weights.Rank() != values.Rank() {
		// Broadcasting from the right would spread a weight per row along the wrong axis.
		return graph.Fail("average", errors.New("the weights need as many axes as the values: add axes of length 1"), values, weights)
	}
	return nodes.Where(nodes.BroadcastTo(nodes.Cast(weights, array.Bool), values.Shape()...), values, nodes.Like(values, 0))
}

// Metric returns the sum and the weight, to report one loss beside another.
func (l Loss) Metric() Metric { return Metric{Sum: l.Sum, Weight: l.Weight} }

// Mean returns Sum / Weight, as [Metric.Mean] does.
func (l Loss) Mean() *graph.Node { return l.Metric().Mean() }

// Plus returns l with a scalar, such as a penalty on weights, added to its mean.
// To add another loss, pass its Mean.
func (l Loss) Plus(term *graph.Node) Loss {
	if term.Rank() != 0 {
		term = graph.Fail("Loss.Plus", errors.New("the term must be a scalar: take its Mean or its Sum"), term)
	}
	l.Sum = nodes.Add(l.Sum, nodes.Mul(term, l.Weight))
	return l
}

// WithOutput returns l with one more output.
func (l Loss) WithOutput(name string, value *graph.Node) Loss {
	l.Outputs = with(l.Outputs, name, value)
	return l
}

// WithMetric returns l with one more metric.
func (l Loss) WithMetric(name string, m Metric) Loss {
	l.Metrics = with(l.Metrics, name, m)
	return l
}

// with returns a copy of m that has one more entry.
func with[V any](m map[string]V, key string, value V) map[string]V {
	extended := make(map[string]V, len(m)+1)
	maps.Copy(extended, m)
	extended[key] = value
	return extended
}
