package xla

import (
	"context"
	"strconv"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/xla/internal/pjrt"
	"github.com/reprise-ml/reprise/xla/internal/translate"
)

// A run holds each value of the plan on the host, on the device, or on both.
type run struct {
	*program
	arrays  []*array.Array
	buffers []*pjrt.Buffer // those of variables are not among them
	inUse   int            // the device's bytes, as the last stage starts
}

func (p *program) Run(ctx context.Context, inputs array.Map, outputs []*array.Array) error {
	if err := new(compile.Extents).Set(outputs, p.outputs); err != nil {
		return err
	}
	r := run{program: p, arrays: make([]*array.Array, p.plan.Values), buffers: make([]*pjrt.Buffer, p.plan.Values)}
	defer func() { release(r.buffers) }()
	if err := r.takeInputs(inputs); err != nil {
		return err
	}
	p.lease.Hold()
	defer p.lease.Release()
	for i := range p.stages {
		if err := ctx.Err(); err != nil {
			return errors.WithStack(err)
		}
		if err := r.runStage(ctx, i, outputs); err != nil {
			return err
		}
	}
	return nil
}

func release(buffers []*pjrt.Buffer) {
	for _, b := range buffers {
		b.Release()
	}
}

func (r *run) takeInputs(inputs array.Map) (err error) {
	ready := r.ahead.swap(nil)
	defer ready.release()
	for i, leaf := range r.leaves {
		if leaf.Variable() != nil {
			continue
		}
		if r.arrays[i], err = compile.Input(leaf, inputs); err != nil {
			return err
		}
		r.buffers[i] = ready[r.arrays[i]]
		delete(ready, r.arrays[i])
	}
	return nil
}

// cell returns the storage of the variable that a value is, or nil.
func (r *run) cell(value int) *lease.Cell {
	if value >= len(r.leaves) || r.leaves[value].Variable() == nil {
		return nil
	}
	return sealed.Open(r.leaves[value].Variable())
}

func (r *run) onHost(value int, t graph.Type) (*array.Array, error) {
	if c := r.cell(value); c != nil {
		return c.Value, c.Fetch()
	}
	if r.arrays[value] != nil {
		return r.arrays[value], nil
	}
	r.arrays[value] = array.Zeros(t.DType, t.Shape...)
	return r.arrays[value], r.buffers[value].Fetch(r.arrays[value])
}

func (r *run) onDevice(value int) (_ *pjrt.Buffer, err error) {
	if c := r.cell(value); c != nil {
		remote, err := c.On(r.hardware)
		if err != nil {
			return nil, err
		}
		return remote.(*pjrt.Buffer), nil
	}
	if r.buffers[value] == nil {
		r.buffers[value], err = r.pjrt.Upload(r.arrays[value])
	}
	return r.buffers[value], err
}

func (r *run) runStage(ctx context.Context, i int, outputs []*array.Array) error {
	s := &r.stages[i]
	defer r.time(s, time.Now())
	if s.OnHost {
		return r.runOnHost(ctx, s)
	}
	status, err := r.start(s)
	defer status.Release()
	if i == len(r.stages)-1 {
		return r.finish(ctx, s, status, err, outputs)
	}
	if err != nil {
		return err
	}
	return s.await(status, nil, nil)
}

func (r *run) runOnHost(ctx context.Context, s *stage) (err error) {
	if err := s.host.Fits(); err != nil {
		return err
	}
	inputs := array.Map{}
	for i, value := range s.Reads {
		if inputs[strconv.Itoa(value)], err = r.onHost(value, s.Region.Params()[i].Type()); err != nil {
			return err
		}
	}
	outputs := lists.Map(s.Region.Results(), func(n *graph.Node) *array.Array { return array.Zeros(n.DType(), n.Shape()...) })
	for i, value := range s.Gives {
		r.arrays[value] = outputs[i]
	}
	return s.host.Run(ctx, inputs, outputs)
}

func (r *run) start(s *stage) (status *pjrt.Buffer, err error) {
	args := make([]*pjrt.Buffer, len(s.Reads))
	for i, value := range s.Reads {
		if args[i], err = r.onDevice(value); err != nil {
			return nil, err
		}
	}
	if s == &r.stages[len(r.stages)-1] {
		if err := r.backUp(); err != nil {
			return nil, err
		}
	}
	results, err := s.executable.Start(args, len(s.Gives)+1)
	if err != nil {
		return nil, err
	}
	for i, value := range s.Gives {
		r.buffers[value] = results[i]
	}
	return results[len(s.Gives)], nil
}

// backUp fetches the variables that the run assigns, unless one has succeeded with as much of the
// device's memory in use. For a run that finds too little has already taken their buffers.
func (r *run) backUp() error {
	if len(r.plan.Assignments) == 0 {
		return nil
	}
	r.inUse, _ = r.pjrt.BytesInUse() // If a plugin does not tell, only the first run is in doubt.
	if r.inUse < r.provenBelow {
		return nil
	}
	for _, a := range r.plan.Assignments {
		if err := r.cell(a.Leaf).Fetch(); err != nil {
			return err
		}
	}
	return nil
}

// await fetches some results of a stage with its status, and returns the error of the device or of a check.
func (s *stage) await(status *pjrt.Buffer, results []*pjrt.Buffer, into []*array.Array) error {
	noted := array.Zeros(array.Int64, translate.StatusLength)
	if err := pjrt.FetchAll(append(results, status), append(into, noted)); err != nil {
		return &deviceError{err}
	}
	return s.code.Checks.Err(array.Data[int64](noted))
}

// A deviceError says that a stage has not run to its end, so that its results are worthless.
type deviceError struct{ error }

func (e *deviceError) Unwrap() error { return e.error }

// finish waits for the last stage, which has the variables' memory unless it failed to start.
func (r *run) finish(ctx context.Context, last *stage, status *pjrt.Buffer, err error, outputs []*array.Array) error {
	ran := err == nil
	if ran {
		r.ahead.swap(r.preload(compile.Upcoming(ctx))).release()
		var results []*pjrt.Buffer
		var into []*array.Array
		for i, value := range r.plan.Outputs {
			if outputs[i].DType() != array.String {
				results, into = append(results, r.buffers[value]), append(into, outputs[i])
			}
		}
		err = last.await(status, results, into)
		ran = !errors.As(err, new(*deviceError))
	}
	if ran && len(r.plan.Assignments) > 0 {
		r.provenBelow = max(r.provenBelow, r.inUse+1)
	}
	// After a failed check the results hold the old values.
	for _, a := range r.plan.Assignments {
		if c := r.cell(a.Leaf); !ran {
			c.Distrust()
		} else if next := r.buffers[a.Value]; next != nil {
			c.Replace(r.hardware, next)
			r.buffers[a.Value] = nil
		}
	}
	if err == nil {
		r.finishStrings(outputs)
	}
	return err
}

// finishStrings writes the results that never leave the host. They may be inputs or variables, so all are read first.
func (r *run) finishStrings(outputs []*array.Array) {
	var writes []func()
	read := func(value int) *array.Array {
		a, _ := r.onHost(value, graph.Type{})
		return a.Clone()
	}
	for i, value := range r.plan.Outputs {
		if outputs[i].DType() == array.String {
			a := read(value)
			writes = append(writes, func() { _ = outputs[i].CopyFrom(a) })
		}
	}
	for _, assignment := range r.plan.Assignments {
		if c := r.cell(assignment.Leaf); c.Value.DType() == array.String {
			a := read(assignment.Value)
			writes = append(writes, func() { c.Overwrite(a) })
		}
	}
	for _, write := range writes {
		write()
	}
}
