package train_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

// A rank is one of several goroutines that stand in for processes. It is
// stricter than MPI: calls that do not match panic.
type rank struct {
	number int
	links  [][]chan *array.Array // by sender and receiver
	onSum  func(a *array.Array)
}

func (r *rank) Join(context.Context) (train.Collective, error) { return r, nil }
func (r *rank) Rank() int                                      { return r.number }
func (r *rank) Size() int                                      { return len(r.links) }
func (r *rank) Close() error                                   { return nil }

func (r *rank) exchange(a *array.Array) []*array.Array {
	for _, link := range r.links[r.number] {
		link <- a.Clone()
	}
	all := make([]*array.Array, r.Size())
	for from := range all {
		select {
		case all[from] = <-r.links[from][r.number]:
		case <-time.After(time.Minute):
			panic("a rank never came")
		}
		if !graph.TypeOf(all[from]).Equal(graph.TypeOf(a)) {
			panic("the ranks are out of step")
		}
	}
	return all
}

func (r *rank) AllReduce(a *array.Array) error {
	if r.onSum != nil {
		r.onSum(a)
	}
	all := r.exchange(a)
	clear(a.Bytes())
	for _, part := range all {
		for i := range a.Size() {
			a.SetFloat(i, a.Float(i)+part.Float(i))
		}
	}
	return nil
}

func (r *rank) Broadcast(a *array.Array, root int) error {
	return a.CopyFrom(r.exchange(a)[root])
}

type outcome struct {
	result train.Result
	err    error
}

func onRanks(size int, fit func(r *rank) (train.Result, error)) []outcome {
	links := make([][]chan *array.Array, size)
	for from := range links {
		for range size {
			links[from] = append(links[from], make(chan *array.Array, 2))
		}
	}
	outcomes := make([]outcome, size)
	var ranks sync.WaitGroup
	for i := range size {
		ranks.Go(func() { outcomes[i].result, outcomes[i].err = fit(&rank{number: i, links: links}) })
	}
	ranks.Wait()
	return outcomes
}

// agreed returns the result that all ranks must have.
func agreed(t *testing.T, outcomes []outcome) train.Result {
	t.Helper()
	for i, o := range outcomes {
		if o.result.Rank -= i; o.err != nil || !reflect.DeepEqual(o.result, outcomes[0].result) || o.result.Ranks != len(outcomes) {
			t.Fatalf("rank %d got %+v, %v; rank 0 got %+v", i, o.result, o.err, outcomes[0].result)
		}
	}
	return outcomes[0].result
}

func TestRanksFollowOneProcess(t *testing.T) {
	for _, accumulate := range []int{1, 2} {
		var want array.Map
		var alone train.Result
		for _, size := range []int{1, 2, 5} { // a batch has 3 rows and the last has 1, so some ranks have none
			models, outputs := make([]*regressor, size), make([]bytes.Buffer, size)
			got := agreed(t, onRanks(size, func(r *rank) (train.Result, error) {
				m := newRegressor(uint64(r.number)) // rank 0's weights count
				models[r.number] = m
				return train.Fit(t.Context(), m, m.loss, samples(10, 3), train.Config{
					Optimizer: optim.Adam{LR: 0.5}, ClipNorm: 0.1, Accumulate: accumulate, Epochs: 50,
					Validation: samples(4, 3), Patience: 2, KeepBest: true, Cluster: r, Output: &outputs[r.number],
				})
			}))
			if size == 1 {
				want, alone = stateOf(models[0]), got
			}
			checkNear(t, stateOf(models[0]), want)
			if got.Epochs == 50 || got.Steps != alone.Steps || !near(got.Train["miss"], alone.Train["miss"]) || !near(got.Validation["loss"], alone.Validation["loss"]) {
				t.Errorf("%d ranks got %+v, want %+v and an early stop", size, got, alone)
			}
			for i, m := range models {
				if !same(stateOf(m), stateOf(models[0])) || (outputs[i].Len() > 0) != (i == 0) {
					t.Errorf("rank %d of %d has other weights, or printed %q", i, size, &outputs[i])
				}
			}
		}
	}
}

