package workload

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/nn"
)

// Weights is the type that a model's matrices are stored in. A *Weights is a flag.Value.
type Weights uint8

// The types.
const (
	Float32 Weights = iota
	BFloat16
	Float16
	Int8
	Int4
)

var weightsNames = []string{"f32", "bf16", "f16", "int8", "int4"}

func (w Weights) String() string { return weightsNames[w] }

// Set parses what String returns.
func (w *Weights) Set(name string) error {
	i := slices.Index(weightsNames, name)
	if i < 0 {
		return errors.Errorf("want one of %q", weightsNames)
	}
	*w = Weights(i)
	return nil
}

// Store converts a float32 model.
func (w Weights) Store(model any) error {
	switch w {
	case BFloat16:
		return nn.Convert(model, array.BFloat16)
	case Float16:
		return nn.Convert(model, array.Float16)
	case Int8:
		return nn.Quantize(model, nn.QuantizeOptions{Bits: 8})
	case Int4:
		return nn.Quantize(model, nn.QuantizeOptions{Bits: 4})
	default:
		return nil
	}
}
