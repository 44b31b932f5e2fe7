package optest

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/internal/testkit/near"
)

const turns = 3

// loop is an op applied in each of a few turns.
type loop struct {
	sample
	stacked []bool
	// operands and results hold one list of arrays per turn.
	operands, results [][]*array.Array
}

// checkBatching tries the batching rules with all operands stacked, with each
// alone, and with all but each.
func (s sample) checkBatching() error {
	if s.n.Op().Batch == nil && s.n.Op().BatchSum == nil {
		return nil
	}
	for _, stacked := range stackings(len(s.in)) {
		for _, gap := range s.gaps(stacked) {
			l, ok := s.unrolled(stacked, gap)
			if !ok {
				continue
			}
			if err := l.checkBatch(); err != nil {
				return errors.Wrapf(err, "Batch against single turns, with Stacked %v", stacked)
			}
			if err := l.checkBatchSum(); err != nil {
				return errors.Wrapf(err, "BatchSum against single turns, with Stacked %v", stacked)
			}
		}
	}
	return nil
}

func stackings(operands int) [][]bool {
	all := [][]bool{slices.Repeat([]bool{true}, operands)}
	for i := 0; i < operands && operands > 1; i++ {
		alone, others := make([]bool, operands), slices.Clone(all[0])
		alone[i], others[i] = true, false
		if all = append(all, alone); operands > 2 {
			all = append(all, others)
		}
	}
	return all
}

func isOffset(a *array.Array) bool { return a.DType() == array.Int64 && a.Rank() == 0 }

// gaps returns the amounts by which to move offsets from turn to turn.
func (s sample) gaps(stacked []bool) []int {
	for i, a := range s.in {
		if stacked[i] && isOffset(a) {
			return []int{0, 1, -1, 2, -2}
		}
	}
	return []int{0}
}

// unrolled computes each turn. It fails if the op refuses the operands that it makes up.
func (s sample) unrolled(stacked []bool, gap int) (l loop, ok bool) {
	l = loop{sample: s, stacked: stacked}
	for turn := range turns {
		in := slices.Clone(s.in)
		for i := range in {
			if stacked[i] {
				in[i] = varied(in[i], turn, gap)
			}
		}
		var n *graph.Node // a node of its own, because a View may read a constant operand
		s.onConstants(in, func(g *graph.Graph, operands []*graph.Node) { n = sealed.Open(g).Copy(s.n, operands...) })
		out, err := eval.Compute(n, in)
		if err != nil {
			return l, false
		}
		l.operands, l.results = append(l.operands, in), append(l.results, out)
	}
	return l, true
}

// varied returns a value for a turn that an op which takes a is likely to take too.
func varied(a *array.Array, turn, gap int) *array.Array {
	switch {
	case isOffset(a):
		return array.Scalar(array.Data[int64](a)[0] + int64(turn*gap))
	case a.DType().IsFloat():
		return generate(a.DType(), a.Shape(), func(i int) float64 { return a.Float(i) * (1 - float64(turn*(1+i%3))/16) })
	case a.Size() == 0:
		return a
	}
	rotated, by := a.Clone(), turn%a.Size()
	overwrite(part(rotated, by, a.Size()-by), part(a, 0, a.Size()-by))
	overwrite(part(rotated, 0, by), part(a, a.Size()-by, by))
	return rotated
}

// stack joins array i of each turn along a new first axis.
func stack(perTurn [][]*array.Array, i int) *array.Array {
	first := perTurn[0][i]
	joined := array.Zeros(first.DType(), slices.Concat([]int{turns}, first.Shape())...)
	for turn, arrays := range perTurn {
		overwrite(part(joined, turn*first.Size(), first.Size()), arrays[i])
	}
	return joined
}

// onConstants runs build in a new graph that holds the values, and whose faults name the line of the sample.
func (s sample) onConstants(values []*array.Array, build func(g *graph.Graph, constants []*graph.Node)) {
	g := graph.NewWithMode(s.n.Graph().Mode())
	sealed.Open(g).BuildFor(s.n, func() {
		constants := make([]*graph.Node, len(values))
		for i, a := range values {
			constants[i] = g.Const(a)
		}
		build(g, constants)
	})
}

// batched returns what a batching rule builds for the loop.
func batched[Result any](l loop, rule func(*graph.Batch) Result) (result Result) {
	in := slices.Clone(l.in)
	for i := range in {
		if l.stacked[i] {
			in[i] = stack(l.operands, i)
		}
	}
	l.onConstants(in, func(_ *graph.Graph, operands []*graph.Node) {
		result = rule(&graph.Batch{Node: l.n, In: operands, Stacked: l.stacked, Turns: turns})
	})
	return result
}

func (l loop) checkBatch() error {
	if l.n.Op().Batch == nil {
		return nil
	}
	outputs := batched(l, l.n.Op().Batch)
	if outputs == nil {
		return nil
	}
	want := make([]*array.Array, len(l.out))
	for i := range want {
		want[i] = stack(l.results, i)
	}
	return l.compare(outputs, want)
}

func (l loop) checkBatchSum() error {
	op := l.n.Op()
	if op.BatchSum == nil || !l.n.DType().IsFloat() || op.Accumulates && l.stacked[0] {
		return nil
	}
	output := batched(l, op.BatchSum)
	if output == nil {
		return nil
	}
	want := l.results[0][0]
	for _, results := range l.results[1:] {
		if want = plus(want, 1, results[0]); op.Accumulates {
			want = plus(want, -1, l.in[0])
		}
	}
	return l.compare([]*graph.Node{output}, []*array.Array{want})
}

func (l loop) compare(outputs []*graph.Node, want []*array.Array) error {
	got, err := eval.Run(outputs, nil)
	if err != nil {
		return err
	}
	return near.All(got, want, l.slack)
}
