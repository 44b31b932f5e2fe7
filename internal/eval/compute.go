package eval

import (
	"slices"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Compute returns the outputs of an op that has a Forward, Prepare, Elementwise or View.
func Compute(n *graph.Node, in []*array.Array) ([]*array.Array, error) {
	out := allocate(n.Outputs())
	return out, ComputeInto(n, in, out)
}

// ComputeInto is Compute into the caller's arrays.
func ComputeInto(n *graph.Node, in, out []*array.Array) (err error) {
	defer blame(n, &err)
	op := n.Op()
	if op.Elementwise != nil {
		return elementwise(n, in, out[0])
	}
	if op.View != nil {
		if layout, ok := op.View(n, graph.Layout{Strides: in[0].Shape().Strides()}); ok {
			Gather(out[0], in[0], layout)
			return nil
		}
	}
	if op.InPlace {
		if err := out[0].CopyFrom(in[0]); err != nil {
			return err
		}
	}
	return forward(n, Views(in), Views(out))
}

// Forward calls the Forward of n's op, or what its Prepare returns.
func Forward(n *graph.Node, in, out []graph.View) (err error) {
	defer blame(n, &err)
	return forward(n, in, out)
}

// blame, when deferred, turns a panic into an error and lays any error at n's door.
func blame(n *graph.Node, err *error) {
	if r := recover(); r != nil {
		*err = errors.Errorf("the op panicked: %v", r)
	}
	if *err != nil {
		*err = n.Wrap(*err)
	}
}

func forward(n *graph.Node, in, out []graph.View) error {
	run := n.Op().Forward
	if prepare := n.Op().Prepare; prepare != nil {
		run = prepare(&graph.Call{In: withoutData(in), Out: withoutData(out), Attrs: n.Attrs()})
	}
	if run == nil {
		return errors.New("the op has no Forward")
	}
	return run(&graph.Call{In: in, Out: out, Attrs: n.Attrs(), Worker: parallel.NewWorker()})
}

func withoutData(views []graph.View) []graph.View {
	views = slices.Clone(views)
	for i := range views {
		views[i].Base = nil
	}
	return views
}

// Views returns a view of each array.
func Views(arrays []*array.Array) []graph.View {
	views := make([]graph.View, len(arrays))
	for i, a := range arrays {
		views[i] = graph.ViewOf(a)
	}
	return views
}

func allocate(nodes []*graph.Node) []*array.Array {
	arrays := make([]*array.Array, len(nodes))
	for i, n := range nodes {
		arrays[i] = array.Zeros(n.DType(), n.Shape()...)
	}
	return arrays
}

func elementwise(n *graph.Node, in []*array.Array, out *array.Array) error {
	loop := sealed.Open(n.Op().Elementwise(n)).Bind(n)
	if loop == nil {
		return errors.New("the elementwise loop is not for these element types")
	}
	var operands [3]unsafe.Pointer
	for i, a := range in {
		if !a.Shape().Equal(out.Shape()) {
			stretched := array.Zeros(a.DType(), out.Shape()...)
			Gather(stretched, a, graph.Layout{Strides: strided.Broadcast(a.Shape(), a.Shape().Strides(), out.Rank())})
			a = stretched
		}
		operands[i] = raw.Base(a)
	}
	if out.Size() > 0 {
		loop(out.Size(), raw.Base(out), operands[0], operands[1], operands[2])
	}
	return nil
}

// Gather fills dst with the elements that a layout picks from src. It panics if one is outside src.
func Gather(dst, src *array.Array, layout graph.Layout) {
	shape, size := dst.Shape(), dst.DType().Size()
	to, from := dst.Bytes(), src.Bytes()
	for i := range dst.Size() {
		at, rest := layout.Offset, i
		for axis, length := range slices.Backward(shape) {
			at, rest = at+rest%length*layout.Strides[axis], rest/length
		}
		if dst.DType() == array.String {
			array.Data[string](dst)[i] = array.Data[string](src)[at]
		} else {
			copy(to[i*size:], from[at*size:][:size])
		}
	}
}
