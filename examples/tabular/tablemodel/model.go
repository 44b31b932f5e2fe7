// Package tablemodel holds the model that the tabular example trains, and that
// the serve example loads.
//
// Like all of the examples, it is outside the API promise, and may change in any release.
package tablemodel

import (
	"encoding/json"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/train"
)

// Loss compares a model's outputs, [B, e.Outputs()], with the labels.
func Loss(e *data.Encoder, outputs, labels *graph.Node) nn.Loss {
	if quantity := e.Quantity(); quantity != nil {
		miss := nodes.Scale(nodes.Abs(nodes.Sub(outputs, labels)), quantity.Scale[0]) // in the target's own units
		return nn.MSE(outputs, labels).WithMetric("mean absolute error", nn.Average(miss, nil).Metric())
	}
	return nn.CrossEntropy(outputs, labels, nn.CrossEntropyOptions{}).WithMetric("accuracy", nn.Accuracy(outputs, labels, nil))
}

// NewMLP returns a model for an encoder's "features".
func NewMLP(e *data.Encoder, seed uint64) nn.Sequential {
	const width = 64
	rng, relu := nn.NewRand(seed), nn.Func(nodes.ReLU)
	return nn.Sequential{
		nn.NewLinear(rng, e.Width(), width), relu,
		nn.NewLinear(rng, width, width), relu,
		nn.NewLinear(rng, width, e.Outputs()),
	}
}

const metadataKey = "encoder"

// Metadata returns what to save with an MLP, so that Load can make it again.
func Metadata(e *data.Encoder) (map[string]string, error) {
	text, err := json.Marshal(e)
	return map[string]string{metadataKey: string(text)}, errors.WithStack(err)
}

// Load reads an MLP and its encoder from a run's folder, a saved model or a checkpoint.
func Load(path string) (nn.Sequential, *data.Encoder, error) {
	metadata, err := train.LoadMetadata(path)
	if err != nil {
		return nil, nil, err
	}
	var e data.Encoder
	if err := json.Unmarshal([]byte(metadata[metadataKey]), &e); err != nil {
		return nil, nil, errors.Wrapf(err, "%s does not describe a table (make it with the tabular example, without -forest)", path)
	}
	model := NewMLP(&e, 0)
	return model, &e, train.Load(path, model)
}
