package lower

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/fuse"
)

func rowOf(n *graph.Node) (func(n int, dst, a, b, c unsafe.Pointer), error) {
	row := n.Op().Elementwise(n).Bind(n)
	if row == nil {
		return nil, errors.New("the op's Elementwise loop is not for these element types")
	}
	return row, nil
}

// inputsOf returns the outer nodes that a chain reads.
func inputsOf(nodes []*graph.Node) (inputs []*graph.Node) {
	for _, n := range nodes {
		for _, in := range n.Inputs() {
			if !slices.Contains(nodes, in) && !slices.Contains(inputs, in) {
				inputs = append(inputs, in)
			}
		}
	}
	return inputs
}

func stepsOf(inputs, nodes []*graph.Node) ([]fuse.Step, error) {
	values := slices.Concat(inputs, nodes)
	steps := make([]fuse.Step, len(nodes))
	for i, n := range nodes {
		row, err := rowOf(n)
		if err != nil {
			return nil, err
		}
		steps[i] = fuse.Step{Run: row, DType: n.DType()}
		for _, in := range n.Inputs() {
			steps[i].Operands = append(steps[i].Operands, slices.Index(values, in))
		}
	}
	return steps, nil
}

// chainName lists the distinct ops of a chain, as in "add+tanh".
func chainName(nodes []*graph.Node) string {
	var names []string
	for _, n := range nodes {
		if !slices.Contains(names, n.Op().Name) {
			names = append(names, n.Op().Name)
		}
	}
	return strings.Join(names, "+")
}

func (b *builder) emitFused(u unit) error {
	inputs := inputsOf(u.nodes)
	steps, err := stepsOf(inputs, u.nodes)
	if err != nil {
		return err
	}
	last := u.nodes[len(u.nodes)-1]
	s := b.newStep(last)
	s.instr.Name = chainName(u.nodes)
	for _, in := range inputs {
		s.in = append(s.in, b.values[in.ID()].broadcast(last.Shape()))
	}
	// Results keep the memory order of a full-size operand, so a transposed
	// array passes through elementwise ops without being moved.
	strides := last.Shape().Strides()
	if i := slices.IndexFunc(s.in, func(v value) bool { return !v.isBroadcast() }); i >= 0 {
		strides = s.in[i].denseStrides()
	}
	chain := fuse.Chain{In: viewsOf(s.in), Steps: steps}
	for i, n := range u.nodes {
		if u.escapes[i] {
			s.out = append(s.out, b.define(n, strides))
			chain.Results = append(chain.Results, len(inputs)+i)
		}
	}
	chain.Out = viewsOf(s.out)
	kernel := fuse.New(chain)
	s.mayOverwrite = kernel.MayOverwrite
	b.addKernel(s, kernel.Run)
	return nil
}
