package train

import (
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/runlog"
	"github.com/reprise-ml/reprise/internal/files/tensorboard"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// logStep tells the display and the folder of a step.
func (t *trainer) logStep(endsEpoch bool) error {
	s := &t.state
	if t.nextProfile.IsZero() {
		t.announce()
	}
	if time.Now().After(t.nextProfile) {
		if err := t.logPrograms(); err != nil {
			return err
		}
	}
	if t.display.wantsBar() {
		t.display.drawBar(t.fraction(), fmt.Sprintf("step %d: %v", s.Steps, s.Window.means()))
	}
	if !endsEpoch && !s.due(t.cfg.LogEvery) {
		return nil
	}
	err := t.logTraining()
	if endsEpoch {
		t.display.printf("epoch %d done at step %d, %s: %v", s.Epochs, s.Steps, t.elapsed(), s.Epoch.means())
	}
	return err
}

// announce says who trains, and what the compiler did.
func (t *trainer) announce() {
	if t.team.size > 1 {
		t.display.printf("training on %d ranks; threads of rank 0: %d", t.team.size, parallel.Threads())
	}
	for _, stage := range t.stepper.stages() {
		if stage.first != nil {
			t.display.printf("compiled the %s: %v", stage.name, stage.first.Stats())
		}
	}
}

// fraction returns how much of the run is done, unless it stops early.
func (t *trainer) fraction() (done float64) {
	if limit := t.cfg.Steps; limit > 0 {
		done = float64(t.state.Steps) / float64(limit)
	}
	if limit := t.cfg.Epochs; limit > 0 {
		done = max(done, t.epochs()/float64(limit))
	}
	return done
}

func (t *trainer) epochs() float64 { return float64(t.state.Epochs) + t.state.Through }

func (t *trainer) elapsed() time.Duration { return time.Since(t.began).Round(100 * time.Millisecond) }

// logTraining records the steps since the last record, if any.
func (t *trainer) logTraining() error {
	window := &t.state.Window
	if len(*window) == 0 {
		return nil
	}
	defer window.reset()
	if t.display.wantsLine() {
		t.display.printf("step %d, epoch %.2f, %s: %v", t.state.Steps, t.epochs(), t.elapsed(), window.means())
	}
	if t.folder == nil && t.events == nil {
		return nil
	}
	return t.append(runlog.Record{Split: runlog.Train, LR: new(runlog.Number(t.updater.LR())), GradNorm: new(t.state.GradNorm)}, *window)
}

func (t *trainer) logValidation() error {
	t.display.printf("validation at step %d: %v", t.state.Steps, t.state.Validation.means())
	return t.append(runlog.Record{Split: runlog.Validation}, t.state.Validation)
}

func (t *trainer) append(r runlog.Record, ts totals) error {
	r.Step, r.Epoch, r.Seconds, r.MemoryBytes = t.state.Steps, t.epochs(), time.Since(t.began).Seconds(), memoryHeld()
	r.Metrics = make(map[string]runlog.Number, len(ts))
	for _, total := range ts {
		r.Metrics[total.Name] = runlog.Number(total.mean())
	}
	if t.events != nil {
		if err := t.events.Append(r.Step, scalarsOf(r)); err != nil {
			return errors.Wrap(err, "cannot write the events for TensorBoard")
		}
	}
	if t.folder == nil {
		return nil
	}
	return t.folder.explain(t.folder.log.Append(r), "the metrics")
}

func (t *trainer) openEvents() (err error) {
	if t.cfg.TensorBoard != "" && t.team.rank == 0 {
		t.events, err = tensorboard.Open(t.cfg.TensorBoard, t.state.Steps+1)
	}
	return errors.Wrap(err, "Config.TensorBoard")
}

func scalarsOf(r runlog.Record) map[string]float64 {
	scalars := map[string]float64{}
	if r.Split == runlog.Train {
		scalars["optimizer/lr"], scalars["optimizer/grad_norm"] = float64(*r.LR), float64(*r.GradNorm)
	}
	for name, value := range r.Metrics {
		scalars[r.Split+"/"+name] = float64(value)
	}
	return scalars
}

// memoryHeld returns the bytes that the Go runtime has from the system.
func memoryHeld() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
