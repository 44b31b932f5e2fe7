package gorgonia

import (
	"sync"

	"github.com/pkg/errors"
	gg "gorgonia.org/gorgonia"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
)

// foreignCall is an op that runs through its own Do, which may not be safe to run twice at once.
type foreignCall struct {
	*expression
	mu sync.Mutex
}

func (e *expression) foreign() opFunc {
	call := &foreignCall{expression: e}
	return func(x []*graph.Node) *graph.Node { return graph.Apply(foreignOp, call, x...) }
}

var foreignOp = graph.Register(graph.Op{
	Name: "gorgonia_do",
	Shape: func(_ []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
		return []graph.Type{attrs.(*foreignCall).typ}, nil
	},
	Forward: func(c *graph.Call) error {
		call := c.Attrs.(*foreignCall)
		return errors.WithMessagef(call.do(c), "%s", call.expression)
	},
	Backward: func(b *graph.Backward) []*graph.Node {
		graph.Fail("gorgonia", errors.Errorf("%s runs through its own Do, and has no gradient here", b.Attrs.(*foreignCall).expression), b.In...)
		return make([]*graph.Node, len(b.In))
	},
})

func (f *foreignCall) do(c *graph.Call) (err error) {
	values := make([]gg.Value, len(c.In))
	for i, in := range c.In {
		own := array.Zeros(in.DType, in.Shape...) // Do may overwrite or keep its arguments
		copyElements(c.Worker, graph.ViewOf(own), in)
		if values[i], err = toValue(own, f.operands[i].node.Dtype()); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	value, err := f.node.Op().Do(values...)
	if err != nil {
		return errors.WithStack(err)
	}
	result, err := fromValue(value)
	if err != nil {
		return err
	}
	if result.DType() != f.typ.DType || result.Size() != f.typ.Shape.Size() {
		return errors.Errorf("Do gave %v, and its shape rule %v", graph.TypeOf(result), f.typ)
	}
	copyElements(c.Worker, c.Out[0], graph.ViewOf(result))
	return nil
}

// copyElements copies between contiguous views of one size.
func copyElements(w *graph.Worker, dst, src graph.View) {
	strided.Copy(dst.DType, array.Shape{dst.Shape.Size()}, []int{1}, []int{1}).Run(w, dst.Base, 0, src.Base, 0)
}
