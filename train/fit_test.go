package train_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

func TestUnevenBatchesAreWeighted(t *testing.T) {
	m, reader, cfg := newPoint(1), rowsOf(2, 8, 12, 9), plain() // the batches have means 10 and 9
	cfg.Schedule, cfg.Validation = func(int) float64 { return 0 }, reader
	result := must(train.Fit(t.Context(), m, m.loss, reader, cfg))
	evaluated := must(train.Evaluate(t.Context(), m.loss, reader, train.EvaluateOptions{}))
	for _, got := range []train.Metrics{result.Train, result.Validation, evaluated} {
		if !near(got["loss"], 29.0/3) {
			t.Errorf("got %v, want 9.667", got)
		}
	}
}

func TestAccumulationWeighsTokens(t *testing.T) {
	// Ten tokens with a gradient of 11, and a hundred with a gradient of 1.1.
	sequences := []array.Map{
		{"x": array.Vector(slices.Repeat([]float64{11}, 10)...)},
		{"x": array.Vector(slices.Repeat([]float64{1.1}, 100)...)},
	}
	reader := must(data.NewReader(data.FromSequences(sequences, "x"), data.Config{BatchSize: 1}))
	m, cfg := newPoint(0), plain()
	cfg.Accumulate = 2
	result := must(train.Fit(t.Context(), m, m.loss, reader, cfg))
	if want := -(11*1.0/11 + 1.1*10.0/11); !near(m.value(), want) || result.Steps != 1 {
		t.Errorf("w is %v after %d steps, want %v after 1", m.value(), result.Steps, want)
	}
}

func TestAccumulationEqualsLargerBatches(t *testing.T) {
	fit := func(batch, accumulate int) (array.Map, train.Result) {
		m, cfg := newRegressor(1), plain()
		cfg.Optimizer, cfg.ClipNorm, cfg.Epochs, cfg.Accumulate = optim.Adam{LR: 0.1}, 0.5, 2, accumulate
		result := must(train.Fit(t.Context(), m, m.loss, samples(14, batch), cfg))
		return stateOf(m), result
	}
	want, whole := fit(6, 1)
	got, split := fit(2, 3)
	checkNear(t, got, want)
	if split.Steps != 6 || !near(split.Train["loss"], whole.Train["loss"]) {
		t.Errorf("got %+v, want %+v", split, whole)
	}
}

func TestLimits(t *testing.T) {
	for _, c := range []struct{ epochs, steps, wantEpochs, wantSteps int }{
		{0, 0, 1, 3}, {2, 0, 2, 6}, {0, 7, 2, 7}, {0, 6, 2, 6}, {2, 4, 1, 4}, {1, 9, 1, 3},
	} {
		m, cfg := newPoint(0), plain()
		cfg.Epochs, cfg.Steps = c.epochs, c.steps
		got := must(train.Fit(t.Context(), m, m.loss, rowsOf(1, 1, 1, 1), cfg))
		if got.Epochs != c.wantEpochs || got.Steps != c.wantSteps || m.value() != -float64(c.wantSteps) {
			t.Errorf("%+v: got %+v and w = %v", c, got, m.value())
		}
	}
}

func TestEarlyStoppingKeepsTheBest(t *testing.T) {
	for _, monitor := range []string{"", "closeness"} {
		m, cfg := newPoint(0), plain()
		// Training lowers w by 1 a step, and validation likes it best at -3.
		loss := func(in graph.Inputs) nn.Loss {
			if in.Graph().Mode() == graph.Training {
				return m.loss(in)
			}
			distance := nodes.Abs(nodes.Shift(in.Graph().Read(m.W), 3))
			return nn.Average(distance, nil).WithMetric("closeness", nn.Average(nodes.Neg(distance), nil).Metric())
		}
		cfg.Epochs, cfg.Validation, cfg.Patience, cfg.KeepBest, cfg.Dir = 50, rowsOf(1, 1), 2, true, t.TempDir()
		cfg.Monitor, cfg.Maximize = monitor, monitor != ""
		for range 2 { // a run that has stopped stays stopped
			got := must(train.Fit(t.Context(), m, loss, rowsOf(1, 1), cfg))
			if got.Steps != 5 || got.BestStep != 3 || got.Validation["loss"] != 0 || m.value() != -3 {
				t.Errorf("got %+v and w = %v", got, m.value())
			}
			if m = newPoint(0); train.Load(cfg.Dir, m) != nil || m.value() != -3 {
				t.Errorf("the saved model has w = %v", m.value())
			}
		}
	}
}

