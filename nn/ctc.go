package nn

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// CTCOptions adjust [CTC].
type CTCOptions struct {
	_ sealed.Growable

	// Lengths and LabelLengths, integers for each row, count its real steps and labels.
	// What follows those may be anything. Nil means all.
	Lengths, LabelLengths *graph.Node
	// Blank is the class that stands for no label.
	Blank int
	// ZeroInfinity gives a loss of 0, and not +∞, to a row with too few steps for its labels.
	ZeroInfinity bool
}

// Format implements fmt.Formatter.
func (o CTCOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// CTC is the connectionist temporal classification loss of logits [rows, steps, classes]
// for integer labels [rows, length]: −log of the probability of all their alignments. As
// in PyTorch, each row's is divided by its number of labels, and those are averaged.
func CTC(logits, labels *graph.Node, options CTCOptions) Loss {
	if logits.Rank() != 3 || labels.Rank() != 2 || labels.Dim(0) != logits.Dim(0) || !labels.DType().IsInteger() ||
		options.Blank < 0 || options.Blank >= logits.Dim(2) {
		err := errors.New("it needs logits [rows, steps, classes], integer labels [rows, length], and a Blank among the classes")
		return Average(graph.Fail("ctc", err, logits, labels), nil)
	}
	labels = nodes.Cast(labels, array.Int64)
	_, realSteps := realPositions("Lengths", options.Lengths, logits)
	counts, realLabels := realPositions("LabelLengths", options.LabelLengths, labels)
	blank := nodes.Like(labels, float64(options.Blank))
	isClass := nodes.And(nodes.GreaterEqual(labels, nodes.Like(labels, 0)), nodes.NotEqual(labels, blank))
	nodes.Assert(nodes.Or(isClass, nodes.Not(realLabels)), "a label of CTC is negative or the blank: give LabelLengths for padded labels")

	logs := nodes.LogSoftmax(counted(logits, nodes.Unsqueeze(realSteps, -1)), -1)
	last := alignments(logs, nodes.Where(realLabels, labels, blank), blank, realSteps)
	// An alignment ends in the last label, or in the blank after it.
	ends := nodes.Add(nodes.Scale(counts, 2), nodes.Range(logits.Graph(), array.Int64, 1, 3, 1))
	losses := nodes.Neg(nodes.LogSumExp(nodes.GatherElements(afterImpossible(last), 1, ends), 1))
	if options.ZeroInfinity {
		losses = nodes.Where(nodes.IsInf(losses), nodes.Like(losses, 0), losses)
	}
	return Average(nodes.Div(losses, nodes.Cast(nodes.Maximum(nodes.Squeeze(counts, 1), nodes.Like(counts, 1)), losses.DType())), nil)
}

// realPositions returns lengths as an int64 column, and a mask for the first two axes of x.
func realPositions(name string, lengths, x *graph.Node) (column, mask *graph.Node) {
	all := nodes.Full(x.Graph(), float64(x.Dim(1)), array.Int64, x.Dim(0))
	if lengths = cmp.Or(lengths, all); !lengths.DType().IsInteger() || !lengths.Shape().Equal(all.Shape()) {
		lengths = graph.Fail("ctc", errors.Errorf("%s must hold an integer for each row", name), x, lengths)
	}
	lengths = nodes.Cast(lengths, array.Int64)
	inRange := nodes.And(nodes.GreaterEqual(lengths, nodes.Like(all, 0)), nodes.LessEqual(lengths, all))
	column = nodes.Unsqueeze(nodes.After(lengths, nodes.Assert(inRange, fmt.Sprintf("one of CTC's %s is outside [0, %d]", name, x.Dim(1)))), 1)
	return column, nodes.Less(nodes.Range(x.Graph(), array.Int64, 0, float64(x.Dim(1)), 1), column)
}

// alignments returns the log-probability of ending at each place of the labels with a blank around each.
func alignments(logs, labels, blank, realSteps *graph.Node) *graph.Node {
	rows, places := labels.Dim(0), 2*labels.Dim(1)+1
	woven := nodes.Reshape(nodes.Stack(2, nodes.BroadcastTo(blank, labels.Shape()...), labels), rows, places-1)
	symbols := nodes.Pad(woven, nodes.PadOptions{After: []int{1}, Value: blank})
	// Only the blank between two different labels may be left out.
	maySkip := nodes.NotEqual(symbols, nodes.Slice(nodes.Pad(symbols, nodes.PadOptions{Before: []int{2}, Value: blank}), 1, 0, places))
	emitted := nodes.GatherElements(logs, 2, nodes.BroadcastTo(nodes.Unsqueeze(symbols, 1), rows, logs.Dim(1), places))
	impossible := nodes.Like(logs, math.Inf(-1))
	start := nodes.Pad(nodes.Zeros(logs.Graph(), logs.DType(), rows, 1), nodes.PadOptions{After: []int{places - 1}, Value: impossible})
	steps := []*graph.Node{nodes.SwapAxes(emitted, 0, 1), nodes.Unsqueeze(nodes.Transpose(realSteps), -1)}
	final, _ := nodes.Scan([]*graph.Node{start}, steps, func(state, step []*graph.Node) (next, _ []*graph.Node) {
		shifted := afterImpossible(state[0])
		ways := nodes.Stack(0, state[0], nodes.Slice(shifted, 1, 1, places+1), nodes.Where(maySkip, nodes.Slice(shifted, 1, 0, places), impossible))
		return []*graph.Node{nodes.Where(step[1], nodes.Add(nodes.LogSumExp(ways, 0), step[0]), state[0])}, nil
	}, nodes.ScanOptions{})
	return final[0]
}

// afterImpossible puts two places of probability 0 before each row.
func afterImpossible(logs *graph.Node) *graph.Node {
	return nodes.Pad(logs, nodes.PadOptions{Before: []int{2}, Value: nodes.Like(logs, math.Inf(-1))})
}
