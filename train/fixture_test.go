package train_test

import (
	"io"
	"maps"
	"math"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func stateOf(model any) array.Map { return must(nn.Variables(model)).Values() }

func same(a, b array.Map) bool { return maps.EqualFunc(a, b, (*array.Array).Equal) }

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) }

func checkNear(t *testing.T, got, want array.Map) {
	t.Helper()
	for name, a := range want {
		for i, value := range a.Float64s() {
			if !near(got[name].Float(i), value) {
				t.Fatalf("%s is %v, want %v", name, got[name], a)
			}
		}
	}
}

// A point is the smallest model: one number, whose loss on a row is w·x.
type point struct{ W *graph.Variable }

func newPoint(w float64) *point { return &point{graph.NewVariable(array.Scalar(w))} }

func (p *point) value() float64 { return p.W.Value().Float(0) }

func (p *point) loss(in graph.Inputs) nn.Loss {
	return nn.Average(nodes.Mul(in.Get("x"), in.Graph().Read(p.W)), nil)
}

func rowsOf(batch int, x ...float64) *data.Reader {
	return must(data.NewReader(data.FromArrays(array.Map{"x": array.Vector(x...)}), data.Config{BatchSize: batch, InOrder: true}))
}

// plain is gradient descent at a rate of 1, without output.
func plain() train.Config { return train.Config{Optimizer: optim.SGD{LR: 1}, Output: io.Discard} }

// A follower learns to repeat its input a step late. It has each kind of state
// that a checkpoint must hold: it carries state from batch to batch, and with
// dropout it draws random numbers.
type follower struct {
	Cell    *nn.Recurrent
	Carry   *nn.Carry
	Head    *nn.Linear
	dropout float64
}

const followerLanes = 4

func newFollower(seed uint64, dropout float64) *follower {
	rng := nn.NewRand(seed)
	m := &follower{Cell: nn.NewRNN(rng, 1, 3, nn.RecurrentOptions{}), Head: nn.NewLinear(rng, 3, 1), dropout: dropout}
	m.Carry = m.Cell.NewCarry(followerLanes)
	if err := nn.Convert(m, array.Float64); err != nil {
		panic(err)
	}
	return m
}

func (m *follower) loss(in graph.Inputs) nn.Loss {
	mask := in.Get("x.mask")
	h, _ := m.Cell.Run(in.Get("x"), nn.RunOptions{Mask: mask, Starts: in.Get("x.starts"), Carry: m.Carry})
	miss := nodes.Squeeze(nodes.Sub(m.Head.Forward(nodes.Dropout(h, m.dropout)), in.Get("y")), -1)
	return nn.Average(nodes.Mul(miss, miss), mask).WithMetric("miss", nn.Average(nodes.Abs(miss), mask).Metric())
}

// signals returns a reader of sequences of uneven length, in truncated batches.
func signals(seed uint64, count int) *data.Reader {
	rng := nn.NewRand(seed)
	sequences := make([]array.Map, count)
	for i := range sequences {
		x := make([]float64, 3+rng.IntN(9))
		for j := range x {
			x[j] = rng.NormFloat64()
		}
		n := len(x) - 1
		sequences[i] = array.Map{"x": must(array.FromSlice(x[1:], n, 1)), "y": must(array.FromSlice(x[:n], n, 1))}
	}
	cfg := data.Config{BatchSize: followerLanes, Layout: data.Truncated, Steps: 2, Seed: seed}
	return must(data.NewReader(data.FromSequences(sequences, "x", "y"), cfg))
}

// thorough uses every setting that leaves state behind. Its rate is so high
// that the best weights are not the last.
func thorough(dir string) train.Config {
	return train.Config{
		Optimizer: optim.Adam{LR: 0.4}, Schedule: optim.Warmup(5, nil), ClipNorm: 1, Seed: 7,
		Epochs: 3, Validation: signals(2, 5), ValidateEvery: 4, KeepBest: true, Patience: 100,
		Dir: dir, SaveEvery: 5, LogEvery: 3, Output: io.Discard,
	}
}
