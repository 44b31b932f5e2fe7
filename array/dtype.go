package array

import "fmt"

// DType is the type of an array's elements. The zero value is Invalid.
//
// A later release may add types, so give a switch a default.
// The constraints Float, Integer and Number will keep their members. To store a
// DType, write its String, not its number.
type DType uint8

// The element types.
const (
	Invalid DType = iota
	Float32
	Float64
	Int32
	Int64
	Uint8
	Bool
	String

	// The storage types have no arithmetic and no Go type here. Their elements are
	// reached through [Array.Float], [Array.SetFloat] and [Array.Bytes].
	BFloat16
	Float16
	Int8
)

// Float is the set of floating-point element types.
type Float interface{ float32 | float64 }

// Integer is the set of integer element types.
type Integer interface{ int32 | int64 | uint8 }

// Number is the set of element types that have arithmetic.
type Number interface{ Float | Integer }

// Element is the set of Go types that an array can hold.
type Element interface{ Number | bool | string }

var dtypeNames = [...]string{"invalid", "float32", "float64", "int32", "int64", "uint8", "bool", "string", "bfloat16", "float16", "int8"}

// DTypeOf returns the DType whose elements have the Go type T.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *uint8:
		return Uint8
	case *bool:
		return Bool
	default:
		return String
	}
}

// String returns the name of the Go type, such as "float32".
func (d DType) String() string {
	if int(d) >= len(dtypeNames) {
		return fmt.Sprintf("DType(%d)", uint8(d))
	}
	return dtypeNames[d]
}

// Size returns the bytes that one element takes, or 0 for an invalid DType.
// A string counts as its header, not its text.
func (d DType) Size() int {
	switch d {
	case Uint8, Bool, Int8:
		return 1
	case BFloat16, Float16:
		return 2
	case Float32, Int32:
		return 4
	case Float64, Int64:
		return 8
	case String:
		return stringSize
	default:
		return 0
	}
}

// IsFloat reports whether d is a floating-point type that has arithmetic.
func (d DType) IsFloat() bool { return d == Float32 || d == Float64 }

// IsInteger reports whether d is an integer type that has arithmetic.
func (d DType) IsInteger() bool { return d == Int32 || d == Int64 || d == Uint8 }

// IsNumber reports whether d has arithmetic.
func (d DType) IsNumber() bool { return d.IsFloat() || d.IsInteger() }

// IsStorage reports whether d is only for keeping values in less memory.
func (d DType) IsStorage() bool { return d == BFloat16 || d == Float16 || d == Int8 }
