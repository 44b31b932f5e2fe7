package nodes

import (
	"fmt"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// MergeFixedIntoSequence puts a row's fixed vector in front of every step of its
// sequence: fixed [B, F] and sequence [B, T, S] give [B, T, F+S].
//
// Lengths is nil, or holds the number of real steps of each row, as integers
// [B]. Later steps are zero and pass no gradient. A length outside [0, T] fails
// the run.
func MergeFixedIntoSequence(fixed, sequence, lengths *graph.Node) *graph.Node {
	const name = "MergeFixedIntoSequence"
	if fixed.Rank() != 2 || sequence.Rank() != 3 || fixed.Dim(0) != sequence.Dim(0) || fixed.DType() != sequence.DType() {
		return graph.Fail(name, errors.New("the operands must be [B, F] and [B, T, S], of one element type"), fixed, sequence)
	}
	rows, steps := sequence.Dim(0), sequence.Dim(1)
	merged := Concat(2, BroadcastTo(Unsqueeze(fixed, 1), rows, steps, fixed.Dim(1)), sequence)
	if lengths == nil {
		return merged
	}
	if !lengths.DType().IsInteger() || !lengths.Shape().Equal(array.Shape{rows}) {
		return graph.Fail(name, errors.Errorf("the lengths must be %d integers", rows), fixed, sequence, lengths)
	}
	g, ends := sequence.Graph(), Reshape(Cast(lengths, array.Int64), rows, 1, 1)
	inRange := And(GreaterEqual(ends, Like(ends, 0)), LessEqual(ends, Like(ends, float64(steps))))
	Assert(inRange, fmt.Sprintf("%s: a length is not in [0, %d]", name, steps))
	isReal := Less(Unsqueeze(Range(g, array.Int64, 0, float64(steps), 1), 1), ends)
	return Where(isReal, merged, g.Const(array.Zeros(merged.DType())))
}
