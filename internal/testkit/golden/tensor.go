package golden

import (
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// tensor is an array that is written as in "float64 2 2: 1 2 -inf nan".
type tensor struct{ value *array.Array }

// UnmarshalText parses the element type, the shape and the elements.
func (t *tensor) UnmarshalText(text []byte) error {
	head, body, _ := strings.Cut(string(text), ":")
	name, lengths, _ := strings.Cut(head, " ")
	dtype := array.Bool
	for dtype != array.Invalid && dtype.String() != name {
		dtype--
	}
	var shape []int
	for field := range strings.FieldsSeq(lengths) {
		length, err := strconv.Atoi(field)
		if err != nil {
			return errors.WithStack(err)
		}
		shape = append(shape, length)
	}
	value, err := array.New(dtype, shape...)
	if err != nil {
		return err
	}
	t.value = value
	return t.fill(strings.Fields(body))
}

func (t *tensor) fill(elements []string) error {
	if len(elements) != t.value.Size() {
		return errors.Errorf("%d elements for shape %v", len(elements), t.value.Shape())
	}
	for i, element := range elements {
		v, err := strconv.ParseFloat(element, 64)
		if err != nil {
			return errors.WithStack(err)
		}
		t.value.SetFloat(i, v)
	}
	return nil
}

// arrays returns the tensors that are not null, with floats converted to dtype.
func arrays(tensors []*tensor, dtype array.DType) (values []*array.Array) {
	for _, t := range tensors {
		switch {
		case t == nil:
		case t.value.DType().IsFloat():
			converted := array.Zeros(dtype, t.value.Shape()...)
			for i := range converted.Size() {
				converted.SetFloat(i, t.value.Float(i))
			}
			values = append(values, converted)
		default:
			values = append(values, t.value)
		}
	}
	return values
}
