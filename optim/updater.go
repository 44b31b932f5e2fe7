package optim

import (
	"slices"
	"sync"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nn"
)

// Updater applies an optimizer to the variables of a model, and holds its
// state. It is safe for concurrent use.
type Updater struct {
	model   nn.Vars
	known   map[*graph.Variable]bool // those of the model and of Options.Others
	options Options
	rules   []rule // one for each group, and the default last

	mu      sync.Mutex // guards targets and state, which grow as variables are unfrozen
	targets map[*graph.Variable]target

	steps  *graph.Variable // int64: the steps done
	factor *graph.Variable // float64: see SetLRFactor
	state  nn.Vars
}

type rule struct {
	Optimizer
	spec Spec
}

// target is a variable to update.
type target struct {
	name     string
	variable *graph.Variable
	rule     int
	slots    []*graph.Variable
	steps    *graph.Variable // its own count, if it was unfrozen after New; or nil
}

// New returns an updater for the variables of a model, found as by
// [nn.Variables]. Each step updates those that are trainable when it is built.
func New(model any, optimizer Optimizer, options Options) (*Updater, error) {
	others, err := options.others()
	if err != nil {
		return nil, err
	}
	vars, err := nn.Variables(model) // last, so that a shared variable has its name here
	if err != nil {
		return nil, err
	}
	if err := check("Options", nonNegative("ClipNorm", options.ClipNorm)); err != nil {
		return nil, err
	}
	if _, err := options.Schedule.at(0); err != nil {
		return nil, err
	}
	rules, err := rulesOf(options.Groups, optimizer)
	if err != nil {
		return nil, err
	}
	u := &Updater{model: vars, known: map[*graph.Variable]bool{}, options: options, rules: rules, targets: map[*graph.Variable]target{}}
	for _, v := range slices.Concat(vars, others) {
		u.known[v.Variable] = true
	}
	u.steps = u.addState("step", graph.NewVariable(array.Scalar(int64(0))))
	u.factor = u.addState("lr_factor", graph.NewVariable(array.Scalar(1.0)))
	past := lease.Past{Name: "step"}
	for _, v := range vars {
		if v.Variable.Trainable() {
			u.targets[v.Variable] = u.newTarget(v)
		} else if sealed.Open(v.Variable).Past.Trained {
			past.Dropped = append(past.Dropped, v.Name+".")
		}
	}
	sealed.Open(u.steps).Past = past
	if len(u.targets) == 0 {
		return nil, here.Errorf("the model has no trainable variable: are its fields exported, and not all frozen?")
	}
	for i := range options.Groups {
		if !slices.ContainsFunc(vars, func(v nn.Var) bool { return v.Kind == nn.Parameter && u.ruleFor(v) == i }) {
			return nil, here.Errorf("group %d gets no trainable variable: print the model's variables to see their names", i)
		}
	}
	return u, nil
}

func rulesOf(groups []Group, fallback Optimizer) ([]rule, error) {
	var rules []rule
	for i, group := range groups {
		if group.Match == nil || group.Optimizer == nil {
			return nil, here.Errorf("group %d needs both Match and Optimizer", i)
		}
		rules = append(rules, rule{Optimizer: group.Optimizer})
	}
	if fallback == nil {
		return nil, here.Errorf("the optimizer is nil: pass one such as optim.AdamW{}")
	}
	rules = append(rules, rule{Optimizer: fallback})
	for i := range rules {
		spec, err := rules[i].Spec()
		if err != nil {
			return nil, err
		}
		if names := slices.Compact(slices.Sorted(slices.Values(spec.Slots))); len(names) != len(spec.Slots) {
			return nil, here.Errorf("%T repeats a name among its slots %q", rules[i].Optimizer, spec.Slots)
		}
		rules[i].spec = spec
	}
	return rules, nil
}

func (u *Updater) ruleFor(v nn.Var) int {
	if i := slices.IndexFunc(u.options.Groups, func(g Group) bool { return g.Match(v) }); i >= 0 {
		return i
	}
	return len(u.rules) - 1
}

func (u *Updater) newTarget(v nn.Var) target {
	t := target{name: v.Name, variable: v.Variable, rule: u.ruleFor(v)}
	typ := v.Variable.Type()
	for _, slot := range u.rules[t.rule].spec.Slots {
		zeros := graph.ZeroVariable(typ.DType, typ.Shape...)
		sealed.Open(zeros).Past = sealed.Open(v.Variable).Past.Slot(slot)
		t.slots = append(t.slots, u.addState(v.Name+"."+slot, zeros))
	}
	return t
}

// active returns the targets that are trainable now, in the model's order. One
// that is so for the first time gets its slots, and counts its steps from zero.
func (u *Updater) active() (targets []target) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, v := range u.model {
		if !v.Variable.Trainable() {
			continue
		}
		t, known := u.targets[v.Variable]
		if !known {
			t = u.newTarget(v)
			t.steps = u.addState(v.Name+".step", graph.ZeroVariable(array.Int64))
			u.targets[v.Variable] = t
		}
		targets = append(targets, t)
	}
	return targets
}

func (u *Updater) addState(name string, v *graph.Variable) *graph.Variable {
	u.state = append(u.state, buffer(name, v))
	return v
}

func buffer(name string, v *graph.Variable) nn.Var {
	v.SetName(name)
	v.SetTrainable(false)
	return nn.Var{Name: name, Kind: nn.Buffer, Variable: v}
}

// Variables returns the variables that u updates now, in the model's order.
func (u *Updater) Variables() []*graph.Variable { return u.model.Trainable() }

// State returns what a checkpoint must hold to resume: "step", "lr_factor", and
// each variable's slots under names such as "out.weight.exp_avg". It makes u an
// [nn.Stateful], so a struct that holds models and their updaters is saved and
// loaded whole. A variable that was unfrozen after New also has a step of its own:
// to load that, unfreeze the variable first.
func (u *Updater) State() nn.Vars {
	u.active()
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.state)
}

// Steps returns the number of updates done.
func (u *Updater) Steps() int { return int(array.Data[int64](u.steps.Value())[0]) }

// LR returns the learning rate of the next step, for variables in no group.
func (u *Updater) LR() float64 {
	scheduled, _ := u.options.Schedule.at(u.Steps()) // a bad factor is shown as it is
	return u.rules[len(u.rules)-1].spec.LR * (scheduled * u.LRFactor())
}

// LRFactor returns what was last given to SetLRFactor, or 1.
func (u *Updater) LRFactor() float64 { return u.factor.Value().Float(0) }

// SetLRFactor scales every learning rate from the next step on, on top of the
// schedule. It is for changes that depend on how training goes.
func (u *Updater) SetLRFactor(factor float64) error {
	if err := check("SetLRFactor", nonNegative("factor", factor)); err != nil {
		return err
	}
	return u.factor.Set(array.Scalar(factor))
}
