package lower

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/cpu/vm"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
)

func (b *builder) emitRegion(n *graph.Node) (err error) {
	s := b.newStep(n)
	for _, in := range n.Inputs() {
		s.in = append(s.in, b.values[in.ID()])
	}
	switch attrs := n.Attrs().(type) {
	case attr.Call:
		err = b.emitCall(s, s.in, attrs.Body)
	case attr.Cond:
		err = b.emitCall(s, s.in[1:], attrs.Then, attrs.Else)
	case attr.Loop:
		err = b.emitLoop(s, attrs)
	case attr.While:
		if err = b.emitLoop(s, attr.Loop{Body: attrs.Body, Turns: 1, Carried: len(n.Outputs())}); err == nil {
			s.instr.Loop.While = true
		}
	default:
		err = errors.New("an op that holds regions needs a Decompose")
	}
	if err != nil {
		return err
	}
	for slot := range s.frame {
		bytes := 0
		for _, body := range s.instr.Bodies {
			bytes = max(bytes, body.Frame[slot])
		}
		s.frame[slot] = b.newBuffer(n, slot, bytes)
		s.frame[slot].IsFrame = true
	}
	b.steps = append(b.steps, s)
	return nil
}

// emitCall lowers regions that take the same arguments and yield the same layouts.
func (b *builder) emitCall(s *step, args []value, regions ...*graph.Region) error {
	outputs := s.instr.Node.Outputs()
	layouts := signature{results: make([][]int, len(outputs))}
	for _, arg := range args {
		layouts.params = append(layouts.params, arg.Strides)
	}
	for _, r := range regions {
		callee, err := b.lowerBody(r, layouts)
		if err != nil {
			return err
		}
		s.instr.Bodies, layouts.results = append(s.instr.Bodies, callee.body), callee.results
	}
	for i, out := range outputs {
		s.out = append(s.out, b.define(out, layouts.results[i]))
	}
	return nil
}

func (b *builder) emitLoop(s *step, attrs attr.Loop) error {
	n := s.instr.Node
	loop := &vm.Loop{Turns: attrs.Turns, Reverse: attrs.Reverse, Tabled: attrs.Tabled}
	layouts := signature{carried: attrs.Carried, results: make([][]int, len(n.Outputs()))}
	contiguous := readContiguously(attrs.Body)
	for p := range attrs.Body.Params() {
		from, to := attrs.Operands(p)
		strides := s.in[from].Strides
		switch {
		case p < attrs.Carried:
			strides = s.in[from].denseStrides()
			s.in[from], layouts.results[p] = b.inLayout(n.Inputs()[from], s.in[from], strides), strides
		case attrs.IsSliced(p):
			loop.Sliced, strides = append(loop.Sliced, rowBytes(s.in[from])), strides[1:]
		case contiguous[p] && !attrs.IsTabled(p): // once, and not in each turn
			s.in[from] = b.contiguous(n.Inputs()[from])
			strides = s.in[from].Strides
		case slices.ContainsFunc(s.in[from:to], func(v value) bool { return !v.hasStrides(strides) }):
			strides = s.in[from].denseStrides()
			for i := from; i < to; i++ {
				s.in[i] = b.inLayout(n.Inputs()[i], s.in[i], strides)
			}
		}
		layouts.params = append(layouts.params, strides)
	}
	callee, err := b.lowerBody(attrs.Body, layouts)
	if err != nil {
		return err
	}
	for i, out := range n.Outputs() {
		if i < attrs.Carried {
			s.out = append(s.out, b.define(out, callee.results[i]))
			continue
		}
		s.out = append(s.out, b.define(out, slices.Concat([]int{out.Shape()[1:].Size()}, callee.results[i])))
		loop.Stacked = append(loop.Stacked, rowBytes(s.out[i]))
	}
	for i := range attrs.Carried {
		v := s.out[i]
		carry := vm.Carry{Copy: strided.Copy(v.DType, v.Shape, v.Strides, v.Strides), Follows: callee.follows[i]}
		if carry.Follows == 0 && !callee.inPlace[i] {
			carry.Spare, s.out = len(s.out), append(s.out, b.fresh(n, v.Type, v.Strides))
		}
		loop.Carries = append(loop.Carries, carry)
	}
	s.instr.Loop, s.instr.Bodies = loop, []*vm.Body{callee.body}
	return nil
}

// readContiguously tells, by ID, which values of r go to a kernel that needs them contiguous, also in the regions inside.
func readContiguously(r *graph.Region) []bool {
	contiguous := make([]bool, len(r.Nodes()))
	for _, n := range r.Nodes() {
		op, operands := n.Op(), ir.OperandsOnce(n)
		holder, holds := n.Attrs().(graph.RegionHolder)
		if !holds {
			for k, in := range operands {
				contiguous[in.ID()] = contiguous[in.ID()] || !op.Strided && op.Elementwise == nil && op.View == nil && (k > 0 || !op.InPlace)
			}
		} else if n.Index() == 0 {
			for _, inner := range holder.Regions() {
				// The operands that are passed as they are come last.
				params := readContiguously(inner)[:len(inner.Params())]
				for back := 1; back <= min(len(params), len(operands)); back++ {
					id := operands[len(operands)-back].ID()
					contiguous[id] = contiguous[id] || params[len(params)-back]
				}
			}
		}
	}
	return contiguous
}

func rowBytes(v value) int {
	if v.Shape.Size() == 0 {
		return 0
	}
	return v.Strides[0] * v.DType.Size()
}
