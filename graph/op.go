package graph

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Attrs are the settings of one application of an op: nil, or any comparable
// value. Applications with equal attributes must compute the same function.
// What changes between the turns of a loop, such as an offset, belongs in a
// scalar operand instead.
type Attrs any

// Op defines an operation. It needs a Name, a Shape rule, and one way to be
// computed: Forward, Prepare, Elementwise or Decompose. The rest is optional.
type Op struct {
	// Name is unique among registered ops.
	Name string

	// Shape checks the operands and returns the type of each output. It must
	// not keep or change in.
	Shape func(in []Type, attrs Attrs) ([]Type, error)

	// Forward computes the outputs. It must write every element of them, must
	// not change the inputs, and may be called from many goroutines at once.
	Forward func(c *Call) error

	// Prepare returns the Forward for one set of types, strides and attributes.
	// It is called at compile time, with views that have no data and no Worker.
	Prepare func(c *Call) func(c *Call) error

	// Elementwise returns the loop of an op with up to three operands whose
	// every output element depends only on the same element of each, after
	// broadcasting. Such ops are fused, run in parallel and batched.
	Elementwise func(n *Node) Row

	// View returns where the output lies inside operand 0, or false if it has
	// to be computed. Operand 0 is then tried again as a contiguous copy,
	// unless the op also has a Forward. Strides must not be negative.
	View func(n *Node, in Layout) (Layout, bool)

	// Decompose builds the same outputs from simpler ops. It stands in for a
	// missing Forward or Backward.
	Decompose func(in []*Node, attrs Attrs) []*Node

	// Backward builds the gradient of each operand from those of the outputs.
	// It may return nil for an operand that is not needed, and a gradient in the
	// shape that the operand was broadcast to.
	Backward func(b *Backward) []*Node

	// Tangent builds the tangent of each output, or nil for zero, as a linear
	// function of those of the operands. Without it, forward mode transposes Backward.
	Tangent func(t *Tangent) []*Node

	// Batch builds the outputs for all turns of a loop at once, stacked along a
	// new first axis, or returns nil if it cannot.
	Batch func(b *Batch) []*Node

	// BatchSum builds the sum of the output over all turns, or returns nil. For
	// an op that Accumulates, operand 0 is not stacked and counts once.
	BatchSum func(b *Batch) *Node

	// Cost estimates the arithmetic operations. The default is one per element read or written.
	Cost func(n *Node) float64

	// Strided says that Forward takes inputs with any strides. Otherwise they
	// are contiguous, as outputs always are.
	Strided bool

	// InPlace says that output 0 holds the value of operand 0 when Forward
	// starts, and that Forward does not read In[0].
	InPlace bool

	// Accumulates says that the output is operand 0 plus a function of the
	// other operands, so that sums of such terms can share one array.
	Accumulates bool

	// Infallible says that the op neither fails nor panics, so that it may run
	// while variables are being assigned.
	Infallible bool

	// Nonlinear says that Backward is not linear in the gradients that it is
	// given, as when it clips them. Forward mode then needs a Tangent.
	Nonlinear bool

	// Effect says that the op acts on the world. It runs once per run even if
	// its outputs are unused, and in the order in which effects were built.
	Effect bool

	registered bool
}

// Backward is what a backward rule is told.
type Backward struct {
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
	In, Out []*Node
	Attrs   Attrs
	// Tangents holds the tangent of each float operand, and nil for the others.
	Tangents []*Node
}

// Batch is what a batching rule is told.
type Batch struct {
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

var registry = struct {
	sync.RWMutex
	ops map[string]*Op
}{ops: map[string]*Op{}}

// Register adds an op to the registry and returns the handle that Apply takes.
// Call it once, when a package starts. It panics if the op has no name, no
// shape rule, or the name of another op.
func Register(op Op) *Op {
	if op.Name == "" || op.Shape == nil {
		panic(fmt.Sprintf("graph: op %q needs a name and a shape rule", op.Name))
	}
	registry.Lock()
	defer registry.Unlock()
	if registry.ops[op.Name] != nil {
		panic(fmt.Sprintf("graph: op %q is registered twice", op.Name))
	}
	op.registered = true
	registry.ops[op.Name] = &op
	return &op
}

// Lookup returns the registered op with this name, or nil.
func Lookup(name string) *Op {
	registry.RLock()
	defer registry.RUnlock()
	return registry.ops[name]
}

// Ops returns the names of all registered ops, sorted.
func Ops() []string {
	registry.RLock()
	defer registry.RUnlock()
	return slices.Sorted(maps.Keys(registry.ops))
}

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
