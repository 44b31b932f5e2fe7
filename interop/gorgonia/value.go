package gorgonia

import (
	"github.com/pkg/errors"
	gg "gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/mathx"
)

func fromValue(v gg.Value) (*array.Array, error) {
	switch v := v.(type) {
	case nil:
		return nil, errors.New("it has no value")
	case tensor.Tensor:
		return FromTensor(v)
	default:
		return fromData(v.Data(), nil, nil)
	}
}

// toValue returns a as a value for a node of this element type.
func toValue(a *array.Array, dtype tensor.Dtype) (gg.Value, error) {
	if a.Rank() == 0 {
		switch dtype {
		case tensor.Float32:
			return gg.NewF32(array.Data[float32](a)[0]), nil
		case tensor.Float64:
			return gg.NewF64(array.Data[float64](a)[0]), nil
		case tensor.Int:
			return gg.NewI(int(array.Data[int64](a)[0])), nil
		case tensor.Bool:
			return gg.NewB(array.Data[bool](a)[0]), nil
		}
	}
	if dtype == tensor.Int && a.Size() > 0 {
		return denseOf(mathx.As[int](array.Data[int64](a)), a.Shape()), nil
	}
	return ToTensor(a)
}
