// Package tablemodel holds the model that the tabular example trains, and that
// the serve example loads.
package tablemodel

import (
	"encoding/json"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/train"
	"github.com/reprise-ml/reprise/weights"
)

// Schema is what a model must know of its table. It is saved beside the weights.
type Schema struct {
	Encoder *data.Encoder `json:"encoder"`
	// A quantity is predicted in units of Scale from Mean, so that one learning rate suits any.
	Mean  float64 `json:"mean"`
	Scale float64 `json:"scale"`
}

// Outputs returns the number of classes, or 1 for a quantity.
func (s Schema) Outputs() int {
	if classes := s.Encoder.Classes(); classes != nil {
		return classes.Len()
	}
	return 1
}

// Loss compares a model's outputs, [B, s.Outputs()], with the labels.
func (s Schema) Loss(outputs, labels *graph.Node) nn.Loss {
	if s.Encoder.Classes() != nil {
		return nn.CrossEntropy(outputs, labels, nn.CrossEntropyOptions{}).WithMetric("accuracy", nn.Accuracy(outputs, labels, nil))
	}
	standardized := nodes.Scale(nodes.Shift(labels, -s.Mean), 1/s.Scale)
	return nn.MSE(nodes.Squeeze(outputs, 1), standardized).WithMetric("mean absolute error", nn.L1(s.Answer(outputs), labels).Metric())
}

// Answer turns a model's outputs into probabilities [B, classes], or into quantities [B].
func (s Schema) Answer(outputs *graph.Node) *graph.Node {
	if s.Encoder.Classes() != nil {
		return nodes.Softmax(outputs, 1)
	}
	return nodes.Shift(nodes.Scale(nodes.Squeeze(outputs, 1), s.Scale), s.Mean)
}

// NewMLP returns a model for the encoder's "features".
func (s Schema) NewMLP(seed uint64) nn.Sequential {
	const width = 64
	rng, relu := nn.NewRand(seed), nn.Func(nodes.ReLU)
	return nn.Sequential{
		nn.NewLinear(rng, s.Encoder.Width(), width), relu,
		nn.NewLinear(rng, width, width), relu,
		nn.NewLinear(rng, width, s.Outputs()),
	}
}

const metadataKey = "table"

// Metadata returns what to save with an MLP, so that Load can make it again.
func (s Schema) Metadata() (map[string]string, error) {
	text, err := json.Marshal(s)
	return map[string]string{metadataKey: string(text)}, errors.WithStack(err)
}

// Load reads an MLP and its schema from a saved model or a checkpoint.
func Load(path string) (nn.Sequential, Schema, error) {
	var s Schema
	metadata, err := weights.ReadMetadata(path)
	if err != nil {
		return nil, s, err
	}
	if err := json.Unmarshal([]byte(metadata[metadataKey]), &s); err != nil || s.Encoder == nil {
		return nil, s, errors.Errorf("%s does not describe a table: make it with the tabular example, without -forest", path)
	}
	model := s.NewMLP(0)
	return model, s, train.Load(path, model)
}
