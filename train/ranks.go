package train

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/weights"
)

// shard replaces the readers with this rank's shares.
func (t *trainer) shard() (err error) {
	if t.team.size == 1 {
		return nil
	}
	if t.reader, err = t.reader.Shard(t.team.rank, t.team.size); err == nil && t.cfg.Validation != nil {
		t.cfg.Validation, err = t.cfg.Validation.Shard(t.team.rank, t.team.size)
	}
	return errors.Wrap(origin.Drop(err), "Fit shares the readers out itself")
}

// checkAlike refuses ranks that were set up differently, which would hang or drift apart.
func (t *trainer) checkAlike() error {
	c := &t.cfg
	spec, _ := c.Optimizer.Spec() // optim.New has checked it
	var types []string
	for _, v := range slices.Concat(t.vars, t.updater.State()) {
		types = append(types, v.Variable.String())
	}
	for _, part := range []struct{ what, text string }{
		{"model or optimizer", fmt.Sprint(types, spec.LR, c.ClipNorm)},
		{"data or reader settings", describe(t.reader) + describe(c.Validation)},
		{"Config", fmt.Sprint(c.Epochs, c.Steps, c.Accumulate, c.ValidateEvery, c.Monitor, c.Maximize, c.Patience, c.KeepBest, c.Dir != "", c.SaveEvery)},
	} {
		sum := sha256.Sum256([]byte(part.text))
		sums := t.team.gather(sum[:])
		if rank := slices.IndexFunc(sums, func(s []byte) bool { return !bytes.Equal(s, sums[0]) }); rank >= 0 {
			return t.team.agree(errors.Errorf("ranks 0 and %d differ in their %s: start all with the same program, files and seeds", rank, part.what))
		}
	}
	return t.team.agree(nil)
}

// describe returns a text that is equal for readers with the same global batches.
func describe(r *data.Reader) string {
	if r == nil {
		return ""
	}
	start, _, _ := r.PositionAt(0) // offset 0 is on every timeline
	text, _ := json.Marshal(start)
	return fmt.Sprint(string(text), r.Count(0))
}

// startAlike gives every rank the weights, the optimizer and the place in the run of rank 0.
func (t *trainer) startAlike(ctx context.Context) error {
	if t.team.size == 1 {
		return nil
	}
	if err := t.checkAlike(); err != nil {
		return err
	}
	var own bytes.Buffer
	var err error
	if t.team.rank == 0 {
		err = weights.Write(&own, t.checkpoint(t.vars.Values()))
	}
	start := t.team.gather(own.Bytes())[0]
	if t.team.rank > 0 {
		var f weights.File
		if f, err = weights.ReadNarrow(bytes.NewReader(start), int64(len(start))); err == nil {
			err = t.restore(f)
		}
	}
	if err := t.team.agree(origin.Drop(err)); err != nil {
		return err
	}
	return t.team.agree(t.splitLanes(ctx))
}

// shareWeights gives every rank the model of rank 0. It is running statistics
// that differ, since each rank sees its own rows.
func (t *trainer) shareWeights() {
	if t.team.size == 1 {
		return
	}
	for _, v := range lasting(t.vars) {
		value := v.Variable.Value()
		if t.team.broadcast(value, 0); t.team.broken == nil {
			_ = v.Variable.Set(value) // the type is the variable's own
		}
	}
}

// lasting returns the variables that belong to the model, not to the batch under way.
func lasting(vars nn.Vars) nn.Vars {
	return slices.DeleteFunc(slices.Clone(vars), func(v nn.Var) bool { return v.Kind == nn.Carried })
}

func carried(vars nn.Vars) nn.Vars {
	return slices.DeleteFunc(slices.Clone(vars), func(v nn.Var) bool { return v.Kind != nn.Carried })
}

// lanes are the rows of the global batch that are one rank's.
//
// Carried state has a row for each row of the global batch, and a rank uses the
// first ones for its share. A checkpoint holds them in their global places, so
// that it fits any number of ranks.
type lanes struct{ first, count int }

// splitLanes finds this rank's lanes, and moves their state to the first rows.
func (t *trainer) splitLanes(ctx context.Context) (err error) {
	vars := carried(t.vars)
	if len(vars) == 0 {
		return nil
	}
	for b, fault := range t.reader.Sweep(ctx, 0) {
		if err = origin.Drop(fault); err == nil {
			t.lanes.count = b.Rows
		}
		break
	}
	all := 0
	for rank, count := range t.team.counts(t.lanes.count) {
		if rank == t.team.rank {
			t.lanes.first = all
		}
		all += count
	}
	for _, v := range vars {
		if typ := v.Variable.Type(); len(typ.Shape) == 0 || typ.Shape[0] < all || !typ.DType.IsFloat() {
			return errors.Errorf("carried state %s needs floats, in a row for each of the %d rows of a global batch", v.Variable, all)
		}
		_ = v.Variable.Set(moveRows(v.Variable, t.lanes.first, 0, t.lanes.count)) // the type is the variable's own
	}
	return err
}

// joinLanes returns the carried state of all ranks.
func (t *trainer) joinLanes() array.Map {
	joined := array.Map{}
	if t.team.size == 1 {
		return joined
	}
	for _, v := range carried(t.vars) {
		value := moveRows(v.Variable, 0, t.lanes.first, t.lanes.count)
		t.team.allReduce(value)
		for _, name := range v.Names() {
			joined[name] = value
		}
	}
	return joined
}

// moveRows returns count rows of v in another place, among zeros.
func moveRows(v *graph.Variable, from, to, count int) *array.Array {
	old := v.Value()
	moved := array.Zeros(old.DType(), old.Shape()...)
	copy(array.Must(moved.Rows(to, to+count)).Bytes(), array.Must(old.Rows(from, from+count)).Bytes())
	return moved
}
