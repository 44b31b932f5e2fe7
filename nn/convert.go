package nn

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Convert replaces each floating-point variable of a model with a copy of
// another floating-point type. Ties are kept. Call it before the model is used.
func Convert(model any, dtype array.DType) error {
	if !dtype.IsFloat() {
		return here.Errorf("cannot convert a model to %v: want float32 or float64", dtype)
	}
	converted := map[*graph.Variable]*graph.Variable{}
	return walk(model, false, func(_ place, v *graph.Variable) (*graph.Variable, error) {
		if t := v.Type(); !t.DType.IsFloat() || t.DType == dtype {
			return v, nil
		}
		if converted[v] == nil {
			converted[v] = convertVariable(v, dtype)
		}
		return converted[v], nil
	})
}

func convertVariable(v *graph.Variable, dtype array.DType) *graph.Variable {
	old := v.Value()
	value := array.Zeros(dtype, old.Shape()...)
	for i := range value.Size() {
		value.SetFloat(i, old.Float(i))
	}
	converted := graph.NewVariable(value)
	converted.SetName(v.Name())
	converted.SetTrainable(v.Trainable())
	return converted
}
