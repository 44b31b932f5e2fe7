package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// side is the length of both axes of every value in a random graph, so that any two combine.
const side = 4

const randomGraphs = 120

// mixer applies random smooth ops, which the same seed repeats on other operands.
type mixer struct {
	rng  *rand.Rand
	pool []*graph.Node
}

func newMixer(seed uint64, pool ...*graph.Node) *mixer {
	return &mixer{rand.New(rand.NewPCG(seed, 2)), slices.Clone(pool)}
}

func (x *mixer) pick() *graph.Node {
	if x.rng.IntN(2) == 0 {
		return x.pool[len(x.pool)-1]
	}
	return x.pool[x.rng.IntN(len(x.pool))]
}

func (x *mixer) grow(ops int) *mixer {
	for range ops {
		x.pool = append(x.pool, x.op(x.pick(), x.pick(), x.rng.IntN(2), x.rng.IntN(side)))
	}
	return x
}

func (x *mixer) op(a, b *graph.Node, axis, at int) *graph.Node {
	switch x.rng.IntN(18) {
	case 0, 1:
		return nodes.Add(a, b)
	case 2:
		return nodes.Mul(nodes.Sin(a), b)
	case 3:
		return nodes.Tanh(a)
	case 4:
		return nodes.Sub(nodes.Sigmoid(a), b)
	case 5, 6, 7:
		return nodes.Tanh(nodes.MatMul(a, b))
	case 8:
		return nodes.Transpose(a)
	case 9:
		return nodes.Add(a, nodes.Index(b, axis, at))
	case 10:
		return nodes.Sub(a, nodes.KeepDims(nodes.Mean, b, axis))
	case 11:
		return nodes.Concat(axis, nodes.Slice(a, axis, at, side), nodes.Slice(b, axis, 0, at))
	case 12:
		return nodes.Flip(a, axis)
	case 13:
		return nodes.Reshape(nodes.Transpose(nodes.Reshape(a, 2, 2, side), 1, 0, 2), side, side)
	case 14:
		return nodes.BroadcastTo(nodes.Slice(a, axis, at, at+1), side, side)
	case 15:
		return nodes.UpdateAt(a, axis, a.Graph().Const(array.Scalar(int64(at))), nodes.Slice(b, axis, 0, 1))
	case 16:
		return nodes.Sin(nodes.CumSum(a, axis))
	default:
		return nodes.Mul(a, nodes.Like(a, 0.5))
	}
}

// randomLoop applies one random body many times. Its turns read invariants, a
// slice of an input, a weight of their own, earlier states and the values of an earlier loop.
func randomLoop(m *model, state []*graph.Node, earlier []*graph.Node, turns int) (final, perTurn []*graph.Node) {
	body, ops := m.rng.Uint64(), 4+m.rng.IntN(10)
	shared, xs := m.weight(side, side), m.input(side, 2*turns, side)
	stride, backward, ownWeights, lagged := 1+m.rng.IntN(2), m.rng.IntN(2) == 0, m.rng.IntN(4) == 0, m.rng.IntN(6) == 0
	before := state[0]
	for turn := range turns {
		if backward {
			turn = turns - 1 - turn
		}
		pool := append([]*graph.Node{shared, nodes.Transpose(shared), nodes.Index(xs, 1, turn*stride)}, state...)
		if ownWeights {
			pool = append(pool, m.weight(side, side))
		}
		if earlier != nil {
			pool = append(pool, earlier[turn])
		}
		if lagged {
			pool = append(pool, before)
		}
		x := newMixer(body, pool...).grow(ops)
		before, state = state[0], []*graph.Node{nodes.Tanh(x.pool[len(x.pool)-1]), x.pick()}
		perTurn = append(perTurn, x.pick())
	}
	return state, perTurn
}

// randomLoss strings loops, scattered repeats and plain ops together.
func randomLoss(m *model) (loss *graph.Node, extra []*graph.Node) {
	state := newMixer(m.rng.Uint64(), m.input(side, side), m.weight(side, side), nodes.Zeros(m.Graph, m.dtype, side, side)).grow(4).pool[3:5]
	turns, repeated := 3+m.rng.IntN(8), m.rng.Uint64()
	var perTurn []*graph.Node
	terms := []*graph.Node{m.weight(side, side)}
	for range 1 + m.rng.IntN(3) {
		if m.rng.IntN(4) > 0 {
			state, perTurn = randomLoop(m, state, perTurn, turns)
			terms = append(terms, nodes.Mean(nodes.Sin(nodes.Stack(m.rng.IntN(3), perTurn...))), perTurn[m.rng.IntN(turns)])
		}
		if m.rng.IntN(2) == 0 {
			x := newMixer(repeated, state...).grow(30)
			state = []*graph.Node{nodes.Tanh(x.pick()), nodes.Cos(x.pool[len(x.pool)-1])}
		}
		state = []*graph.Node{newMixer(m.rng.Uint64(), state...).grow(3).pick(), state[1]}
	}
	total := state[0]
	for _, term := range terms {
		total = nodes.Add(total, term)
	}
	return nodes.Mean(nodes.Sin(total)), state
}

func TestRandomGraphsMatchPlainEvaluation(t *testing.T) {
	kinds := map[string]int{}
	for seed := range uint64(randomGraphs) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := newModel(seed, array.Float64)
			loss, outputs := randomLoss(m)
			outputs = append(outputs, loss)
			for i, grad := range autodiff.GradOrNil(loss, m.weights()...) {
				v := m.variables[i]
				switch other := m.Read(m.variables[m.rng.IntN(len(m.variables))]); {
				case grad == nil:
					m.Assign(v, nodes.Transpose(other))
				case m.rng.IntN(3) == 0:
					outputs = append(outputs, grad)
				case m.rng.IntN(2) == 0:
					m.Assign(v, nodes.Sub(m.Read(v), nodes.Scale(grad, 0.1)))
				default:
					m.Assign(v, newMixer(m.rng.Uint64(), grad, other, m.Read(v)).grow(2).pick())
				}
			}
			for _, body := range m.check(t, outputs...).Bodies() {
				for _, step := range body.Steps {
					kinds[step.Op]++
				}
			}
		})
	}
	for _, op := range []string{"loop", "call", "packed_matmul"} {
		if kinds[op] == 0 {
			t.Errorf("no random graph was compiled to a %s", op)
		}
	}
}

func TestRandomGraphsUnderTheLeastBudget(t *testing.T) {
	for seed := range uint64(randomGraphs / 4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := newModel(seed, array.Float64)
			loss, _ := randomLoss(m)
			outputs := slices.DeleteFunc(autodiff.GradOrNil(loss, m.weights()...), func(n *graph.Node) bool { return n == nil })
			program := compiled(t, outputs, reprise.Options{MemoryBudget: leastBudget(t, outputs)})
			requireClose(t, program, m.ran(t, program), m.evaluated(t, outputs), m.rounding())
		})
	}
}

func TestRandomGradientsMatchFiniteDifferences(t *testing.T) {
	for seed := range uint64(randomGraphs / 4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := newModel(seed, array.Float64)
			loss, _ := randomLoss(m)
			requireSlope(t, m, loss)
		})
	}
}
