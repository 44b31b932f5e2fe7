package attr

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/views"
)

// Product is implemented by the attributes of the ops whose result is a product
// of matrices, or one for each position of its leading axes.
type Product interface {
	// Operands returns the factors of the i-th product, and how to multiply them.
	Operands(in []graph.View, i int) (a, b kernel.Operand, arithmetic kernel.Arithmetic)
}

// Convolution is implemented by the attributes of the op conv.
type Convolution interface {
	// Convolver takes the operands' types, of which none is empty.
	Convolver(in []graph.Type) Convolver
}

// A Convolver sets the memory of dst to a convolution, and has then go over it.
type Convolver func(w *graph.Worker, dst graph.View, in []graph.View, then kernel.Sequel)

// Narrowable is implemented by the attributes of the ops that can round their operands to bfloat16.
type Narrowable interface {
	// Narrowed returns the attributes with which n does so, or its own if it cannot.
	Narrowed(n *graph.Node) graph.Attrs
}

// MatMul multiplies the matrices in the last two axes of two operands. The
// axes before them are equal.
type MatMul struct {
	// Narrow rounds the operands to bfloat16. The compiler sets it last: the op's rules ignore it.
	Narrow bool
}

// Narrowed implements Narrowable.
func (MatMul) Narrowed(*graph.Node) graph.Attrs { return MatMul{Narrow: true} }

// Operands implements Product.
func (m MatMul) Operands(in []graph.View, i int) (a, b kernel.Operand, arithmetic kernel.Arithmetic) {
	return views.Operand(in[0], i), views.Operand(in[1], i), ArithmeticOf(m.Narrow)
}

// ArithmeticOf returns that of an op that is narrow, or not.
func ArithmeticOf(narrow bool) kernel.Arithmetic {
	if narrow {
		return kernel.BFloat16
	}
	return kernel.Exact
}

// productsPerPart is the arithmetic that is worth handing to another thread.
const productsPerPart = 1 << 18

// Multiply is the Forward of an op whose attributes are a Product.
func Multiply[T array.Number](c *graph.Call) error {
	out := c.Out[0]
	if out.Shape.Size() == 0 {
		return nil
	}
	rank := len(out.Shape)
	task := products[T]{call: c, count: out.Shape[:rank-2].Size()}
	task.perPart = mathx.CeilDiv(productsPerPart, max(out.Shape[rank-2:].Size()*c.In[0].Shape[rank-1], 1))
	// A few large products do better to share the threads one by one.
	if task.count <= task.perPart || task.count < parallel.Width(c.Worker) && task.perPart == 1 {
		task.perPart = task.count
		task.Run(c.Worker, 0)
	} else {
		parallel.For(c.Worker, mathx.CeilDiv(task.count, task.perPart), task)
	}
	return nil
}

type products[T array.Number] struct {
	call           *graph.Call
	count, perPart int
}

func (p products[T]) Run(w *graph.Worker, part int) {
	for i := part * p.perPart; i < min((part+1)*p.perPart, p.count); i++ {
		a, b, arithmetic := p.call.Attrs.(Product).Operands(p.call.In, i)
		kernel.Multiply(w, views.Matrix[T](p.call.Out[0], i), a, b, kernel.Method{Arithmetic: arithmetic})
	}
}
