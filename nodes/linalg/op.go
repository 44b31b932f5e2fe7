package linalg

import (
	"math"
	"slices"

	"github.com/pkg/errors"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

var (
	errNoMatrix  = errors.New("the operand must have two axes or more")
	errNotSquare = errors.New("the operand must hold square matrices of floats")
)

var lapack64 gonum.Implementation

// A routine is an op that treats each matrix of a batch by itself.
type routine struct {
	name string
	// shapes returns those of the outputs for one matrix of each operand.
	shapes func(in []array.Shape) ([]array.Shape, error)
	// compute may overwrite the operands. None is empty, and a vector or a scalar is a matrix of one row.
	compute  func(out, in []blas64.General, attrs graph.Attrs) error
	backward func(b *graph.Backward) []*graph.Node
}

func (r routine) register() *graph.Op {
	return graph.Register(graph.Op{
		Name: r.name, Shape: r.types, Forward: r.forward, Backward: r.backward,
		Batch: func(b *graph.Batch) []*graph.Node {
			in := slices.Clone(b.In)
			for i, operand := range b.Node.Inputs() {
				in[i] = nodes.BroadcastTo(in[i], attr.StackedType(operand, b.Turns).Shape...)
			}
			return graph.ApplyN(b.Node.Op(), len(b.Node.Outputs()), b.Node.Attrs(), in...)
		},
		Cost: func(n *graph.Node) float64 {
			a := n.Inputs()[0]
			return float64(a.Shape().Size()) * float64(min(a.Dim(-2), a.Dim(-1)))
		},
	})
}

// types relies on the builders to give all operands one batch.
func (r routine) types(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
	batch := len(in[0].Shape) - 2
	if batch < 0 {
		return nil, errNoMatrix
	}
	if !lists.Every(in, func(t graph.Type) bool { return t.DType == in[0].DType && t.DType.IsFloat() }) {
		return nil, errors.New("the elements must be floats of one type; Cast them")
	}
	shapes, err := r.shapes(lists.Map(in, func(t graph.Type) array.Shape { return t.Shape[batch:] }))
	return lists.Map(shapes, func(shape array.Shape) graph.Type {
		return graph.Type{DType: in[0].DType, Shape: withLast(in[0].Shape[:batch], shape...)}
	}), err
}

func (r routine) forward(c *graph.Call) error {
	if c.In[0].Shape.Size() == 0 || c.In[len(c.In)-1].Shape.Size() == 0 { // Builders see to it that the outputs are empty too.
		return nil
	}
	batch := c.In[0].Shape[:len(c.In[0].Shape)-2]
	faults := make([]error, batch.Size())
	graph.Parallel(c.Worker, len(faults), graph.TaskFunc(func(w *graph.Worker, i int) {
		if c.In[0].DType == array.Float32 {
			faults[i] = computeOne[float32](r, w, c, len(batch), i)
		} else {
			faults[i] = computeOne[float64](r, w, c, len(batch), i)
		}
	}))
	switch i := slices.IndexFunc(faults, func(err error) bool { return err != nil }); {
	case i < 0:
		return nil
	case len(batch) == 0:
		return errors.WithStack(faults[i])
	default:
		return errors.Wrapf(faults[i], "at %v of the batch", batch.Position(i))
	}
}

func computeOne[T array.Float](r routine, w *graph.Worker, c *graph.Call, batchAxes, position int) error {
	room := func(v graph.View) blas64.General {
		shape := append([]int{1, 1}, v.Shape[batchAxes:]...)
		rows, cols := shape[len(shape)-2], shape[len(shape)-1]
		return blas64.General{Rows: rows, Cols: cols, Stride: cols, Data: graph.Scratch[float64](w, rows*cols)}
	}
	in, out, finite := lists.Map(c.In, room), lists.Map(c.Out, room), true
	for k, m := range in {
		for i, v := range graph.Data[T](c.In[k])[position*len(m.Data):][:len(m.Data)] {
			m.Data[i], finite = float64(v), finite && (k > 0 || v*0 == 0)
		}
	}
	if finite {
		if err := r.compute(out, in, c.Attrs); err != nil {
			return err
		}
	}
	for k, m := range out {
		dst := graph.Data[T](c.Out[k])[position*len(m.Data):]
		for i, v := range m.Data {
			if dst[i] = T(v); !finite {
				dst[i] = T(math.NaN())
			}
		}
	}
	return nil
}

// withWork calls a routine of LAPACK twice: to ask how much workspace it wants, and then with that.
func withWork(call func(work []float64, length int)) {
	wanted := []float64{0}
	call(wanted, -1)
	call(make([]float64, int(wanted[0])), int(wanted[0]))
}

func ofSquare(shapes func(n int, in []array.Shape) []array.Shape) func([]array.Shape) ([]array.Shape, error) {
	return func(in []array.Shape) ([]array.Shape, error) {
		if in[0][0] != in[0][1] {
			return nil, errNotSquare
		}
		return shapes(in[0][0], in), nil
	}
}