func TestCallbacks(t *testing.T) {
	m, cfg := newPoint(1), plain()
	var seen []float64
	cfg.Epochs, cfg.Validation = 9, rowsOf(1, 1)
	cfg.OnStep = func(p train.Progress) error {
		seen = append(seen, p.Metrics["loss"], p.GradNorm, p.Outputs["twice"].Float(0))
		if p.Steps == 3 {
			return train.ErrStop
		}
		return nil
	}
	cfg.OnValidation = func(p train.Progress) error { return p.Updater.SetLRFactor(0.5) }
	loss := func(in graph.Inputs) nn.Loss { return m.loss(in).WithOutput("twice", nodes.Scale(in.Get("x"), 2)) }
	result := must(train.Fit(t.Context(), m, loss, rowsOf(1, 1, 2), cfg))
	if want := []float64{1, 1, 2, 0, 2, 4, -2, 1, 2}; !slices.Equal(seen, want) || result.Validation["loss"] != -2.5 {
		t.Errorf("saw %v and ended with %+v; want %v and a loss of -2.5", seen, result, want)
	}

	cfg.OnValidation = func(train.Progress) error { return errors.ErrUnsupported }
	if _, err := train.Fit(t.Context(), m, loss, rowsOf(1, 1, 2), cfg); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want the callback's error", err)
	}
}

// A counted model also counts its batches, in a variable that the forward pass assigns.
type counted struct {
	W     *graph.Variable
	Count *graph.Variable `nn:",buffer"`
}

func newCounted() *counted { return &counted{newPoint(1).W, newPoint(0).W} }

// loss is NaN where x·w < 0, and has an infinite gradient where x is 0.
func (m *counted) loss(in graph.Inputs) nn.Loss {
	g := in.Graph()
	g.Assign(m.Count, nodes.Shift(g.Read(m.Count), 1))
	return nn.Average(nodes.Sqrt(nodes.Mul(in.Get("x"), g.Read(m.W))), nil)
}

func TestStepThatIsNotFiniteChangesNothing(t *testing.T) {
	for bad, where := range map[float64]string{-1: `: sqrt\(`, 0: `in the gradient of sqrt`} {
		for _, accumulate := range []int{1, 2} {
			m, cfg := newCounted(), plain()
			var before array.Map
			cfg.Optimizer, cfg.Accumulate, cfg.Dir = optim.Adam{LR: 0.1}, accumulate, t.TempDir()
			cfg.OnStep = func(train.Progress) error { before = stateOf(m); return nil }
			_, err := train.Fit(t.Context(), m, m.loss, rowsOf(1, 1, 1, 1, bad, 1), cfg)
			var at *graph.Error
			if !errors.Is(err, train.ErrNotFinite) || !errors.As(err, &at) {
				t.Fatalf("x = %v, Accumulate %d: got %v", bad, accumulate, err)
			}
			if filepath.Base(at.File) != "fit_test.go" || !regexp.MustCompile(`step [24]: .*`+where).MatchString(err.Error()) {
				t.Errorf("the error does not say where: %v", err)
			}
			if !same(stateOf(m), before) || len(checkpoints(cfg.Dir)) > 0 {
				t.Errorf("the model went from %v to %v, with checkpoints %v", before, stateOf(m), checkpoints(cfg.Dir))
			}
		}
	}
}

func TestValidationDoesNotDisturbTraining(t *testing.T) {
	fit := func(validation *data.Reader, every int) array.Map {
		m, cfg := newFollower(1, 0.2), thorough("")
		cfg.Epochs, cfg.KeepBest, cfg.Patience, cfg.Validation, cfg.ValidateEvery = 1, false, 0, validation, every
		must(train.Fit(t.Context(), m, m.loss, signals(1, 9), cfg))
		return stateOf(m)
	}
	if !same(fit(signals(2, 5), 1), fit(nil, 0)) {
		t.Error("validation changed the model")
	}
	m := newCounted()
	if must(train.Evaluate(t.Context(), m.loss, rowsOf(1, 1, 1), train.EvaluateOptions{})); m.Count.Value().Float(0) != 0 {
		t.Error("Evaluate changed the model")
	}
}

