package train

import (
	"time"

	"github.com/reprise-ml/reprise/internal/files/runlog"
)

// The description of the programs is written again at gaps that double, between these.
const minProfileGap, maxProfileGap = time.Second, time.Minute

// logPrograms describes the programs of a step, for the report.
func (t *trainer) logPrograms() error {
	t.nextProfile = time.Now().Add(min(max(time.Since(t.began), minProfileGap), maxProfileGap))
	if t.folder == nil {
		return nil
	}
	var programs []runlog.Program
	for _, stage := range t.stepper.stages() {
		if stage.first != nil {
			programs = append(programs, stage.describe())
		}
	}
	if len(programs) == 0 {
		return nil // no step was left to take: the last run's description stands
	}
	return t.folder.explain(runlog.WritePrograms(t.cfg.Dir, programs), "the profile")
}

// describe puts the stage's first program in the stored form, which stays the
// same when the compiler's own types change.
func (s *stage) describe() runlog.Program {
	p := runlog.Program{Name: s.name, Summary: s.first.Stats().String(), Runs: s.firstRuns}
	for _, op := range s.first.Profile() {
		p.Profile = append(p.Profile, runlog.OpTime{Op: op.Op, Calls: op.Calls, Time: op.Time})
	}
	for _, body := range s.first.Bodies() {
		steps := make([]runlog.Step, len(body.Steps))
		for i, step := range body.Steps {
			steps[i] = runlog.Step{Op: step.Op, Type: step.Type.String(), Body: step.Body, Else: step.Else, Turns: step.Turns}
		}
		p.Bodies = append(p.Bodies, runlog.Body{Name: body.Name, Scope: body.Scope, Steps: steps})
	}
	return p
}
