package kernel

import (
	"cmp"
	"math/bits"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// A loop is an assembly routine over n elements. Its slices are at a, b and c in
// the order of the Go function's, and its scalars lie side by side at c. A
// reduction writes to c.
type loop func(dst, a, b, c *byte, n int)

// A loopTable has the loops of an instruction set, by the type of their first
// operand. Their twins stand in for those that are nil.
type loopTable [typeCount][opCount]loop

// A number is an element that loops read.
type number interface{ array.Number | int8 | uint16 }

// typeOf returns the index of T in a loopTable. Its tests fold to constants.
func typeOf[T number]() int {
	size, isFloat := unsafe.Sizeof(T(0)), T(1)/2 != 0
	switch {
	case isFloat && size == 4:
		return ofFloat32
	case isFloat:
		return ofFloat64
	case size == 4:
		return ofInt32
	case size == 8:
		return ofInt64
	case size == 2:
		return ofUint16
	default:
		return ofUint8
	}
}

func loopFor[T number](op int) loop { return active.loops[typeOf[T]()][op] }

// callLen bounds the elements of one call, since assembly cannot be preempted.
const callLen = 2048

// address returns p as an operand of a loop.
func address[T any](p *T) *byte { return noEscape((*byte)(unsafe.Pointer(p))) }

func first[T any](x []T) *byte { return address(unsafe.SliceData(x)) }

// start returns x as an operand of a loop over like. It panics if x is shorter.
func start[T, L any](x []T, like []L) *byte { return first(x[:len(like):len(x)]) }

// part returns the n elements of x from i on as an operand. It panics if x lacks them.
func part[T any](x []T, i, n int) *byte { return first(x[i : i+n : len(x)]) }

// hidden returns x, hidden from escape analysis, for a twin that is called through a function value.
func hidden[T any](x []T) []T { return *noEscape(&x) }

// The functions below run a loop, or else its twin. There is one for each form of
// operands. Most calls are short, so the case of one piece has no loop around it.

func unary[D any, T number](op int, twin func(dst []D, x []T), dst []D, x []T) {
	switch f := loopFor[T](op); {
	case f == nil:
		twin(hidden(dst), hidden(x))
	case len(dst) <= callLen:
		f(first(dst), start(x, dst), nil, nil, len(dst))
	default:
		inPieces(f, dst, x, x, x, nil)
	}
}

func binary[D any, T number](op int, twin func(dst []D, a, b []T), dst []D, a, b []T) {
	switch f := loopFor[T](op); {
	case f == nil:
		twin(hidden(dst), hidden(a), hidden(b))
	case len(dst) <= callLen:
		f(first(dst), start(a, dst), start(b, dst), nil, len(dst))
	default:
		inPieces(f, dst, a, b, b, nil)
	}
}

func ternary[C any, T number](op int, twin func(dst, a, b []T, c []C), dst, a, b []T, c []C) {
	switch f := loopFor[T](op); {
	case f == nil:
		twin(hidden(dst), hidden(a), hidden(b), hidden(c))
	case len(dst) <= callLen:
		f(first(dst), start(a, dst), start(b, dst), start(c, dst), len(dst))
	default:
		inPieces(f, dst, a, b, c, nil)
	}
}

// withScalars serves loops of up to two slices and two scalars. Those that take fewer ignore the rest.
func withScalars[D any, T number](op int, twin func(dst []D, a, b []T, s, t T), dst []D, a, b []T, s, t T) {
	switch f, scalars := loopFor[T](op), [2]T{s, t}; {
	case f == nil:
		twin(hidden(dst), hidden(a), hidden(b), s, t)
	case len(dst) <= callLen:
		f(first(dst), start(a, dst), start(b, dst), address(&scalars), len(dst))
	default:
		inPieces(f, dst, a, b, b, address(&scalars))
	}
}

// inPieces runs a loop on long slices. If there are scalars, it passes them in place of c.
func inPieces[D, T, C any](f loop, dst []D, a, b []T, c []C, scalars *byte) {
	for i := 0; i < len(dst); i += callLen {
		n := min(callLen, len(dst)-i)
		f(part(dst, i, n), part(a, i, n), part(b, i, n), cmp.Or(scalars, part(c, i, n)), n)
	}
}

// function is unary, for a twin that takes one element in float64.
func function[T array.Float](op int, twin func(float64) float64, dst, x []T) {
	unary(op, func(dst, x []T) {
		for i := range dst {
			dst[i] = T(twin(float64(x[i])))
		}
	}, dst, x)
}

// A pause is where a partial loop has stopped: at a vector with operands that its formula cannot take.
type pause struct {
	left  int    // elements from the start of that vector on; 0 if the loop has not stopped
	marks uint64 // a bit for each lane whose element of dst the loop has left alone
}

// partial runs a loop that leaves rare elements to its twin.
func partial[T array.Float](op int, twin func(a, b float64) float64, dst, a, b []T) {
	f, lanes := loopFor[T](op), engineFor[T]().lanes
	byTwin := func(i int) { dst[i] = T(twin(float64(a[i]), float64(b[i]))) }
	if f == nil {
		for i := range dst {
			byTwin(i)
		}
		return
	}
	for i := 0; i < len(dst); {
		n, stop := min(callLen, len(dst)-i), pause{}
		f(part(dst, i, n), part(a, i, n), part(b, i, n), address(&stop), n)
		i += n - stop.left
		used := min(lanes, stop.left)
		for marks := stop.marks & (1<<used - 1); marks != 0; marks &= marks - 1 {
			byTwin(i + bits.TrailingZeros64(marks))
		}
		i += used
	}
}
