package train

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
)

func (t *trainer) newStepper() {
	t.trainable = lists.Map(t.vars.All(), (*graph.Variable).Trainable)
	if t.cfg.Accumulate == 1 && t.team.size == 1 {
		t.stepper = newWholeStep(&t.learner)
	} else {
		t.stepper = newSplitStep(&t.learner, t.team, t.cfg.hasLazyOptimizer())
	}
}

// followFreezes enters in the state what callbacks have frozen or unfrozen, and makes a stepper for that.
func (t *trainer) followFreezes() {
	changed := false
	for i, v := range t.vars {
		if now := v.Variable.Trainable(); now != t.trainable[i] {
			if t.state.Trainable == nil {
				t.state.Trainable = map[string]bool{}
			}
			t.state.Trainable[v.Name], changed = now, true
		}
	}
	if changed {
		t.newStepper()
	}
}

// restoreOptimizer loads the optimizer's state, and freezes and unfreezes as the
// stopped run did: its callbacks will not do so again. After an error no variable has changed.
func (t *trainer) restoreOptimizer(state array.Map, changes map[string]bool) error {
	for _, v := range t.vars {
		if _, changed := changes[v.Name]; changed { // It has been trainable, and so has slots.
			v.Variable.SetTrainable(true)
		}
	}
	err := t.updater.State().Load(state)
	for i, v := range t.vars {
		if now, changed := changes[v.Name]; changed {
			v.Variable.SetTrainable(now && err == nil || t.trainable[i] && err != nil)
		}
	}
	return err
}
