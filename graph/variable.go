package graph

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Variable is an array that lives outside any graph, such as a weight. Many
// programs may read and assign it at once. Its type and shape never change.
type Variable struct {
	_ sealed.Growable

	storage
	name   atomic.Pointer[string]
	frozen atomic.Bool

	// These are set in an encoded variable.
	decode func(stored, scales *Node) *Node
	scales *Variable
}

type storage = sealed.Box[*lease.Cell]

// value returns the array that a lease guards, or nil if NewVariable did not make v.
func (v *Variable) value() *array.Array {
	if v == nil || sealed.Open(v) == nil {
		return nil
	}
	return sealed.Open(v).Value
}

// NewVariable returns a variable that starts as a copy of initial. It is
// trainable if its elements are floats. A nil array gives a nil variable, whose
// methods are safe, and which is a fault of any graph that reads it.
func NewVariable(initial *array.Array) *Variable {
	if initial == nil || initial.DType() == array.Invalid {
		return nil
	}
	value := array.Zeros(initial.DType(), initial.Shape()...)
	raw.PreferHuge(value)
	_ = value.CopyFrom(initial) // The types are equal.
	return &Variable{storage: sealed.New(lease.NewCell(value))}
}

// ZeroVariable returns a variable of zeros, and needs no second array to start
// from. Where [array.New] gives an error, it returns nil.
func ZeroVariable(dtype array.DType, shape ...int) *Variable {
	zeros, err := array.New(dtype, shape...)
	if err != nil {
		return nil
	}
	return &Variable{storage: sealed.New(lease.NewCell(zeros))}
}

// NewEncodedVariable returns a variable that holds a copy of stored, and that
// [Graph.Read] gives as the result of decode, so that layers need not know how
// a weight is kept. If scales is not nil, a second variable holds a copy of it.
// Type, Value and Set concern what is stored. It is never trainable.
func NewEncodedVariable(stored, scales *array.Array, decode func(stored, scales *Node) *Node) *Variable {
	v := NewVariable(stored)
	if v != nil {
		v.decode, v.scales = decode, NewVariable(scales)
		v.scales.SetTrainable(false)
	}
	return v
}

// Scales returns the second variable of an encoded one, or nil.
func (v *Variable) Scales() *Variable {
	if v == nil {
		return nil
	}
	return v.scales
}

// Type returns the element type and the shape.
func (v *Variable) Type() Type {
	if v.value() == nil {
		return Type{}
	}
	return TypeOf(v.value())
}

// Trainable reports whether optimizers should update v.
func (v *Variable) Trainable() bool {
	return v.Type().DType.IsFloat() && v.decode == nil && !v.frozen.Load()
}

// SetTrainable freezes or thaws v for the graphs that are built afterwards. A
// reprise.Func that takes an optimizer's step builds its graph again.
func (v *Variable) SetTrainable(trainable bool) {
	if v != nil {
		v.frozen.Store(!trainable)
	}
}

// Name returns the label given to SetName. Names need not be unique.
func (v *Variable) Name() string {
	if v == nil {
		return ""
	}
	if name := v.name.Load(); name != nil {
		return *name
	}
	return ""
}

// SetName labels v for messages and reports.
func (v *Variable) SetName(name string) {
	if v != nil {
		v.name.Store(&name)
	}
}

// String returns the name, if there is one, and the type.
func (v *Variable) String() string {
	if name := v.Name(); name != "" {
		return fmt.Sprintf("%q (%v)", name, v.Type())
	}
	return v.Type().String()
}

// Value returns a copy of the current value.
func (v *Variable) Value() *array.Array { return Snapshot(v)[0] }

// Set overwrites the value with a copy of a, which must have the same type and shape.
func (v *Variable) Set(a *array.Array) error { return Restore([]*Variable{v}, []*array.Array{a}) }

// Snapshot returns copies of the variables as they all were at one moment, and
// nil for a nil variable. It panics if a value was on a device that has failed.
func Snapshot(variables ...*Variable) []*array.Array {
	held := lease.New(slices.DeleteFunc(slices.Clone(variables), func(v *Variable) bool { return v.value() == nil }), nil)
	held.Begin()
	defer held.End(nil)
	if err := held.Fetch(); err != nil {
		panic(err)
	}
	values := make([]*array.Array, len(variables))
	for i, v := range variables {
		if value := v.value(); value != nil {
			values[i] = value.Clone()
		}
	}
	return values
}

// Restore sets each variable to a copy of its value, all at one moment. After
// an error none has changed.
func Restore(variables []*Variable, values []*array.Array) error {
	if len(variables) != len(values) {
		return errors.Errorf("graph: %d values for %d variables", len(values), len(variables))
	}
	for i, v := range variables {
		switch {
		case v.value() == nil:
			return errNoVariable
		case values[i] == nil:
			return errors.Errorf("graph: the value for variable %s is nil", v)
		case !v.Type().Equal(TypeOf(values[i])):
			return errors.Errorf("graph: variable %s cannot take a value of %v", v, TypeOf(values[i]))
		}
	}
	held := lease.New(nil, variables)
	held.Begin()
	held.End(func() {
		for i, v := range variables {
			_ = v.value().CopyFrom(values[i]) // the types were checked above
		}
	})
	return nil
}
