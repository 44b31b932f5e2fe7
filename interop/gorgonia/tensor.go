package gorgonia

import (
	"slices"
	"strconv"
	"unsafe"

	"github.com/pkg/errors"
	"gorgonia.org/tensor"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
)

var dtypes = map[tensor.Dtype]array.DType{
	tensor.Float32: array.Float32, tensor.Float64: array.Float64, tensor.Int32: array.Int32, tensor.Int64: array.Int64,
	tensor.Int: array.Int64, tensor.Uint8: array.Uint8, tensor.Bool: array.Bool, tensor.String: array.String,
}

// FromTensor returns the elements of a dense tensor. They share its memory if it
// is contiguous and row-major; views, scalars and transposes are copied. Elements
// of type int become int64.
//
// Masked, sparse and complex tensors are refused.
func FromTensor(t tensor.Tensor) (*array.Array, error) {
	dense, ok := t.(*tensor.Dense)
	switch {
	case !ok || dense == nil:
		return nil, errors.Errorf("gorgonia: want a *tensor.Dense that is not nil, got %T", t)
	case dense.IsMasked():
		return nil, errors.New("gorgonia: the tensor is masked; fill it first")
	case dtypes[dense.Dtype()] == array.Invalid:
		return nil, errors.Errorf("gorgonia: arrays have no element type %v", dense.Dtype())
	case array.Shape(dense.Shape()).Size() == 0:
		return array.New(dtypes[dense.Dtype()], dense.Shape()...)
	}
	return fromData(dense.Data(), array.Shape(dense.Shape()), dense.Strides())
}

// fromData takes what Data returns: a slice, or for a scalar its one element.
func fromData(data any, shape array.Shape, strides []int) (*array.Array, error) {
	switch data.(type) {
	case float32, []float32:
		return gather(sliceOf[float32](data), shape, strides)
	case float64, []float64:
		return gather(sliceOf[float64](data), shape, strides)
	case int32, []int32:
		return gather(sliceOf[int32](data), shape, strides)
	case int64, []int64:
		return gather(sliceOf[int64](data), shape, strides)
	case int, []int:
		return gather(widened(sliceOf[int](data)), shape, strides)
	case uint8, []uint8:
		return gather(sliceOf[uint8](data), shape, strides)
	case bool, []bool:
		return gather(sliceOf[bool](data), shape, strides)
	case string, []string:
		return gather(sliceOf[string](data), shape, strides)
	default:
		return nil, errors.Errorf("gorgonia: arrays cannot hold %T", data)
	}
}

func sliceOf[T any](data any) []T {
	if element, ok := data.(T); ok {
		return []T{element}
	}
	return data.([]T)
}

func widened(ints []int) []int64 {
	if strconv.IntSize == 64 {
		return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(ints))), len(ints))
	}
	return mathx.As[int64](ints)
}

func gather[T array.Element](data []T, shape array.Shape, strides []int) (*array.Array, error) {
	size := shape.Size()
	switch {
	case size == 1:
		strides = shape.Strides()
	case len(strides) == 1 && slices.Contains(shape, size): // a row or column vector may have a single stride
		strides = slices.Repeat(strides, len(shape))
	case len(strides) != len(shape):
		return nil, errors.Errorf("gorgonia: a tensor of shape %v has strides %v", shape, strides)
	}
	if strided.Last(shape, strides) >= len(data) || slices.ContainsFunc(strides, func(s int) bool { return s < 0 }) {
		return nil, errors.Errorf("gorgonia: shape %v and strides %v reach outside the tensor's %d elements", shape, strides, len(data))
	}
	if strided.Contiguous(shape, strides) {
		return array.FromSlice(data[:size], shape...)
	}
	packed := make([]T, size)
	strided.Copy(array.DTypeOf[T](), shape, shape.Strides(), strides).
		Run(parallel.NewWorker(), unsafe.Pointer(&packed[0]), 0, unsafe.Pointer(&data[0]), 0)
	return array.FromSlice(packed, shape...)
}

// FromTensors is FromTensor for the inputs of a run, or for data.FromArrays.
func FromTensors(tensors map[string]tensor.Tensor) (array.Map, error) {
	arrays := array.Map{}
	for name, t := range tensors {
		a, err := FromTensor(t)
		if err != nil {
			return nil, errors.WithMessagef(err, "%q", name)
		}
		arrays[name] = a
	}
	return arrays, nil
}

// ToTensor returns a tensor that shares the memory of a, which must not be empty.
func ToTensor(a *array.Array) (*tensor.Dense, error) {
	if a == nil || a.Size() == 0 {
		return nil, errors.New("gorgonia: a tensor cannot be nil or empty")
	}
	if a.DType().IsStorage() {
		return nil, errors.Errorf("gorgonia: %v is a type for storage; widen the array with its method As", a.DType())
	}
	return denseOf(backingOf(a), a.Shape()), nil
}

// denseOf always gives the tensor a slice of ours, since the collector cannot
// see the strings in one that the library allocates.
func denseOf(backing any, shape array.Shape) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(backing))
}

func backingOf(a *array.Array) any {
	switch a.DType() {
	case array.Float32:
		return array.Data[float32](a)
	case array.Float64:
		return array.Data[float64](a)
	case array.Int32:
		return array.Data[int32](a)
	case array.Int64:
		return array.Data[int64](a)
	case array.Uint8:
		return array.Data[uint8](a)
	case array.Bool:
		return array.Data[bool](a)
	default:
		return array.Data[string](a)
	}
}
