package onnx

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	register("", table{"Loop": general("M?! cond? v_initial?*", "body", loopOperator).running("body")})
}

const (
	// maxScanTurns bounds a loop whose turns are numbered by an array.
	maxScanTurns = 1 << 24
	// maxBoundedTurns bounds a loop that may end early and still has a gradient. Each turn left over costs a copy.
	maxBoundedTurns = 1 << 12
	// maxSpelledSteps bounds the nodes of a loop that is built turn by turn.
	maxSpelledSteps = 1 << 17
)

// A loop is one application of Loop.
type loop struct {
	*Node
	body          *block
	limit, starts *graph.Node // scalars: the most turns, and whether there is a first one
	initial       []operand
}

// A turn is what the body of a loop gives.
type turn struct {
	goesOn       *graph.Node
	states, rows []operand
}

func loopOperator(n *Node) []operand {
	g := n.Graph()
	l := loop{Node: n, limit: g.Const(array.Scalar[int64](math.MaxInt64)), starts: g.Const(array.Scalar(true)), initial: n.operands[min(2, len(n.operands)):]}
	if n.operand(0).kind != leftOut {
		l.limit = n.single(n.operand(0), array.Int64, "M")
	}
	if n.operand(1).kind != leftOut {
		l.starts = n.single(n.operand(1), array.Bool, "the condition")
	}
	if l.body = n.block("body", 2+len(l.initial), 1+max(len(l.initial), n.NumOutputs())); n.failed() {
		return nil
	}
	most, bounded := l.mostTurns()
	if bounded && (most == 0 || most <= maxTurns && l.readsConstants()) || l.builder.runBlock != nil {
		return l.spelledOut()
	}
	sample, err := l.rehearse()
	if err != nil || !alike(sample.states, l.initial) {
		return l.spelledOut()
	}
	starts, _ := truth(l.starts)
	switch goesOn, _ := truth(sample.goesOn); {
	case starts && goesOn && bounded && most <= maxScanTurns:
		return l.counted(most, sample)
	case len(sample.rows) == 0:
		return l.conditional()
	}
	return l.spelledOut()
}

func (l loop) mostTurns() (most int, known bool) {
	if starts, known := truth(l.starts); known && !starts {
		return 0, true
	}
	if a := l.limit.Constant(); a != nil {
		return int(max(array.Data[int64](a)[0], 0)), true
	}
	return 0, false
}

// readsConstants reports whether the results can be computed at import, where they may decide shapes.
func (l loop) readsConstants() bool {
	return lists.Every(l.step.reads(), func(id int) bool { return isConstant(l.builder.stored(id)) })
}

// take builds one turn with b. Like ONNX Runtime, it heeds the body's condition also if the loop is given none.
func (l loop) take(b *builder, number *graph.Node, states []operand) turn {
	args := []operand{plainTensor(number), plainTensor(number.Graph().Const(array.Scalar(true)))}
	for i, arg := range args {
		if shape := ones(len(l.body.inputs[i].Shape)); len(shape) > 0 {
			args[i] = plainTensor(b.folded(nodes.Reshape(arg.tensor(), shape...)))
		}
	}
	results, n := b.call(l.body, append(args, states...)), &Node{step: l.step, builder: b}
	t := turn{goesOn: n.single(results[0], array.Bool, "the body's condition"), states: results[1:][:len(states)]}
	for _, row := range results[1+len(states) : 1+max(len(states), l.NumOutputs())] {
		t.rows = append(t.rows, n.ofKind(row, aTensor))
	}
	return t
}

// rehearse takes a turn of which only the types are known.
func (l loop) rehearse() (turn, error) {
	t := l.builder.rehearsal(l.step)
	states := lists.Map(l.initial, func(v operand) operand {
		return mapParts(v, func(x *graph.Node) *graph.Node { return t.unknown(x.Type()) })
	})
	sample := l.take(t, t.unknown(l.limit.Type()), states)
	return sample, t.graph.Err()
}

func (l loop) counted(turns int, sample turn) []operand {
	final, stacked := nodes.Scan(partsOf(l.initial), []*graph.Node{positions(l.Graph(), turns)}, func(states, number []*graph.Node) (next, rows []*graph.Node) {
		t := l.take(l.builder, number[0], withParts(l.initial, states))
		return partsOf(t.states), partsOf(t.rows)
	}, nodes.ScanOptions{})
	return slices.Concat(withParts(l.initial, final), withParts(sample.rows, stacked))
}

// conditional carries the number of the turn and the condition before the states.
func (l loop) conditional() []operand {
	var options nodes.WhileOptions
	if most, _ := l.mostTurns(); most <= maxBoundedTurns {
		options.MaxTurns = most
	}
	final := nodes.While(append([]*graph.Node{nodes.Like(l.limit, 0), l.starts}, partsOf(l.initial)...),
		func(states []*graph.Node) *graph.Node { return nodes.And(states[1], nodes.Less(states[0], l.limit)) },
		func(states []*graph.Node) []*graph.Node {
			t := l.take(l.builder, states[0], withParts(l.initial, states[2:]))
			return append([]*graph.Node{nodes.Shift(states[0], 1), t.goesOn}, partsOf(t.states)...)
		}, options)
	return withParts(l.initial, final[2:])
}

// spelledOut builds one turn after the other, so their shapes may differ.
func (l loop) spelledOut() []operand {
	b, last := l.builder, turn{goesOn: l.starts, states: l.initial}
	most, bounded := l.mostTurns()
	var rows [][]operand
	for number, before := 0, *b.built; (number < most || !bounded) && !l.failed(); number++ {
		goesOn, known := truth(last.goesOn)
		if known && !goesOn {
			break
		}
		if !known || !bounded || b.runBlock == nil && *b.built-before+number > maxSpelledSteps {
			l.Fail(errors.Wrap(errNeedsRun, "the shapes of the loop's results depend on turns that cannot be counted at import"))
			return nil
		}
		last = l.take(b, l.Graph().Const(array.Scalar(int64(number))), last.states)
		rows = append(rows, lists.Map(last.rows, b.adopted))
	}
	if len(rows) == 0 {
		return slices.Concat(l.initial, l.noRows())
	}
	return slices.Concat(last.states, l.stacked(rows))
}

// stacked joins the tensors that each turn has given.
func (n *Node) stacked(turns [][]operand) []operand {
	stacked := make([]operand, len(turns[0]))
	for i, first := range turns[0] {
		rows := lists.Map(turns, func(t []operand) *graph.Node { return t[i].tensor() })
		stacked[i] = tensorOf(n.builder.folded(nodes.Stack(0, rows...)), first.elem)
	}
	return stacked
}

// noRows returns the stacked outputs of a loop without turns. If the body cannot be built, its declarations serve.
func (l loop) noRows() []operand {
	var stacked []operand
	sample, err := l.rehearse()
	for i, row := range sample.rows {
		elem, shape := row.elem, append([]int{0}, row.tensor().Shape()...)
		if declared := l.body.outputs[1+len(l.initial)+i]; err != nil {
			elem, shape = declared.Type, []int{0}
			for _, dim := range declared.Shape {
				shape = append(shape, max(dim.Length, 0))
			}
		}
		stacked = append(stacked, tensorOf(nodes.Zeros(l.Graph(), elem.DType(), shape...), elem))
	}
	return stacked
}
