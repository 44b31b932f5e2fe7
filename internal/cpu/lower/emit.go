package lower

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/cpu/vm"
	"github.com/reprise-ml/reprise/internal/ir"
)

// emitUnit blames an error on the first node of u, unless it names a node already.
func (b *builder) emitUnit(u unit) (err error) {
	n := u.nodes[0]
	defer func() {
		if r := recover(); r != nil {
			err = errors.Errorf("panic while it was compiled: %v", r)
		}
		if err != nil && !errors.As(err, new(*graph.Error)) {
			err = n.Wrap(err)
		}
	}()
	if _, ok := n.Attrs().(graph.RegionHolder); ok {
		return b.emitRegion(n)
	}
	switch op := n.Op(); {
	case n.Constant() != nil:
		b.values[n.ID()] = b.constant(n)
		return nil
	case ir.Fusable(n):
		return b.emitFused(u)
	case op.Elementwise != nil:
		return b.emitRow(n)
	case op.View != nil && !op.Effect:
		return b.emitView(n)
	default:
		return b.emitKernel(n)
	}
}

// emitView finds n inside its operand, or else computes it.
func (b *builder) emitView(n *graph.Node) error {
	op, in := n.Op(), b.values[n.Inputs()[0].ID()]
	layout, ok := op.View(n, graph.Layout{Offset: in.offset, Strides: in.Strides})
	if !ok && op.Forward == nil && op.Prepare == nil {
		in = b.contiguous(n.Inputs()[0])
		layout, ok = op.View(n, graph.Layout{Offset: in.offset, Strides: in.Strides})
	}
	if !ok {
		return b.emitKernel(n)
	}
	view := value{graph.View{Type: n.Type(), Strides: layout.Strides}, in.buffer, layout.Offset}
	if !view.liesInside(in) {
		return errors.Errorf("the op's View, at offset %d with strides %v, must lie inside operand 0, "+
			"with elements of its size and one stride per axis, none negative", layout.Offset, layout.Strides)
	}
	b.values[n.ID()] = view
	return nil
}

func (b *builder) emitKernel(n *graph.Node) error {
	op, s := n.Op(), b.newStep(n)
	for i, in := range n.Inputs() {
		if op.InPlace && i == 0 {
			s.in = append(s.in, b.values[in.ID()])
		} else {
			s.in = append(s.in, b.operandOf(n, in))
		}
	}
	for _, out := range n.Outputs() {
		s.out = append(s.out, b.define(out, out.Shape().Strides()))
	}
	run := forwardOf(n, s.in, s.out)
	if run == nil {
		return errors.New("the op cannot be computed: it has no Forward, Prepare, Elementwise or Decompose")
	}
	if op.InPlace {
		if !s.in[0].Equal(n.Type()) {
			return errors.New("an InPlace op must output the type of operand 0")
		}
		run = startingFromOperand(run, s.out[0], s.in[0])
		s.mayOverwrite = func(output, input int) bool { return output == 0 && input == 0 }
	}
	b.addKernel(s, run)
	return nil
}

// operandOf returns an operand of n in a layout that its op takes.
func (b *builder) operandOf(n, in *graph.Node) value {
	if n.Op().Strided {
		return b.values[in.ID()]
	}
	return b.contiguous(in)
}

func forwardOf(n *graph.Node, in, out []value) func(*graph.Call) error {
	if prepare := n.Op().Prepare; prepare != nil {
		return prepare(&graph.Call{In: viewsOf(in), Out: viewsOf(out), Attrs: n.Attrs()})
	}
	return n.Op().Forward
}

// emitRow runs an elementwise op that cannot be fused as one long row.
func (b *builder) emitRow(n *graph.Node) error {
	row, err := rowOf(n)
	if err != nil {
		return err
	}
	s, size := b.newStep(n), n.Shape().Size()
	for _, in := range n.Inputs() {
		s.in = append(s.in, b.inLayout(n, b.values[in.ID()].broadcast(n.Shape()), n.Shape().Strides()))
	}
	s.out = []value{b.define(n, n.Shape().Strides())}
	last := len(s.in) - 1
	b.addKernel(s, func(c *graph.Call) error {
		row(size, c.Out[0].Base, c.In[0].Base, c.In[min(1, last)].Base, c.In[last].Base)
		return nil
	})
	return nil
}

func (b *builder) newStep(n *graph.Node) *step {
	return &step{instr: vm.Instr{Name: n.Op().Name, Node: n, Effect: n.HasEffect()}}
}

func (b *builder) addKernel(s *step, run func(*graph.Call) error) {
	if s.instr.Run = run; b.options.CheckFinite {
		s.instr.Run, s.mayOverwrite = checkingFinite(run), nil
	}
	b.steps = append(b.steps, s)
}

// startingFromOperand keeps the promise made to an InPlace op, whether or not
// its output took over the operand's memory.
func startingFromOperand(run func(*graph.Call) error, dst, src value) func(*graph.Call) error {
	fill := copying(dst, src)
	return func(c *graph.Call) error {
		if c.Out[0].Base != c.In[0].Base {
			_ = fill(c) // a copy cannot fail
		}
		return run(c)
	}
}
