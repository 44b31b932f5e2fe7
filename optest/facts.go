package optest

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/testkit/near"
)

// sample is one application of an op, with the values that went in and came out.
type sample struct {
	n       *graph.Node
	in, out []*array.Array
	slack   float64
}

// checkElementwise runs the loop in place, as a fused chain does.
func (s sample) checkElementwise() error {
	if s.n.Op().Elementwise == nil {
		return nil
	}
	for i, a := range s.in {
		if !graph.TypeOf(a).Equal(s.n.Type()) {
			continue
		}
		in := slices.Clone(s.in)
		in[i] = a.Clone()
		if err := eval.ComputeInto(s.n, in, in[i:i+1]); err != nil {
			return err
		}
		if !in[i].Equal(s.out[0]) {
			return errors.Errorf("the elementwise loop gives another result when dst is operand %d", i)
		}
	}
	return s.checkLastElement()
}

// checkLastElement runs the loop on one element, as it may be in the last tile.
func (s sample) checkLastElement() error {
	size := s.out[0].Size()
	if size == 0 {
		return nil
	}
	in := make([]*array.Array, len(s.in))
	for i, a := range s.in {
		in[i] = part(a, a.Size()-1, 1)
	}
	got := array.Zeros(s.n.DType(), 1)
	if err := eval.ComputeInto(s.n, in, []*array.Array{got}); err != nil {
		return err
	}
	return errors.Wrap(near.Array(got, part(s.out[0], size-1, 1), s.slack), "the elementwise loop on the last element alone")
}

func (s sample) checkStrides() error {
	op := s.n.Op()
	for _, how := range arrangements {
		if op.View != nil {
			if err := s.checkView(how); err != nil {
				return err
			}
		}
		if (op.Strided || op.InPlace) && (op.Forward != nil || op.Prepare != nil) {
			if err := s.checkForward(how); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s sample) checkView(how arrangement) error {
	in := how.scatter(s.in[0])
	layout, ok := s.n.Op().View(s.n, in.layout)
	if !ok || s.out[0].Size() == 0 {
		return nil
	}
	if len(layout.Strides) != s.n.Rank() {
		return errors.Errorf("View gives %d strides for %d axes", len(layout.Strides), s.n.Rank())
	}
	last := layout.Offset
	for axis, stride := range layout.Strides {
		last += (s.n.Shape()[axis] - 1) * stride
	}
	if layout.Offset >= 0 && last < in.buffer.Size() && !slices.ContainsFunc(layout.Strides, func(stride int) bool { return stride < 0 }) {
		got := array.Zeros(s.n.DType(), s.n.Shape()...)
		if eval.Gather(got, in.buffer, layout); got.Equal(s.out[0]) {
			return nil
		}
	}
	return errors.Errorf("View gives the wrong layout %v for an operand at %v", layout, in.layout)
}

// checkForward takes an op at its word: a Strided one gets scattered inputs,
// and an InPlace one gets poison for In[0].
func (s sample) checkForward(how arrangement) error {
	in, out := eval.Views(s.in), make([]*array.Array, len(s.out))
	for i, a := range s.out {
		out[i] = newGuarded(graph.TypeOf(a), 0).inside
	}
	claim := "with In[0] poisoned, though the op is InPlace"
	if s.n.Op().Strided {
		claim = "on strided inputs"
		for i, a := range s.in {
			in[i] = how.scatter(a).view(in[i].Type)
		}
	}
	if s.n.Op().InPlace {
		overwrite(out[0], s.in[0])
		in[0] = graph.ViewOf(newGuarded(in[0].Type, 0).inside)
	}
	err := eval.Forward(s.n, in, eval.Views(out))
	if err == nil {
		err = near.All(out, s.out, s.slack)
	}
	return errors.Wrap(err, claim)
}

func (s sample) checkDecomposition() error {
	if s.n.Op().Decompose == nil {
		return nil
	}
	want, err := eval.Evaluator{}.Decomposed(s.n, s.in)
	if err == nil {
		err = near.All(s.out, want, s.slack)
	}
	return errors.Wrap(err, "Forward against Decompose")
}

func (s sample) checkAccumulation() error {
	if !s.n.Op().Accumulates || !s.n.DType().IsFloat() {
		return nil
	}
	if !s.n.Type().Equal(graph.TypeOf(s.in[0])) {
		return errors.New("the op Accumulates, but its output has not the type of operand 0")
	}
	extra := NewRandom(0).Normal(s.n.Shape()...)
	got, err := eval.Compute(s.n, slices.Concat([]*array.Array{plus(s.in[0], 1, extra)}, s.in[1:]))
	if err == nil {
		err = near.Array(got[0], plus(s.out[0], 1, extra), s.slack)
	}
	return errors.Wrap(err, "the op Accumulates, but adding to operand 0 does not add to the output")
}

func (s sample) checkCommutes() error {
	if !s.n.Op().Commutative {
		return nil
	}
	if len(s.in) != 2 {
		return errors.Errorf("the op is Commutative, and has %d operands", len(s.in))
	}
	g := graph.New()
	got, err := eval.Run(graph.ApplyN(s.n.Op(), len(s.out), s.n.Attrs(), g.Const(s.in[1]), g.Const(s.in[0])), nil)
	return errors.Wrap(cmp.Or(err, near.All(got, s.out, 0)), "the op is Commutative, and with its operands swapped")
}

// checkValidate poisons operand 0, whose elements may be out of date when a program validates.
func (s sample) checkValidate() error {
	validate := s.n.Op().Validate
	if validate == nil {
		return nil
	}
	if !s.n.Op().InPlace {
		return errors.New("the op has a Validate, and is not InPlace")
	}
	in := eval.Views(s.in)
	in[0] = graph.ViewOf(newGuarded(in[0].Type, 0).inside)
	err := validate(&graph.Call{In: in, Attrs: s.n.Attrs(), Worker: parallel.NewWorker()})
	return errors.Wrap(err, "Validate refuses what Forward computes")
}
