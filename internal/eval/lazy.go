package eval

import (
	"slices"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// Lazy evaluates the nodes of a graph that is still being built, as they are asked for. It is for
// shapes that come up once, and so do not repay a compilation. Unlike Run it does not copy views.
type Lazy struct {
	worker *parallel.Worker
	values map[*graph.Node]located
	shared map[*array.Array]bool // those that others hold too
}

// located says where the elements of a node lie.
type located struct {
	array *array.Array
	graph.Layout
}

func whole(a *array.Array) located { return located{a, graph.Layout{Strides: a.Shape().Strides()}} }

// NewLazy returns an evaluator that knows no values yet.
func NewLazy() *Lazy {
	return &Lazy{worker: parallel.NewWorker(), values: map[*graph.Node]located{}, shared: map[*array.Array]bool{}}
}

// Give sets the value of an input to an array that nobody else holds.
func (l *Lazy) Give(input *graph.Node, a *array.Array) { l.values[input] = whole(a) }

// Lend is Give for an array that Take must not hand on.
func (l *Lazy) Lend(input *graph.Node, a *array.Array) {
	l.values[input], l.shared[a] = whole(a), true
}

// Value returns the value of a node, which must not be changed.
func (l *Lazy) Value(n *graph.Node) (*array.Array, error) {
	if err := l.compute(n); err != nil {
		return nil, err
	}
	return l.dense(n, n.Shape()), nil
}

// Take is Value for an array that becomes the caller's.
func (l *Lazy) Take(n *graph.Node) (*array.Array, error) {
	a, err := l.Value(n)
	if err == nil && l.shared[a] {
		return a.Clone(), nil
	}
	l.shared[a] = true
	return a, err
}

// dense returns a computed node, broadcast to a shape, as a whole array.
func (l *Lazy) dense(n *graph.Node, shape array.Shape) *array.Array {
	v := l.values[n]
	strides := strided.Broadcast(n.Shape(), v.Strides, len(shape))
	if v.array.Shape().Equal(shape) && strided.Contiguous(shape, strides) {
		return v.array
	}
	a := raw.Dirty(n.DType(), shape)
	strided.Copy(n.DType(), shape, shape.Strides(), strides).Run(l.worker, raw.Base(a), 0, raw.Base(v.array), v.Offset)
	if shape.Equal(n.Shape()) {
		l.values[n] = whole(a)
	}
	return a
}

func (l *Lazy) compute(n *graph.Node) (err error) {
	if l.values[n].array != nil {
		return nil
	}
	switch name, isInput := n.InputName(); {
	case isInput:
		return errors.Errorf("eval: input %q has not been given", name)
	case n.Constant() != nil:
		l.Lend(n, n.Constant())
		return nil
	case n.Variable() != nil:
		l.Give(n, n.Variable().Value())
		return nil
	}
	for _, in := range n.Inputs() {
		if err := l.compute(in); err != nil {
			return err
		}
	}
	if l.view(n) {
		return nil
	}
	results, err := l.apply(n)
	for i, a := range results {
		l.values[n.Outputs()[i]] = whole(a)
		l.shared[a] = l.shared[a] || n.Op().Forward == nil && n.Op().Prepare == nil // A region may return a constant.
	}
	return err
}

// view finds n inside its operand, or else inside a contiguous copy of that.
func (l *Lazy) view(n *graph.Node) bool {
	op := n.Op()
	if op.View == nil || op.Effect || op.Elementwise != nil {
		return false
	}
	x := n.Inputs()[0]
	layout, ok := op.View(n, l.values[x].Layout)
	if !ok {
		layout, ok = op.View(n, whole(l.dense(x, x.Shape())).Layout)
	}
	if ok {
		l.values[n] = located{l.values[x].array, layout}
	}
	return ok
}

func (l *Lazy) apply(n *graph.Node) ([]*array.Array, error) {
	op := n.Op()
	if !op.Strided || op.InPlace || op.Forward == nil && op.Prepare == nil {
		return Evaluator{}.apply(n, lists.Map(n.Inputs(), func(in *graph.Node) *array.Array {
			if op.Elementwise != nil {
				return l.dense(in, n.Shape())
			}
			return l.dense(in, in.Shape())
		}))
	}
	out := lists.Map(n.Outputs(), func(y *graph.Node) *array.Array { return raw.Dirty(y.DType(), y.Shape()) })
	return out, Forward(n, lists.Map(n.Inputs(), l.viewOf), Views(out))
}

func (l *Lazy) viewOf(n *graph.Node) graph.View {
	v, base := l.values[n], raw.Base(l.values[n].array)
	if n.Shape().Size() > 0 {
		base = unsafe.Add(base, v.Offset*n.DType().Size())
	}
	return graph.View{Type: n.Type(), Strides: slices.Clone(v.Strides), Base: base}
}
