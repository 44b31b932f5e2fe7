package graph

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Row is the inner loop of an elementwise op, made by Unary, Binary or Ternary
// from a function on slices of equal length. The function's dst may be the
// very same slice as one of its operands.
type Row struct{ sealedLoop }

type sealedLoop = sealed.Box[loop]

// loop is a Row as executors see it.
type loop struct {
	out array.DType
	in  [3]array.DType
	run func(n int, dst, a, b, c unsafe.Pointer)
}

// Unary returns the loop of an op with one operand.
func Unary[D, A array.Element](f func(dst []D, a []A)) Row {
	return Row{sealed.New(loop{array.DTypeOf[D](), [3]array.DType{array.DTypeOf[A]()}, func(n int, dst, a, _, _ unsafe.Pointer) {
		f(unsafe.Slice((*D)(dst), n), unsafe.Slice((*A)(a), n))
	}})}
}

// Binary returns the loop of an op with two operands.
func Binary[D, A, B array.Element](f func(dst []D, a []A, b []B)) Row {
	in := [3]array.DType{array.DTypeOf[A](), array.DTypeOf[B]()}
	return Row{sealed.New(loop{array.DTypeOf[D](), in, func(n int, dst, a, b, _ unsafe.Pointer) {
		f(unsafe.Slice((*D)(dst), n), unsafe.Slice((*A)(a), n), unsafe.Slice((*B)(b), n))
	}})}
}

// Ternary returns the loop of an op with three operands.
func Ternary[D, A, B, C array.Element](f func(dst []D, a []A, b []B, c []C)) Row {
	in := [3]array.DType{array.DTypeOf[A](), array.DTypeOf[B](), array.DTypeOf[C]()}
	return Row{sealed.New(loop{array.DTypeOf[D](), in, func(n int, dst, a, b, c unsafe.Pointer) {
		f(unsafe.Slice((*D)(dst), n), unsafe.Slice((*A)(a), n), unsafe.Slice((*B)(b), n), unsafe.Slice((*C)(c), n))
	}})}
}

// Unary is the function Unary on raw memory, for the types that Go lacks.
func (loop) Unary(out, in array.DType, run func(n int, dst, a, b, c unsafe.Pointer)) Row {
	return Row{sealed.New(loop{out, [3]array.DType{in}, run})}
}

// For is a loop on raw memory for the element types of node and its operands.
func (loop) For(node *Node, run func(n int, dst, a, b, c unsafe.Pointer)) Row {
	l := loop{out: node.DType(), run: run}
	for i, operand := range node.Inputs() {
		l.in[i] = operand.DType()
	}
	return Row{sealed.New(l)}
}

// Bind returns the loop on raw memory, or nil if its element
// types are not those of node and its operands.
func (l loop) Bind(node *Node) func(n int, dst, a, b, c unsafe.Pointer) {
	var in [3]array.DType
	if len(node.Inputs()) > len(in) {
		return nil
	}
	for i, operand := range node.Inputs() {
		in[i] = operand.DType()
	}
	if in != l.in || node.DType() != l.out {
		return nil
	}
	return l.run
}
