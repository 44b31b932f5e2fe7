package optim_test

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func newUpdater(t *testing.T, model any, optimizer optim.Optimizer, options optim.Options) *optim.Updater {
	t.Helper()
	updater, err := optim.New(model, optimizer, options)
	must(t, err)
	return updater
}

// pair is a model of two types whose loss, 3·A + 4·B, has a gradient of norm 5.
type pair struct{ A, B *graph.Variable }

func newPair() *pair {
	return &pair{graph.NewVariable(array.Scalar(0.0)), graph.NewVariable(array.Scalar(float32(0)))}
}

func (p *pair) loss(g *graph.Graph) *graph.Node {
	return nodes.Add(nodes.Scale(g.Read(p.A), 3), nodes.Scale(nodes.Cast(g.Read(p.B), array.Float64), 4))
}

func (p *pair) values() [2]float64 { return [2]float64{p.A.Value().Float(0), p.B.Value().Float(0)} }

// compile returns a function that takes a step, and returns the gradient's norm.
func (p *pair) compile(t *testing.T, updater *optim.Updater, weight float64) func() (float64, error) {
	loss := p.loss(graph.New())
	program, err := reprise.Compile([]*graph.Node{updater.Apply(updater.Gradients(loss), nodes.Like(loss, weight))}, reprise.Options{})
	must(t, err)
	out := []*array.Array{array.Scalar(0.0)}
	return func() (float64, error) {
		err := program.RunInto(t.Context(), nil, out)
		return out[0].Float(0), err
	}
}

func TestOneProgramFollowsTheLearningRate(t *testing.T) {
	p := newPair()
	schedule := func(step int) float64 { return []float64{1, 0.5, 0.25, -1}[step] }
	updater := newUpdater(t, p, optim.SGD{LR: 2}, optim.Options{Schedule: schedule})
	step := p.compile(t, updater, 2)
	moved := 0.0
	for i, lr := range []float64{2, 1, 4} {
		if i == 2 {
			must(t, updater.SetLRFactor(8))
		}
		if updater.LR() != lr {
			t.Errorf("step %d: LR() = %v, want %v", i, updater.LR(), lr)
		}
		norm, err := step()
		must(t, err)
		moved += lr
		if want := [2]float64{-1.5 * moved, -2 * moved}; norm != 2.5 || p.values() != want {
			t.Errorf("step %d: got %v and a norm of %v, want %v and 2.5", i, p.values(), norm, want)
		}
	}
	before := p.values()
	_, err := step()
	wantError(t, err, "gives -1 at step 3")
	if p.values() != before || updater.Steps() != 3 {
		t.Errorf("the failed step left %v after %d steps", p.values(), updater.Steps())
	}
	wantError(t, updater.SetLRFactor(math.NaN()), "NaN")
}

func TestWarmStepAllocatesNothing(t *testing.T) {
	p := newPair()
	step := p.compile(t, newUpdater(t, p, optim.AdamW{}, optim.Options{Schedule: optim.Cosine(10, 0), ClipNorm: 1}), 0)
	if allocs := testing.AllocsPerRun(10, func() { _, _ = step() }); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
	if values := p.values(); !(values[0] < 0 && values[1] < 0) {
		t.Errorf("a weight of 0 left %v", values)
	}
}

func TestFrozenVariablesHaveNoStateAndStay(t *testing.T) {
	p := newPair()
	p.A.SetTrainable(false)
	updater := newUpdater(t, p, optim.Adam{}, optim.Options{})
	_, err := p.compile(t, updater, 1)()
	must(t, err)
	var names []string
	for _, v := range updater.State() {
		names = append(names, v.Name)
	}
	if !slices.Equal(names, []string{"step", "lr_factor", "b.exp_avg", "b.exp_avg_sq"}) || p.values()[0] != 0 || p.values()[1] >= 0 {
		t.Errorf("the state is %q, and the variables are %v", names, p.values())
	}
}

func TestNoVariableGoesUntrainedInSilence(t *testing.T) {
	for want, build := range map[string]func(*pair, *optim.Updater, *graph.Graph){
		`"b"`: func(p *pair, u *optim.Updater, g *graph.Graph) { u.Gradients(g.Read(p.A)) },
		"not in the model": func(p *pair, u *optim.Updater, g *graph.Graph) {
			u.Gradients(nodes.Add(p.loss(g), newPair().loss(g)))
		},
		"is frozen": func(p *pair, u *optim.Updater, g *graph.Graph) {
			p.A.SetTrainable(false)
			p.B.SetTrainable(false)
			u.Gradients(p.loss(g))
		},
		"1 gradients for 2": func(p *pair, u *optim.Updater, g *graph.Graph) { u.Apply([]*graph.Node{p.loss(g)}, nil) },
		"gradient 1 is float64": func(p *pair, u *optim.Updater, g *graph.Graph) {
			u.Apply([]*graph.Node{p.loss(g), p.loss(g)}, nil)
		},
	} {
		p, g := newPair(), graph.New()
		build(p, newUpdater(t, p, optim.SGD{}, optim.Options{}), g)
		wantError(t, g.Err(), want)
	}
}

