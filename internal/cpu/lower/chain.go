package lower

import (
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/cpu/fuse"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// rowOf returns the loop of an elementwise op. That runs on raw memory, so the
// op's shape rule is not taken on trust.
func rowOf(n *graph.Node) (rowLoop, error) {
	for i, in := range n.Inputs() {
		if shape, err := array.Broadcast(in.Shape(), n.Shape()); err != nil || !shape.Equal(n.Shape()) {
			return nil, errors.Errorf("operand %d does not broadcast to the output's shape %v; "+
				"the Shape rule of an Elementwise op should use array.Broadcast", i, n.Shape())
		}
	}
	row := sealed.Open(n.Op().Elementwise(n)).Bind(n)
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

// chainOf adds to a chain the steps that compute the results, which are among the
// nodes, and keep the summed ones at hand. It returns the node behind each value.
func chainOf(chain *fuse.Chain, inputs, nodes, results, summed []*graph.Node) (values []*graph.Node, err error) {
	idioms, absorbed := findIdioms(nodes, slices.Concat(results, summed))
	values = slices.Clone(inputs)
	for _, n := range nodes {
		chain.Cost += costPerElement(n)
		if absorbed[n] {
			continue
		}
		found, ok := idioms[n]
		if !ok {
			row, err := rowOf(n)
			if err != nil {
				return nil, n.Wrap(err)
			}
			found = idiom{name: n.Op().Name, run: row, operands: n.Inputs()}
		}
		chain.Steps = append(chain.Steps, fuse.Step{Name: found.name, Run: found.run, Wide: found.wide, DType: n.DType(), Operands: positionsIn(values, found.operands)})
		for _, other := range found.others {
			chain.Steps = append(chain.Steps, fuse.Step{DType: other.DType()})
		}
		values = append(append(values, n), found.others...)
	}
	chain.Results = positionsIn(values, results)
	return values, nil
}

func costPerElement(n *graph.Node) float64 {
	if n.Op().Cost == nil || n.Shape().Size() == 0 {
		return 1
	}
	return n.Op().Cost(n) / float64(n.Shape().Size())
}

func positionsIn(all, some []*graph.Node) []int {
	positions := make([]int, len(some))
	for i, n := range some {
		positions[i] = slices.Index(all, n)
	}
	return positions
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
