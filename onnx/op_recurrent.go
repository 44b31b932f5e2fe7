package onnx

import (
	"slices"
	"strings"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// The inputs of the recurrent operators.
const (
	recurrentX = iota
	recurrentW
	recurrentR
	recurrentB
	recurrentLengths
	recurrentH
	recurrentC
	recurrentP
)

// A sequence becomes a plain loop of nodes, whose gradient the compiler batches, unless it has
// no gradient, must serve every length, or takes too many turns by itself or in the whole model. Then it becomes a Scan.
const (
	maxTurns      = 1 << 10
	maxTotalTurns = 1 << 16
)

// A cell is what tells an RNN, a GRU and an LSTM apart.
type cell struct {
	gates, states int
	activations   []string // the defaults
	quantized     bool     // W and R are integers
	// bind returns the bias that goes with the product of x and W, and the step that takes their sum.
	bind func(d direction) (bias *graph.Node, step cellStep)
}

// A cellStep returns the next states, of which the first is the output.
type cellStep func(fromX *graph.Node, states []*graph.Node) []*graph.Node

// A direction is one pass over the sequence.
type direction struct {
	*Node
	index, hidden      int
	reverse, quantized bool
	activations        []func(*graph.Node) *graph.Node
}

// layer builds a recurrent operator. It returns the outputs of all steps, and then the last of each state.
func (c cell) layer(n *Node) []*graph.Node {
	reversals := map[string][]bool{"forward": {false}, "reverse": {true}, "bidirectional": {false, true}}[n.choice("direction", "forward", "reverse", "bidirectional")]
	x, hidden := n.timeFirst(recurrentX), n.Int("hidden_size", n.Input(recurrentR).Dim(-1))
	c.checkShapes(n, x, len(reversals), hidden)
	functions := c.activationsOf(n, len(reversals))
	if n.failed() {
		return nil
	}
	running := n.stepsWithinLengths(x)
	results := make([][]*graph.Node, 1+c.states)
	for i, reverse := range reversals {
		d := direction{n, i, hidden, reverse, c.quantized, functions[i*len(c.activations):]}
		for j, result := range c.pass(d, x, running) {
			results[j] = append(results[j], result)
		}
	}
	// The directions are joined next to the features, which is where the next layer wants them.
	outputs := make([]*graph.Node, len(results))
	for i, parts := range results {
		outputs[i] = nodes.Stack(-2, parts...) // [time, batch, direction, hidden], or the last three
		switch {
		case !n.flag("layout"):
			outputs[i] = nodes.SwapAxes(outputs[i], -2, -3)
		case i == 0:
			outputs[i] = nodes.SwapAxes(outputs[i], 0, 1)
		}
	}
	return outputs
}

// timeFirst returns an input in the default layout, where the batch is the second axis.
func (n *Node) timeFirst(i int) *graph.Node {
	if n.Input(i) != nil && n.flag("layout") {
		return nodes.SwapAxes(n.Input(i), 0, 1)
	}
	return n.Input(i)
}

func (c cell) checkShapes(n *Node, x *graph.Node, directions, hidden int) {
	if x.Rank() != 3 || hidden < 1 {
		n.failf("X must have three axes, and hidden_size must be positive")
		return
	}
	batch, rows := x.Dim(1), c.gates*hidden
	state := array.Shape{directions, batch, hidden}
	if n.flag("layout") {
		state = array.Shape{batch, directions, hidden}
	}
	for i, want := range []array.Shape{
		recurrentW: {directions, rows, x.Dim(2)}, recurrentR: {directions, rows, hidden}, recurrentB: {directions, 2 * rows},
		recurrentLengths: {batch}, recurrentH: state, recurrentC: state, recurrentP: {directions, 3 * hidden},
	} {
		if in := n.Input(i); i != recurrentX && in != nil && !in.Shape().Equal(want) {
			n.failf("%s must have the shape %v", n.step.operator.input(i).name, want)
		}
	}
}

// activationsOf returns the activations of all directions.
// Each takes the next of the alphas and the betas, if it has such a parameter.
func (c cell) activationsOf(n *Node, directions int) []func(*graph.Node) *graph.Node {
	names := n.Texts("activations")
	if len(names) == 0 {
		names = slices.Repeat(c.activations, directions)
	}
	if len(names) < directions*len(c.activations) {
		n.failf("there must be %d activations for each direction", len(c.activations))
	}
	parameters := [][]float64{n.Floats("activation_alpha"), n.Floats("activation_beta")}
	next := func(i int, value float64) float64 {
		if len(parameters[i]) > 0 {
			value, parameters[i] = parameters[i][0], parameters[i][1:]
		}
		return value
	}
	var functions []func(*graph.Node) *graph.Node
	for _, name := range names {
		a, known := activations[strings.ToLower(name)]
		if !known {
			n.Fail(&UnsupportedError{Lacks: []string{"activation " + shown(name)}})
			return nil
		}
		functions = append(functions, a.bind(next))
	}
	return functions
}

// stepsWithinLengths returns bools [time, batch, 1], or nil if every row has the full length.
func (n *Node) stepsWithinLengths(x *graph.Node) *graph.Node {
	if n.Input(recurrentLengths) == nil {
		return nil
	}
	lengths := nodes.Unsqueeze(cast(n.Input(recurrentLengths), array.Int64), 1)
	within := nodes.Clip(lengths, nodes.Like(lengths, 0), nodes.Like(lengths, float64(x.Dim(0))))
	nodes.Assert(nodes.Equal(lengths, within), "sequence_lens must be from 0 to the length of X")
	return nodes.Less(positions(n.Graph(), x.Dim(0), 1, 1), lengths)
}

// pass runs one direction. It returns the outputs, [time, batch, hidden], and then the last states.
func (c cell) pass(d direction, x, running *graph.Node) []*graph.Node {
	bias, step := c.bind(d)
	sequences := []*graph.Node{plus(d.multiplier(recurrentW)(x), bias)}
	if running != nil {
		sequences = append(sequences, running)
	}
	initial := make([]*graph.Node, c.states)
	for i := range initial {
		if given := d.timeFirst(recurrentH + i); given != nil {
			initial[i] = nodes.Index(given, 0, d.index)
		} else {
			initial[i] = nodes.Zeros(d.Graph(), x.DType(), x.Dim(1), d.hidden)
		}
	}
	final, outputs := d.loop(initial, sequences, func(states, rows []*graph.Node) (next, output []*graph.Node) {
		next = step(rows[0], states)
		if running == nil {
			return next, next[:1]
		}
		output = []*graph.Node{nodes.Where(rows[1], next[0], nodes.Like(next[0], 0))}
		for i := range next {
			next[i] = nodes.Where(rows[1], next[i], states[i])
		}
		return next, output
	})
	return append([]*graph.Node{outputs}, final...)
}

// loop is nodes.Scan for a body with one output.
func (d direction) loop(states, sequences []*graph.Node, body nodes.ScanBody) (final []*graph.Node, outputs *graph.Node) {
	b, reverse, turns := d.builder, d.reverse, sequences[0].Dim(0)
	if d.quantized || b.folder.sparing || turns == 0 || turns > maxTurns || b.turns+turns > maxTotalTurns {
		final, stacked := nodes.Scan(states, sequences, body, nodes.ScanOptions{Reverse: reverse})
		return final, stacked[0]
	}
	b.turns += turns
	steps := make([]*graph.Node, turns)
	for turn := range turns {
		t := turn
		if reverse {
			t = turns - 1 - turn
		}
		rows := make([]*graph.Node, len(sequences))
		for i, sequence := range sequences {
			rows[i] = nodes.Index(sequence, 0, t)
		}
		next, output := body(states, rows)
		states, steps[t] = next, output[0]
	}
	return states, nodes.Stack(0, steps...)
}

// own returns the part of an input that belongs to the direction, or nil.
func (d direction) own(i int) *graph.Node {
	if d.Input(i) == nil {
		return nil
	}
	return nodes.Index(d.Input(i), 0, d.index)
}

// multiplier returns the function that multiplies by the direction's W or R.
func (d direction) multiplier(i int) func(x *graph.Node) *graph.Node {
	if d.quantized {
		return d.quantizedMultiplier(i)
	}
	matrix := nodes.Transpose(d.own(i))
	return func(x *graph.Node) *graph.Node { return nodes.MatMul(x, matrix) }
}

// parts cuts the direction's part of an input into count, or returns that many nils.
func (d direction) parts(i, count int) []*graph.Node {
	if d.Input(i) == nil {
		return make([]*graph.Node, count)
	}
	return nodes.Chunk(d.own(i), 0, count)
}

// gate applies activation i to a sum, after any clipping.
func (d direction) gate(i int, sum *graph.Node) *graph.Node {
	if d.Has("clip") {
		bound := d.Float("clip", 0)
		sum = nodes.Clip(sum, nodes.Like(sum, -bound), nodes.Like(sum, bound))
	}
	return d.activations[i](sum)
}
