package golden

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nodes"
)

// checkMapped maps a case over all of its inputs, and over each alone. Values and
// gradients must be those of single rows, which tests the backward rules of what batch rules build.
func (r record) checkMapped(build Builder) error {
	for alone := -1; alone < len(r.Inputs) && (alone < 0 || len(r.Inputs) > 1); alone++ {
		mapped, err := r.onTwoRows(build, alone, nodes.Vmap)
		if err != nil {
			return errors.Wrapf(err, "input %d", alone)
		}
		looped, err := r.onTwoRows(build, alone, rowByRow)
		if err = cmp.Or(err, near.All(mapped, looped, 1)); err != nil {
			return errors.Wrapf(err, "input %d", alone)
		}
	}
	return nil
}

type function = func(...*graph.Node) []*graph.Node

func rowByRow(f function) function {
	return func(batches ...*graph.Node) []*graph.Node {
		row := func(i int) []*graph.Node {
			return f(lists.Map(batches, func(b *graph.Node) *graph.Node { return nodes.Index(b, 0, i) })...)
		}
		outputs := row(0)
		for i, second := range row(1) {
			outputs[i] = nodes.Stack(0, outputs[i], second)
		}
		return outputs
	}
}

// onTwoRows returns the outputs and gradients. The second row of floats is the first, a little smaller.
func (r record) onTwoRows(build Builder, alone int, over func(function) function) ([]*array.Array, error) {
	g, feed := graph.New(), array.Map{}
	var in, batches []*graph.Node
	for i, a := range arrays(r.Inputs, array.Float64) {
		x := g.Input(strconv.Itoa(i), a.DType(), a.Shape()...)
		in, feed[strconv.Itoa(i)] = append(in, x), a
		switch {
		case alone >= 0 && alone != i:
		case a.DType().IsFloat():
			batches = append(batches, nodes.Stack(0, x, nodes.Scale(x, 0.9)))
		default:
			batches = append(batches, nodes.Stack(0, x, x))
		}
	}
	outputs := over(func(row ...*graph.Node) []*graph.Node {
		if alone < 0 {
			return build(row)
		}
		return build(slices.Concat(in[:alone], row, in[alone+1:]))
	})(batches...)
	return eval.Run(slices.Concat(outputs, r.gradients(in, outputs, array.Float64)), feed)
}
