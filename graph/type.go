package graph

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// Type is what is known of a value before a run.
type Type struct {
	DType array.DType
	Shape array.Shape
}

// TypeOf returns the type of an array.
func TypeOf(a *array.Array) Type { return Type{a.DType(), a.Shape()} }

// Equal reports whether t and u are the same type.
func (t Type) Equal(u Type) bool { return t.DType == u.DType && t.Shape.Equal(u.Shape) }

// Bytes returns the memory that a value of this type takes.
func (t Type) Bytes() int { return t.DType.Size() * t.Shape.Size() }

// String formats the type as in "float32[2 3]".
func (t Type) String() string { return t.DType.String() + t.Shape.String() }

// Axis turns an axis that may count from the end into an index of the shape.
func (t Type) Axis(axis int) (int, error) {
	rank := len(t.Shape)
	if axis < -rank || axis >= rank {
		return 0, errors.Errorf("shape %v has no axis %d", t.Shape, axis)
	}
	return (axis + rank) % rank, nil
}

func (t Type) check() error {
	if t.DType.Size() == 0 {
		return errors.Errorf("%v is not an element type", t.DType)
	}
	return t.Shape.Check()
}
