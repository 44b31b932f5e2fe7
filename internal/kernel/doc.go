// Package kernel holds the numeric loops on slices: matrix products,
// elementwise functions, reductions and transposition. Each runs in assembly
// where the CPU allows, and has a twin in plain Go.
//
// The slices of an elementwise loop have the same length, and dst may be
// exactly one of the inputs; no other overlap is allowed. Operands that are too
// short are a bug in the caller, and cause a panic before memory is touched
// out of bounds.
//
// On one instruction set, results have the same bits at any thread count, and
// an element's result does not depend on its position in a slice.
// docs/formats-and-limits.md gives the error bounds and the treatment of
// subnormal numbers.
package kernel

//go:generate go run -C gen .
