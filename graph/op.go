package graph

// Attrs are the settings of one application of an op: nil, or any comparable
// value. Applications with equal attributes must compute the same function.
// They may change between the turns of a loop, but a scalar operand is cheaper
// for that: the op is then prepared once, and its Batch rule still applies.
type Attrs any

// Op defines an operation. It needs a Name, a Shape rule, and one way to be
// computed: Forward, Prepare, Elementwise or Decompose. The rest is optional.
type Op struct {
	// Name is unique among registered ops, and has a dot in it, as in
	// "mypackage.mish". Names without one are kept for built-in ops, so that a
	// release that adds one never takes yours.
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

	// Cost estimates the time that the op takes, in additions. It decides whether
	// an elementwise op is worth several threads, and whether an op on constants is
	// computed while an ONNX model is imported. It never changes a result.
	Cost func(n *Node) float64

	// Validate returns the error that the Forward of an InPlace op would, and does
	// none of its work: it has no outputs, and must not read the elements of
	// operand 0. Once it has passed, Forward must not fail. Assigning the op's
	// result to the variable that operand 0 reads then costs only what it changes.
	Validate func(c *Call) error

	// Strided says that Forward takes inputs with any strides. Otherwise they
	// are contiguous, as outputs always are.
	Strided bool

	// Storage says that operands may have the storage types, such as bfloat16.
	// Other ops refuse those before their Shape rule is asked.
	Storage bool

	// InPlace says that output 0 holds the value of operand 0 when Forward
	// starts, and that Forward does not read In[0].
	InPlace bool

	// Accumulates says that the output is operand 0 plus a function of the
	// other operands, so that sums of such terms can share one array.
	Accumulates bool

	// Commutative says that the two operands may swap places, with the same result.
	Commutative bool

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
