package tests

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

const randomMemoryGraphs = 24

// maybeMarked makes f a checkpoint, for a third of the seeds.
func maybeMarked(seed uint64, f func(...*graph.Node) []*graph.Node) func(...*graph.Node) []*graph.Node {
	if seed%3 == 0 {
		return nodes.CheckpointN(f)
	}
	return f
}

// damped keeps a recurrence from being chaotic, which would magnify rounding without bound.
func damped(x *graph.Node) *graph.Node { return nodes.Scale(nodes.Tanh(x), 0.5) }

// randomTurn reads a row of x or of the buffer, mixes it with the state, and may write the buffer.
func randomTurn(m *model, x *graph.Node) turn {
	read, write, body, shared := m.rng.IntN(6), m.rng.IntN(4), m.rng.Uint64(), m.weight(side, side)
	step := maybeMarked(m.rng.Uint64(), func(in ...*graph.Node) []*graph.Node {
		h, buffer, at := in[0], in[1], in[2]
		row := []func() *graph.Node{
			func() *graph.Node { return nodes.SliceAt(x, 0, at, 1) },
			func() *graph.Node { return nodes.Transpose(nodes.SliceAt(nodes.Transpose(x), 1, at, 1)) },
			func() *graph.Node { return nodes.Gather(nodes.Sin(x), 0, nodes.Neg(at)) },
			func() *graph.Node { return nodes.SliceAt(buffer, 0, at, 1) },
			func() *graph.Node {
				return nodes.MatMul(nodes.Gather(buffer, 0, nodes.Stack(0, nodes.Neg(at))), shared)
			},
			func() *graph.Node {
				return sometimes(h, func() *graph.Node { return nodes.SliceAt(x, 0, at, 1) },
					func() *graph.Node { return nodes.Gather(nodes.Reshape(x, -1, 1, side), 0, at) })
			},
		}[read]()
		mixed := newMixer(body, shared, h, nodes.Dropout(nodes.Add(h, row), 0.2)).grow(6)
		h = damped(nodes.Add(mixed.pool[2], mixed.pool[len(mixed.pool)-1]))
		switch first := nodes.Slice(h, 0, 0, 1); write {
		case 0:
			buffer = nodes.UpdateAt(buffer, 0, at, first)
		case 1:
			buffer = nodes.Scatter(buffer, 0, nodes.Stack(0, at, nodes.Neg(at)), nodes.Slice(h, 0, 1, 3))
		case 2:
			buffer = nodes.ScatterAdd(buffer, 0, nodes.Stack(0, at), first)
		}
		return []*graph.Node{h, buffer}
	})
	return func(h, buffer, at *graph.Node) (_, _ *graph.Node) {
		out := step(h, buffer, at)
		return out[0], out[1]
	}
}

// randomScan stacks an output, in either direction.
func randomScan(m *model, h *graph.Node) *graph.Node {
	body, shared := m.rng.Uint64(), m.weight(side, side)
	final, stacked := nodes.Scan([]*graph.Node{h}, []*graph.Node{m.weight(3+m.rng.IntN(20), side, side)},
		func(states, rows []*graph.Node) (next, outputs []*graph.Node) {
			x := newMixer(body, shared, states[0], nodes.MatMul(rows[0], shared)).grow(6)
			return []*graph.Node{damped(nodes.Add(x.pool[len(x.pool)-1], states[0]))}, []*graph.Node{x.pick()}
		}, nodes.ScanOptions{Reverse: m.rng.IntN(2) == 0})
	return nodes.Add(final[0], nodes.Mean(nodes.Sin(stacked[0]), 0))
}

// randomMemoryLoss strings loops over buffers, Scans and plain ops together, with skips and checkpoints.
func randomMemoryLoss(m *model) *graph.Node {
	m.SetRandomKey(m.ids(100, 2))
	turns := 16 + m.rng.IntN(8)
	x, values := m.weight(turns, side), []*graph.Node{m.weight(turns, side), m.weight(side, side)}
	skips := []*graph.Node{values[1]}
	for range 2 + m.rng.IntN(2) {
		values = maybeMarked(m.rng.Uint64(), func(in ...*graph.Node) []*graph.Node {
			buffer, h := in[0], in[1]
			switch kind := m.rng.IntN(4); kind {
			case 0, 1:
				h, buffer = []repeater{inGo, inScan}[kind](m, h, buffer, randomTurn(m, x))
			case 2:
				h = randomScan(m, h)
			}
			mixed := newMixer(m.rng.Uint64(), append(slices.Clone(skips), h)...).grow(8)
			skips = append(skips, mixed.pick())
			return []*graph.Node{buffer, nodes.Tanh(nodes.Add(h, mixed.pick()))}
		})(values...)
	}
	return nodes.Add(nodes.Mean(nodes.Sin(values[0])), nodes.Mean(nodes.Sin(nodes.Add(values[1], skips[1]))))
}