func TestCarriedStateResumesOnAnyNumberOfRanks(t *testing.T) {
	fit := func(dir string, size, steps int) {
		agreed(t, onRanks(size, func(r *rank) (train.Result, error) {
			m, cfg := newFollower(1, 0), thorough(dir)
			cfg.Cluster, cfg.Steps = r, steps
			return train.Fit(t.Context(), m, m.loss, signals(1, 9), cfg)
		}))
	}
	whole, pieces := t.TempDir(), t.TempDir()
	fit(whole, 1, 20)
	for i, size := range []int{2, 3, 1, 5, 2} {
		fit(pieces, size, 4*(i+1))
	}
	checkNear(t, newestCheckpoint(pieces).Arrays, newestCheckpoint(whole).Arrays)
}

func TestRanksValidateWithTheSameRunningStatistics(t *testing.T) {
	var means [2][]float64 // by rank and validation
	norms := []*nn.BatchNorm{nn.NewBatchNorm(1), nn.NewBatchNorm(1)}
	agreed(t, onRanks(2, func(r *rank) (train.Result, error) {
		m, cfg := norms[r.number], plain()
		m.Momentum = 0.5
		cfg.Cluster, cfg.Steps, cfg.Validation, cfg.ValidateEvery = r, 2, rowsOf(2, 0, 0), 1
		cfg.OnValidation = func(p train.Progress) error {
			means[r.number] = append(means[r.number], m.RunningMean.Value().Float(0), p.Metrics["mean"])
			return nil
		}
		return train.Fit(t.Context(), m, func(in graph.Inputs) nn.Loss {
			used := nn.Average(in.Graph().Read(m.RunningMean), nil).Metric()
			return nn.Average(m.Forward(nodes.Unsqueeze(nodes.Cast(in.Get("x"), array.Float32), 1)), nil).WithMetric("mean", used)
		}, rowsOf(4, 1, 3, 10, 30), cfg)
	}))
	// Rank 0's rows have a mean of 2. The metric is what the ranks used, averaged.
	for i, got := range means {
		if want := []float64{1, 1, 1.5, 1.5}; !slices.Equal(got, want) || !same(stateOf(norms[i]), stateOf(norms[0])) {
			t.Errorf("rank %d validated with the means %v, want %v, and ended with %v", i, got, want, stateOf(norms[i]))
		}
	}
}

func TestEachRankDrawsItsOwnDropoutMasks(t *testing.T) {
	const ranks, steps = 3, 2
	draw := func() []string {
		masks := make([][]string, ranks)
		agreed(t, onRanks(ranks, func(r *rank) (train.Result, error) {
			m, cfg := newPoint(0), plain()
			cfg.Cluster, cfg.Steps = r, steps
			cfg.OnStep = func(p train.Progress) error {
				masks[r.number] = append(masks[r.number], fmt.Sprint(p.Outputs["mask"].Float64s()))
				return nil
			}
			return train.Fit(t.Context(), m, func(in graph.Inputs) nn.Loss {
				return m.loss(in).WithOutput("mask", nodes.Dropout(in.Get("x"), 0.5))
			}, rowsOf(64*ranks, slices.Repeat([]float64{1}, 64*ranks)...), cfg)
		}))
		return slices.Concat(masks...)
	}
	masks := draw()
	if distinct := slices.Compact(slices.Sorted(slices.Values(masks))); len(distinct) != ranks*steps {
		t.Errorf("%d ranks drew %d masks in %d steps", ranks, len(distinct), steps)
	}
	if !slices.Equal(draw(), masks) {
		t.Error("the same run drew other masks")
	}
}

// A bank has three variables, each of which fills a bucket.
type bank struct {
	W      [3]*graph.Variable
	summed int // buckets
}

