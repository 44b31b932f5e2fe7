package nn

import (
	"maps"

	"github.com/reprise-ml/reprise/graph"
)

// Loss is a sum over a batch, and the weight to divide it by: the number of
// rows, or of unmasked tokens. Keeping the two apart lets a trainer average
// correctly over uneven batches and over workers.
type Loss struct {
	// Sum and Weight are scalars of one floating-point type.
	Sum, Weight *graph.Node

	// Outputs are further values to fetch, such as predictions.
	Outputs map[string]*graph.Node

	// Metrics are averaged like the loss, but not minimized.
	Metrics map[string]Metric
}

// Metric is a sum over a batch, and the weight to divide it by. Both are
// scalars of one floating-point type.
type Metric struct{ Sum, Weight *graph.Node }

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