func gradients(m *model, loss *graph.Node) []*graph.Node {
	return slices.DeleteFunc(autodiff.GradOrNil(loss, m.weights()...), func(n *graph.Node) bool { return n == nil })
}

// requireSlope holds the slope of y along one random direction, which it returns, to finite differences.
func requireSlope(t *testing.T, m *model, y *graph.Node) *graph.Node {
	t.Helper()
	const step = 1e-6
	slope, start := nodes.Like(y, 0), graph.Snapshot(m.variables...)
	var direction []*array.Array
	for i, grad := range autodiff.GradOrNil(y, m.weights()...) {
		if direction = append(direction, m.random(1, start[i].Shape()...)); grad != nil {
			slope = nodes.Add(slope, nodes.Sum(nodes.Mul(grad, m.Const(direction[i]))))
		}
	}
	program := compiled(t, []*graph.Node{y, slope}, reprise.Options{})
	at := func(distance float64) []*array.Array {
		for i, v := range m.variables {
			moved := start[i].Clone()
			for j := range moved.Size() {
				moved.SetFloat(j, moved.Float(j)+distance*direction[i].Float(j))
			}
			if err := v.Set(moved); err != nil {
				t.Fatal(err)
			}
		}
		return m.ran(t, program)
	}
	want, got := (at(step)[0].Float(0)-at(-step)[0].Float(0))/(2*step), at(0)[1].Float(0)
	if !(math.Abs(got-want) <= 1e-6*max(1, math.Abs(want))) {
		t.Errorf("the gradient gives a slope of %v, and finite differences %v", got, want)
	}
	return slope
}

func TestRandomBuffersScansAndCheckpoints(t *testing.T) {
	for seed := range uint64(randomMemoryGraphs) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := newModel(seed, array.Float64)
			loss := randomMemoryLoss(m)
			m.check(t, append(gradients(m, loss), loss)...)
			if slope := requireSlope(t, m, loss); seed%4 == 0 {
				m.check(t, gradients(m, slope)...)
			}
		})
	}
}

func TestRandomBuffersScansAndCheckpointsUnderBudgets(t *testing.T) {
	for seed := range uint64(randomMemoryGraphs / 2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := newModel(seed, array.Float64)
			outputs := gradients(m, randomMemoryLoss(m))
			want := m.evaluated(t, outputs)
			options := []reprise.Options{{}, {NoBatching: true}, {NoFusion: true}, {NoOutlining: true}}[seed%4]
			least, free := leastBudgetWith(t, outputs, options), compiled(t, outputs, options).Stats().ArenaBytes
			for _, options.MemoryBudget = range []int{least, (least + free) / 2} {
				program, tolerance := compiled(t, outputs, options), m.rounding()
				if options.NoBatching {
					tolerance = 0
				}
				if requireClose(t, program, m.ran(t, program), want, tolerance); program.Stats().ArenaBytes > options.MemoryBudget {
					t.Errorf("the arena has %d bytes under a budget of %d", program.Stats().ArenaBytes, options.MemoryBudget)
				}
			}
		})
	}
}

func TestRandomBuffersScansAndCheckpointsInMixedPrecision(t *testing.T) {
	for seed := range uint64(randomMemoryGraphs / 4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := newModel(seed, array.Float32)
			outputs := gradients(m, randomMemoryLoss(m))
			// Rounding may flip a branch, so a program is held to one that rounds too.
			free, options := compiled(t, outputs, mixed), mixed
			options.MemoryBudget = leastBudgetWith(t, outputs, mixed)
			tight := compiled(t, outputs, options)
			requireClose(t, tight, m.ran(t, tight), m.ran(t, free), 0.03)
		})
	}
}