// fitBanks takes a step on two ranks, whose rows are 1 and 3. The loss on a row
// is x·Σ(i+1)·W[i], over the i in the rank's list.
func fitBanks(t *testing.T, uses ...[]int) (banks [2]bank, outcomes []outcome) {
	const size = 1 << 15
	outcomes = onRanks(2, func(r *rank) (train.Result, error) {
		m, cfg := &banks[r.number], plain()
		for i := range m.W {
			m.W[i] = graph.NewVariable(array.Zeros(array.Float64, size))
		}
		r.onSum = func(a *array.Array) {
			if a.Size() == size {
				m.summed++
			}
		}
		cfg.Cluster = r
		return train.Fit(t.Context(), m, func(in graph.Inputs) nn.Loss {
			total := nodes.Like(in.Get("x"), 0)
			for _, i := range uses[r.number] {
				total = nodes.Add(total, nodes.Scale(nodes.Sum(in.Graph().Read(m.W[i])), float64(i+1)))
			}
			return nn.Average(nodes.Mul(in.Get("x"), total), nil)
		}, rowsOf(2, 1, 3), cfg)
	})
	return banks, outcomes
}

func checkBanks(t *testing.T, banks [2]bank, want ...float64) {
	t.Helper()
	for rank, m := range banks {
		var got []float64
		for _, w := range m.W {
			got = append(got, slices.Compact(w.Value().Float64s())...)
		}
		if m.summed != len(m.W) || !slices.Equal(got, want) {
			t.Errorf("rank %d summed %d buckets and has %v, want %d and %v", rank, m.summed, got, len(m.W), want)
		}
	}
}

func TestRanksWithOtherGraphsJoinTheSameBuckets(t *testing.T) {
	banks, outcomes := fitBanks(t, []int{0, 1, 2}, []int{2, 0, 1})
	agreed(t, outcomes)
	checkBanks(t, banks, -2, -4, -6)
}

// An unused variable is a fault, never a silent zero, but it must not leave the others waiting.
func TestRankThatLeavesAVariableUnusedJoinsTheSameBuckets(t *testing.T) {
	for _, uses := range [][]int{{1, 2}, {0, 2}, {0, 1}} {
		banks, outcomes := fitBanks(t, []int{0, 1, 2}, uses)
		checkBanks(t, banks, 0, 0, 0)
		for i, o := range outcomes {
			if o.err == nil || !strings.Contains(o.err.Error(), fmt.Sprintf(`does not depend on "w.%d"`, 3-uses[0]-uses[1])) {
				t.Errorf("with the variables %v, rank %d got %v", uses, i, o.err)
			}
		}
	}
}

// failing is a source whose chunks cannot be read.
type failing struct{ data.Source }

func (failing) Load(context.Context, int) (data.Chunk, error) {
	return nil, errors.New("the disk is gone")
}

