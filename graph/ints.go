package graph

import (
	"encoding/binary"
	"fmt"
)

// Ints is a comparable list of integers, for use in attributes.
type Ints struct{ encoded string }

// IntsOf returns the list of values.
func IntsOf(values ...int) Ints {
	encoded := make([]byte, 0, 32)
	for _, v := range values {
		encoded = binary.AppendVarint(encoded, int64(v))
	}
	return Ints{string(encoded)}
}

// Values returns the list as a new slice.
func (l Ints) Values() []int {
	values := make([]int, 0, len(l.encoded))
	for rest := []byte(l.encoded); len(rest) > 0; {
		v, size := binary.Varint(rest)
		values, rest = append(values, int(v)), rest[size:]
	}
	return values
}

// String formats the list as in "[2 3]".
func (l Ints) String() string { return fmt.Sprint(l.Values()) }
