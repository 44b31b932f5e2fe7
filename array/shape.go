package array

import (
	"fmt"
	"math"
	"slices"

	"github.com/pkg/errors"
)

// maxElements keeps every byte count inside an int and inside what the Go
// runtime can allocate: 2⁴⁰ elements on 64-bit machines.
const maxElements = min(1<<40, math.MaxInt/16)

// Shape lists the length of each axis, outermost first. An empty Shape is a
// scalar. Shapes that this module returns are shared: do not change them.
type Shape []int

// Size returns the number of elements.
func (s Shape) Size() int {
	n := 1
	for _, d := range s {
		n *= d
	}
	return n
}

// Equal reports whether s and t have the same axes.
func (s Shape) Equal(t Shape) bool { return slices.Equal(s, t) }

// String formats the shape as in "[2 3]".
func (s Shape) String() string { return fmt.Sprint([]int(s)) }

// Check returns an error if an axis is negative, or if the axes that are not
// empty multiply to more than 2⁴⁰.
func (s Shape) Check() error {
	n := 1
	for _, d := range s {
		switch {
		case d < 0:
			return errors.Errorf("shape %v has a negative axis", s)
		case d > 1 && (d > maxElements || n > maxElements/d):
			return errors.Errorf("shape %v is past the limit of %d elements", s, maxElements)
		case d > 1:
			n *= d
		}
	}
	return nil
}

// Fit returns a copy of s that has the given number of elements, or an error.
// One axis may be -1, and takes the length that is left.
func (s Shape) Fit(size int) (Shape, error) {
	fitted, open := slices.Clone(s), slices.Index(s, -1)
	if open >= 0 {
		fitted[open] = 1
		if err := fitted.Check(); err != nil {
			return nil, errors.Wrapf(err, "no length for -1 in %v will do", s)
		}
		if fitted.Size() == 0 || size%fitted.Size() != 0 {
			return nil, errors.Errorf("no length for -1 in %v gives %d elements", s, size)
		}
		fitted[open] = size / fitted.Size()
	}
	if err := fitted.Check(); err != nil {
		return nil, err
	}
	if len(s) == 0 && size != 1 {
		return nil, errors.Errorf("no shape means a scalar, and there are %d elements: give -1 for a vector", size)
	}
	if fitted.Size() != size {
		return nil, errors.Errorf("shape %v takes %d elements, got %d", s, fitted.Size(), size)
	}
	return fitted, nil
}

// Strides returns the distance in elements between neighbours along each axis
// of a contiguous row-major array.
func (s Shape) Strides() []int {
	strides := make([]int, len(s))
	step := 1
	for i := len(s) - 1; i >= 0; i-- {
		strides[i] = step
		step *= s[i]
	}
	return strides
}

// Broadcast returns the shape that a and b stretch to under NumPy's rules.
// The result may be a or b itself.
func Broadcast(a, b Shape) (Shape, error) {
	long, short := a, b
	if len(long) < len(short) {
		long, short = short, long
	}
	out, shared := long, true
	for i, d := range short {
		j := i + len(long) - len(short)
		switch {
		case d == long[j] || d == 1:
		case long[j] == 1:
			if shared {
				out, shared = slices.Clone(long), false
			}
			out[j] = d
		default:
			return nil, errors.Errorf("shapes %v and %v do not broadcast: counted from the end, axes must be equal or 1", a, b)
		}
	}
	return out, nil
}

// Position returns the index along each axis of element i, counted in
// row-major order. The element must exist.
func (s Shape) Position(i int) []int {
	position := make([]int, len(s))
	for axis, length := range slices.Backward(s) {
		position[axis], i = i%length, i/length
	}
	return position
}