func TestOneRanksFaultStopsAll(t *testing.T) {
	type setup struct {
		ctx    context.Context
		cancel func()
		model  *counted
		loss   train.LossFunc
		source data.Source
		cfg    train.Config
	}
	atSecondStep := func(s *setup, act func() error) {
		s.cfg.OnStep = func(p train.Progress) error {
			if p.Steps == 2 {
				return act()
			}
			return nil
		}
	}
	for _, c := range []struct {
		want  string
		is    error
		steps int
		spoil func(s *setup)
	}{
		{"optimizer is nil", nil, 0, func(s *setup) { s.cfg.Optimizer = nil }},
		{"differ in their Config", nil, 0, func(s *setup) { s.cfg.Epochs = 2 }},
		{"differ in their data", nil, 0, func(s *setup) { s.source = data.Concat(s.source, s.source) }},
		{"the disk is gone", nil, 0, func(s *setup) { s.source = failing{s.source} }},
		{"floating-point scalars", nil, 0, func(s *setup) { s.loss = func(graph.Inputs) nn.Loss { return nn.Loss{} } }},
		{"sqrt", train.ErrNotFinite, 2, func(s *setup) {
			s.loss = func(in graph.Inputs) nn.Loss {
				return s.model.loss(in).Plus(nodes.Sqrt(nodes.Shift(nodes.Neg(in.Graph().Read(s.model.Count)), 1.5)))
			}
		}},
		{"enough", nil, 2, func(s *setup) { atSecondStep(s, func() error { return errors.New("enough") }) }},
		{"canceled", context.Canceled, 2, func(s *setup) { atSecondStep(s, func() error { s.cancel(); return nil }) }},
		{"", nil, 2, func(s *setup) { atSecondStep(s, func() error { return train.ErrStop }) }},
	} {
		dir, models := t.TempDir(), []*counted{newCounted(), newCounted()}
		outcomes := onRanks(2, func(r *rank) (train.Result, error) {
			m := models[r.number]
			s := setup{model: m, loss: m.loss, cfg: plain(), source: data.FromArrays(array.Map{"x": array.Vector(slices.Repeat([]float64{1}, 8)...)})}
			s.ctx, s.cancel = context.WithCancel(t.Context())
			defer s.cancel()
			if s.cfg.Optimizer, s.cfg.Cluster, s.cfg.Dir = (optim.SGD{LR: 0.1}), r, dir; r.number == 1 {
				c.spoil(&s)
			}
			return train.Fit(s.ctx, m, s.loss, must(data.NewReader(s.source, data.Config{BatchSize: 2, InOrder: true})), s.cfg)
		})
		for i, o := range outcomes {
			if (o.err == nil) != (c.want == "") || o.err != nil && !strings.Contains(o.err.Error(), c.want) || c.is != nil && !errors.Is(o.err, c.is) {
				t.Errorf("rank %d got %v, want %q", i, o.err, c.want)
			}
			if count := models[i].Count.Value().Float(0); o.result.Steps != c.steps || count != float64(c.steps) || !same(stateOf(models[i]), stateOf(models[0])) {
				t.Errorf("%q: rank %d took %d steps and counted %v, want %d", c.want, i, o.result.Steps, count, c.steps)
			}
		}
		if saved := len(checkpoints(dir)) > 0; saved != (c.steps > 0 && !errors.Is(c.is, train.ErrNotFinite)) {
			t.Errorf("%q: checkpoints are %v", c.want, checkpoints(dir))
		}
	}
}

// gate passes its operand on. Its gradient waits for the channel to be closed.
var gate = graph.Register(graph.Op{
	Name:  "test.gate",
	Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) { return in[:1], nil },
	Forward: func(c *graph.Call) error {
		copy(graph.Data[float32](c.Out[0]), graph.Data[float32](c.In[0]))
		return nil
	},
	Backward: func(b *graph.Backward) []*graph.Node {
		return []*graph.Node{graph.Apply(graph.Lookup("test.wait"), b.Attrs, b.Grad[0])}
	},
})

var _ = graph.Register(graph.Op{
	Name:  "test.wait",
	Shape: gate.Shape,
	Forward: func(c *graph.Call) error {
		select {
		case <-c.Attrs.(chan struct{}):
			return gate.Forward(c)
		case <-time.After(5 * time.Second):
			return errors.New("no gradient left during the backward pass")
		}
	},
})

func TestGradientsLeaveDuringTheBackwardPass(t *testing.T) {
	const width = 256 // so that the last layer fills a bucket
	agreed(t, onRanks(2, func(r *rank) (train.Result, error) {
		rng, left := nn.NewRand(0), make(chan struct{})
		leave := sync.OnceFunc(func() { close(left) })
		r.onSum = func(a *array.Array) {
			if a.Size() >= width*width {
				leave()
			}
		}
		m := nn.Sequential{
			nn.NewLinear(rng, 1, 2),
			nn.Func(func(x *graph.Node) *graph.Node { return graph.Apply(gate, left, x) }),
			nn.NewLinear(rng, 2, width), nn.Func(nodes.Tanh), nn.NewLinear(rng, width, width),
		}
		cfg := plain()
		cfg.Cluster = r
		return train.Fit(t.Context(), m, func(in graph.Inputs) nn.Loss {
			return nn.Average(m.Forward(nodes.Unsqueeze(nodes.Cast(in.Get("x"), array.Float32), 1)), nil)
		}, rowsOf(2, 1, 2), cfg)
	}))
}