func TestEachBatchHasItsOwnRandomNumbers(t *testing.T) {
	seen := map[float64]bool{}
	for seed := range uint64(2) {
		m, cfg := newPoint(0), plain()
		cfg.Seed, cfg.Epochs = seed, 2
		cfg.OnStep = func(p train.Progress) error { seen[p.GradNorm] = true; return nil }
		must(train.Fit(t.Context(), m, func(in graph.Inputs) nn.Loss {
			return nn.Average(nodes.Mul(nodes.Uniform(in.Graph(), array.Float64), in.Graph().Read(m.W)), nil)
		}, rowsOf(1, 1, 1), cfg))
	}
	if len(seen) != 8 {
		t.Errorf("8 steps drew %d numbers", len(seen))
	}
}

func TestMistakesAreNamed(t *testing.T) {
	m, outside := newPoint(0), graph.NewVariable(array.Scalar[int64](0))
	short := must(data.NewReader(data.FromArrays(array.Map{"x": array.Vector(1.0)}), data.Config{DropLast: true}))
	for _, c := range []struct {
		want   string
		change func(*train.Config)
		loss   train.LossFunc
		reader *data.Reader
	}{
		{want: "optimizer is nil", change: func(c *train.Config) { c.Optimizer = nil }},
		{want: "negative", change: func(c *train.Config) { c.Accumulate = -1 }},
		{want: "need a Validation", change: func(c *train.Config) { c.KeepBest = true }},
		{want: "highest loss", change: func(c *train.Config) { c.Maximize = true }},
		{want: "reserved", change: func(c *train.Config) { c.Metadata = map[string]string{"reprise/state": ""} }},
		{want: `Monitor is "f1"`, change: func(c *train.Config) { c.Validation, c.Monitor = rowsOf(1, 1), "f1" }},
		{want: "validation: the reader has no batches", change: func(c *train.Config) { c.Validation = short }},
		{want: "no batches", reader: short},
		{want: `no input named "z"`, loss: func(in graph.Inputs) nn.Loss { return nn.Average(in.Get("z"), nil) }},
		{want: "floating-point scalars", loss: func(graph.Inputs) nn.Loss { return nn.Loss{} }},
		{want: "floating-point scalars", loss: func(in graph.Inputs) nn.Loss { return nn.Loss{Sum: in.Get("x"), Weight: in.Get("x")} }},
		{want: "cannot be named", loss: func(in graph.Inputs) nn.Loss { return m.loss(in).WithMetric("loss", nn.Metric{}) }},
		{want: "same metrics", reader: rowsOf(2, 1, 1, 1), loss: func(in graph.Inputs) nn.Loss {
			return m.loss(in).WithMetric(in.Get("x").String(), m.loss(in).Metric())
		}},
		{want: "a checkpoint would miss", loss: func(in graph.Inputs) nn.Loss {
			in.Graph().Assign(outside, in.Graph().Read(outside))
			return m.loss(in)
		}},
	} {
		for _, accumulate := range []int{1, 2} {
			cfg := plain()
			if cfg.Accumulate = accumulate; c.change != nil {
				c.change(&cfg)
			}
			if c.loss == nil {
				c.loss = m.loss
			}
			if c.reader == nil {
				c.reader = rowsOf(1, 1)
			}
			if _, err := train.Fit(t.Context(), m, c.loss, c.reader, cfg); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		}
	}
}

func TestErrorsNameOnePackage(t *testing.T) {
	m, dir := newPoint(0), t.TempDir()
	saved, absent := filepath.Join(dir, "saved"), filepath.Join(dir, "absent", "file")
	must(0, train.Save(saved, m, train.SaveOptions{}))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	cfg := plain()
	cfg.Dir = filepath.Join(dir, "run")
	must(train.Fit(t.Context(), m, m.loss, rowsOf(1, 1), cfg))
	fit := func(model any, reader *data.Reader, cfg train.Config) error {
		_, err := train.Fit(t.Context(), model, m.loss, reader, cfg)
		return err
	}
	_, noMetadata := train.LoadMetadata(absent)
	_, stopped := train.Evaluate(cancelled, m.loss, rowsOf(1, 1), train.EvaluateOptions{})
	other := regexp.MustCompile(`: (train|data|nn|optim|weights): `)
	for i, err := range []error{
		train.Save(saved, nil, train.SaveOptions{}), train.Save(absent, m, train.SaveOptions{}),
		train.Load(saved, nil), train.Load(absent, m), train.Load(saved, nn.NewLayerNorm(2)), noMetadata, stopped,
		fit(nil, rowsOf(1, 1), plain()), fit(m, rowsOf(1, 1), train.Config{}), fit(m, rowsOf(1, 2, 3), cfg),
	} {
		if err == nil || !strings.HasPrefix(err.Error(), "train: ") || other.MatchString(err.Error()) {
			t.Errorf("error %d is %v", i, err)
		}
	}
	if !errors.Is(noMetadata, fs.ErrNotExist) || !errors.Is(stopped, context.Canceled) {
		t.Errorf("%v or %v has lost its cause", noMetadata, stopped)
	}
}

