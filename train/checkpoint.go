package train

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/weights"
)

// A checkpoint is a model's file with these additions.
const (
	optimizerPrefix = reserved + "optimizer/"
	bestPrefix      = reserved + "best/"
	stateKey        = reserved + "state"
)

// checkpoint returns all that the run needs to go on, given the model's arrays.
func (t *trainer) checkpoint(model array.Map) weights.File {
	t.followFreezes()
	state, _ := json.Marshal(t.state) // every field can be marshalled
	f := weights.File{Arrays: model, Metadata: map[string]string{stateKey: string(state)}}
	maps.Copy(f.Metadata, t.cfg.Metadata)
	for prefix, arrays := range map[string]array.Map{optimizerPrefix: t.updater.State().Values(), bestPrefix: t.best} {
		for name, a := range arrays {
			f.Arrays[prefix+name] = a
		}
	}
	return f
}

// restore takes the run up where a checkpoint left it. After an error the model is as it was.
func (t *trainer) restore(f weights.File) error {
	var s state
	if err := json.Unmarshal([]byte(f.Metadata[stateKey]), &s); err != nil {
		return errors.Wrap(err, "the state of the run")
	}
	if err := t.reader.Check(s.Position); err != nil {
		return origin.Drop(err)
	}
	before := t.vars.Values()
	if err := t.vars.Load(modelPart(f.Arrays)); err != nil {
		return origin.Drop(err)
	}
	if err := t.restoreOptimizer(withPrefix(f.Arrays, optimizerPrefix), s.Trainable); err != nil {
		_ = t.vars.Load(before) // the values are the variables' own
		return errors.Wrap(origin.Drop(err), "it was saved with another optimizer, or with other variables frozen")
	}
	if best := withPrefix(f.Arrays, bestPrefix); t.cfg.KeepBest && len(best) > 0 {
		t.best = best
	} else if t.cfg.KeepBest {
		s.Best, s.BestAt, s.Stale = nil, 0, 0 // those weights are gone
	}
	t.state = s
	return nil
}

func withPrefix(arrays array.Map, prefix string) array.Map {
	part := array.Map{}
	for name, a := range arrays {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			part[rest] = a
		}
	}
	return part
}

// resume takes the folder, and goes on from its newest sound checkpoint, if any.
func (t *trainer) resume() (err error) {
	if t.folder, err = openFolder(t.cfg.Dir, t.cfg.Keep, t.display.printf); err != nil {
		return err
	}
	f, path, err := t.folder.newest(t.display.printf)
	if err != nil {
		return err
	}
	if path != "" {
		if err := t.restore(f); err != nil {
			return errors.Wrapf(err, "cannot resume from %s (to start afresh, use another folder)", path)
		}
		t.display.printf("resuming from step %d in %s", t.state.Steps, path)
	}
	return t.folder.openLog(t.state.LogBytes)
}

// save writes a checkpoint, if there is a folder and anything new to put in it.
func (t *trainer) save() (err error) {
	if t.cfg.Dir == "" {
		return nil
	}
	carried := t.joinLanes()
	if t.folder != nil && t.unsaved && t.team.broken == nil {
		err = t.folder.explain(t.write(carried), fmt.Sprint("step ", t.state.Steps))
	}
	err = t.team.agree(err)
	t.unsaved, t.unsafe = err != nil, err != nil
	return err
}

func (t *trainer) write(carried array.Map) (err error) {
	t.state.Elapsed = time.Since(t.began)
	// The log goes first, so that it holds all that the checkpoint counts on.
	if t.state.LogBytes, err = t.folder.log.Sync(); err != nil {
		return err
	}
	model := t.vars.Values()
	maps.Copy(model, carried)
	return t.folder.add(t.state.Steps, seal(t.checkpoint(model)))
}

// saveModel writes the best weights, or else the last, unless there has been a
// fault. It comes after a save, so the folder never has a model and no checkpoint.
func (t *trainer) saveModel(fault error) error {
	if fault == nil && t.folder != nil && t.state.Steps > 0 {
		f := weights.File{Arrays: t.best, Metadata: t.cfg.Metadata}
		if t.best == nil {
			f.Arrays = lasting(t.vars).Values()
		}
		if fault = t.folder.explain(origin.Drop(weights.WriteFile(filepath.Join(t.cfg.Dir, ModelFile), seal(f))), "the model"); fault == nil {
			fault = t.logPrograms()
		}
	}
	err := t.team.agree(fault)
	t.unsafe = err != nil
	return err
}