func TestNewRefusesBadSettings(t *testing.T) {
	vars, err := nn.Variables(newPair())
	must(t, err)
	for want, optimizer := range map[string]optim.Optimizer{
		"optimizer is nil":      nil,
		"SGD.LR is -1":          optim.SGD{LR: -1},
		"needs a Momentum":      optim.SGD{Nesterov: true},
		"AdamW.Betas[1] is 1":   optim.AdamW{Betas: [2]float64{0.9, 1}},
		"RMSProp.Alpha is NaN":  optim.RMSProp{Alpha: math.NaN()},
		"Adagrad.LRDecay is -1": optim.Adagrad{LRDecay: -1},
	} {
		_, err := optim.New(vars, optimizer, optim.Options{})
		wantError(t, err, want)
	}
	for want, options := range map[string]optim.Options{
		"ClipNorm is -1":  {ClipNorm: -1},
		"gives NaN":       {Schedule: optim.StepDecay(0, 0.5)},
		"needs both":      {Groups: []optim.Group{{}}},
		"group 0 gets no": {Groups: []optim.Group{{Match: optim.Under("c"), Optimizer: optim.SGD{}}}},
	} {
		_, err := optim.New(vars, optim.SGD{}, options)
		wantError(t, err, want)
	}
	_, err = optim.New(&pair{}, optim.SGD{}, optim.Options{})
	wantError(t, err, "no trainable variable")
}

func TestLossMayReadOnlyKnownOrFrozenVariables(t *testing.T) {
	own, other := newPair(), newPair()
	fault := func(options optim.Options) error {
		g := graph.New()
		newUpdater(t, own, optim.SGD{}, options).Gradients(nodes.Add(own.loss(g), other.loss(g)))
		return g.Err()
	}
	wantError(t, fault(optim.Options{}), "Options.Others")
	must(t, fault(optim.Options{Others: []any{other}}))
	must(t, nn.Freeze(other))
	must(t, fault(optim.Options{}))
}

func TestOthersAreLeftAlone(t *testing.T) {
	own, other, g := newPair(), newPair(), graph.New()
	updater := newUpdater(t, own, optim.SGD{LR: 1}, optim.Options{Others: []any{other}})
	program, err := reprise.Compile([]*graph.Node{updater.Minimize(nn.Average(nodes.Add(own.loss(g), other.loss(g)), nil))}, reprise.Options{})
	must(t, err)
	_, err = program.Run(t.Context(), nil)
	if must(t, err); own.values() != [2]float64{-3, -4} || other.values() != [2]float64{} {
		t.Errorf("got %v and %v", own.values(), other.values())
	}
}

func TestUpdaterIsSavedWithItsModel(t *testing.T) {
	type run struct {
		Model *pair
		Opt   *optim.Updater
	}
	var runs [2]run
	var lists [2]nn.Vars
	for i := range runs {
		model := newPair()
		runs[i] = run{model, newUpdater(t, model, optim.SGD{LR: 1, Momentum: 0.5}, optim.Options{})}
		vars, err := nn.Variables(&runs[i])
		must(t, err)
		lists[i] = vars
	}
	_, err := runs[0].Model.compile(t, runs[0].Opt, 1)()
	must(t, err)
	state := lists[0].Values()
	if want := []string{"model.a", "model.b", "opt.a.momentum_buffer", "opt.b.momentum_buffer", "opt.lr_factor", "opt.step"}; !slices.Equal(slices.Sorted(maps.Keys(state)), want) {
		t.Errorf("got %v, want the names %q", state, want)
	}
	must(t, lists[1].Load(state))
	_, err = runs[1].Model.compile(t, runs[1].Opt, 1)()
	if must(t, err); runs[1].Opt.Steps() != 2 || runs[1].Model.values() != [2]float64{-7.5, -10} {
		t.Errorf("after %d steps: %v", runs[1].Opt.Steps(), runs[1].Model.values())
	}
}

func TestLRFactorIsWhatWasSet(t *testing.T) {
	updater := newUpdater(t, newPair(), optim.SGD{LR: 1}, optim.Options{Schedule: optim.Warmup(4, nil)})
	must(t, updater.SetLRFactor(updater.LRFactor()/2))
	if updater.LRFactor() != 0.5 || updater.LR() != 0.125 {
		t.Errorf("the factor is %v, and the rate %v", updater.LRFactor(), updater.LR())
	}
}

func TestSecondBetaHasItsOwnDefault(t *testing.T) {
	after := func(betas [2]float64) [2]float64 {
		p := newPair()
		updater := newUpdater(t, p, optim.Adam{LR: 1, Betas: betas, WeightDecay: 1}, optim.Options{})
		step := p.compile(t, updater, 1)
		for range 2 {
			_, err := step()
			must(t, err)
		}
		return p.values()
	}
	if got := after([2]float64{0.5}); got != after([2]float64{0.5, 0.999}) || got == after([2]float64{0.5, 1e-9}) {
		t.Errorf("got %v", got)
	}
}

func TestUnusedVariableIsNamed(t *testing.T) {
	p, g := newPair(), graph.New()
	newUpdater(t, p, optim.SGD{}, optim.Options{}).Gradients(g.Read(p.A))
	if wantError(t, g.Err(), `does not depend on "b"`); !errors.Is(g.Err(), autodiff.ErrUnused) {
		t.Errorf("got %v", g.Err())
	}
}