func TestPlainLines(t *testing.T) {
	var output bytes.Buffer
	m, cfg := newPoint(0), plain()
	cfg.Output, cfg.LogEvery, cfg.Validation = &output, 2, rowsOf(1, 1)
	must(train.Fit(t.Context(), m, m.loss, rowsOf(1, 1, 1, 1, 1), cfg))
	want := regexp.MustCompile(`^compiled the step: .*\n` +
		`step 2, epoch 0.50, \w.*s: loss -0.5000\n` +
		`step 4, epoch 1.00, \w.*s: loss -2.500\n` +
		`epoch 1 done at step 4, \w.*s: loss -1.500\n` +
		`validation at step 4: loss -4.000\n$`)
	if !want.Match(output.Bytes()) {
		t.Errorf("got\n%s", &output)
	}
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryStaysFlat(t *testing.T) {
	const steps = 100_000
	m, cfg := newPoint(0), plain()
	var early, late int64
	cfg.Steps, cfg.Dir, cfg.SaveEvery, cfg.LogEvery, cfg.Validation = steps, t.TempDir(), steps/10, 100, rowsOf(1, 1)
	cfg.OnStep = func(p train.Progress) error {
		switch p.Steps {
		case steps/10 + 1:
			early = liveBytes()
		case steps - 1:
			late = liveBytes()
		}
		return nil
	}
	must(train.Fit(t.Context(), m, m.loss, rowsOf(2, make([]float64, 999)...), cfg))
	if late-early > 64<<10 {
		t.Errorf("live memory grew from %d to %d bytes", early, late)
	}
}

func TestWarmStepMakesNoGarbage(t *testing.T) {
	const warm, measured = 100, 1000
	m, cfg := newRegressor(1), plain()
	var before, after runtime.MemStats
	cfg.Optimizer, cfg.Steps = optim.Adam{}, warm+measured
	cfg.OnStep = func(p train.Progress) error {
		switch p.Steps {
		case warm:
			runtime.ReadMemStats(&before)
		case warm + measured:
			runtime.ReadMemStats(&after)
		}
		return nil
	}
	must(train.Fit(context.Background(), m, m.loss, samples(2*cfg.Steps, 2), cfg))
	if n := after.Mallocs - before.Mallocs; n > measured/4 {
		t.Errorf("%d steps made %d allocations", measured, n)
	}
}

// A regressor is a small network without dropout or state.
type regressor struct{ Hidden, Out *nn.Linear }

func newRegressor(seed uint64) *regressor {
	rng := nn.NewRand(seed)
	m := &regressor{nn.NewLinear(rng, 1, 4), nn.NewLinear(rng, 4, 1)}
	if err := nn.Convert(m, array.Float64); err != nil {
		panic(err)
	}
	return m
}

func (m *regressor) loss(in graph.Inputs) nn.Loss {
	y := m.Out.Forward(nodes.Tanh(m.Hidden.Forward(in.Get("x"))))
	return nn.MSE(y, in.Get("y")).WithMetric("miss", nn.L1(y, in.Get("y")).Metric())
}

// samples returns a shuffled reader of points on a sine wave.
func samples(count, batch int) *data.Reader {
	x, y := array.Zeros(array.Float64, count, 1), array.Zeros(array.Float64, count, 1)
	for i := range count {
		x.SetFloat(i, float64(i)/float64(count))
		y.SetFloat(i, math.Sin(3*x.Float(i)))
	}
	return must(data.NewReader(data.FromArrays(array.Map{"x": x, "y": y}), data.Config{BatchSize: batch}))
}

func TestFaultNamesTheData(t *testing.T) {
	m := newPoint(1)
	_, err := train.Fit(t.Context(), m, m.loss, rowsOf(2, 1, 2, 3, math.NaN()), plain())
	if !errors.Is(err, train.ErrNotFinite) || !strings.Contains(err.Error(), `sequences [2 3]; its input "x" is not finite`) {
		t.Errorf("got %v", err)
	}
}
