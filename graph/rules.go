package graph

import "github.com/reprise-ml/reprise/internal/sealed"

// Backward is what a backward rule is told.
type Backward struct {
	_ sealed.Growable

	In, Out []*Node
	Attrs   Attrs
	// Grad holds the gradient of each output. With several outputs, those that
	// nothing depends on have nil.
	Grad []*Node
	// Needs tells which operands want a gradient.
	Needs []bool
	// VJP differentiates nodes that the rule has built, such as an inlined
	// region. It takes older nodes for independent of each other, skips nil
	// cotangents, and gives nil for a target that is nil, repeats an earlier
	// one, or that the outputs do not depend on.
	VJP func(outputs, cotangents, targets []*Node) []*Node
}

// Tangent is what a forward-mode rule is told.
type Tangent struct {
	_ sealed.Growable

	In, Out []*Node
	Attrs   Attrs
	// Tangents holds the tangent of each float operand, and nil for the others.
	Tangents []*Node
}

// Batch is what a batching rule is told.
type Batch struct {
	_ sealed.Growable

	// Node is the application in one turn. Read it, but do not build on it.
	Node *Node
	// In holds the operands. Those marked in Stacked have a new first axis of
	// length Turns; the others are the same in every turn.
	In      []*Node
	Stacked []bool
	Turns   int
}

// Layout places the elements of a value in memory, counted in elements.
type Layout struct {
	Offset  int
	Strides []int
}
