package vm

import (
	"slices"
	"time"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

// machine is the state of one run.
type machine struct {
	code       *Code
	frames     []frame // by body; no body runs inside itself
	updates    []graph.Call
	*workspace // during a run
	job        parallel.Job
	strings    []string // the second arena, where the collector sees them
	pace       parallel.Pace
	commit     func()
	broken     error // the panic of an op during the commit
	profile    *profile
	// spares stand in for inputs that share memory with an output.
	spares  []*array.Array
	outputs compile.Extents // sorted
}

type frame struct {
	slots []unsafe.Pointer
	calls []graph.Call
}

func newMachine(code *Code, profile *profile) *machine {
	m := &machine{code: code, profile: profile, spares: make([]*array.Array, len(code.Leaves))}
	m.commit = m.runCommit
	for _, body := range code.Bodies {
		f := frame{slots: append(make([]unsafe.Pointer, body.ResultSlot(body.Results)), lists.Map(body.Constants, raw.Base)...)}
		for i := range body.Instrs {
			f.calls = append(f.calls, newCall(&body.Instrs[i]))
		}
		m.frames = append(m.frames, f)
	}
	for i := range code.Commit {
		m.updates = append(m.updates, newCall(&code.Commit[i].Instr))
	}
	m.strings = make([]string, code.Main().Frame[StringSlot]/array.String.Size())
	return m
}

func (m *machine) begin(w *workspace, job parallel.Job) {
	m.workspace, m.job = w, job
	slots := m.main().slots
	slots[ArenaSlot], slots[StringSlot] = unsafe.Pointer(unsafe.SliceData(w.arena)), unsafe.Pointer(unsafe.SliceData(m.strings))
	parallel.SetJob(w.worker, job)
	m.pace.Begin(w.worker)
}

// end returns the workspace that begin was given.
func (m *machine) end() *workspace {
	m.pace.End()
	w := m.workspace
	parallel.SetJob(w.worker, parallel.Job{})
	m.workspace, m.job = nil, parallel.Job{}
	return w
}

// forget drops every address of the last run, so that an idle machine keeps nothing alive.
func (m *machine) forget() {
	clear(m.strings)
	for i, f := range m.frames {
		body := m.code.Bodies[i]
		clear(f.slots[:body.ResultSlot(body.Results)])
		forgetCalls(f.calls)
	}
	forgetCalls(m.updates)
}

func forgetCalls(calls []graph.Call) {
	for i := range calls {
		call := &calls[i]
		call.Worker = nil
		for j := range call.In {
			call.In[j].Base = nil
		}
		for j := range call.Out {
			call.Out[j].Base = nil
		}
	}
}

func newCall(instr *Instr) graph.Call {
	if instr.Run == nil {
		return graph.Call{}
	}
	return graph.Call{In: slices.Clone(instr.In), Out: slices.Clone(instr.Out), Attrs: instr.Node.Attrs()}
}

func (m *machine) main() *frame { return &m.frames[len(m.frames)-1] }

func (f *frame) address(r Ref) unsafe.Pointer { return unsafe.Add(f.slots[r.Slot], r.Offset) }

func (f *frame) bind(call *graph.Call, refs []Ref) {
	for i := range call.In {
		call.In[i].Base = f.address(refs[i])
	}
	for i := range call.Out {
		call.Out[i].Base = f.address(refs[len(call.In)+i])
	}
}

func (m *machine) runBody(body *Body) (err error) {
	f := &m.frames[body.Index]
	var instr *Instr
	mark := parallel.Mark(m.worker)
	defer func() {
		if r := recover(); r != nil {
			parallel.Release(m.worker, mark)
			if err = parallel.ErrCancelled; r != any(err) {
				err = instr.Node.Wrap(panicError(r))
			}
		}
	}()
	for i := range body.Instrs {
		select {
		case <-m.job.Done:
			return parallel.ErrCancelled
		default:
		}
		if instr = &body.Instrs[i]; instr.Run == nil {
			if err := m.runRegion(f, instr); err != nil {
				return err
			}
			continue
		}
		f.bind(&f.calls[i], instr.Refs)
		run := m.runKernel
		if instr.Effect {
			run = m.runWhole
		}
		if err := run(instr, &f.calls[i], mark); err != nil {
			return instr.Node.Wrap(err)
		}
	}
	return nil
}

func (m *machine) runKernel(instr *Instr, call *graph.Call, mark int) error {
	var start time.Time
	if m.profile != nil {
		start = time.Now()
	}
	call.Worker = m.worker
	err := instr.Run(call)
	parallel.Release(m.worker, mark)
	if m.profile != nil {
		m.profile.add(instr.Name, time.Since(start))
	}
	return err
}

// runWhole runs a kernel that must not be cancelled part of the way.
func (m *machine) runWhole(instr *Instr, call *graph.Call, mark int) error {
	parallel.SetJob(m.worker, parallel.Job{})
	defer parallel.SetJob(m.worker, m.job)
	return m.runKernel(instr, call, mark)
}

// panicError keeps the stack of the panic, which %+v prints.
func panicError(value any) error {
	if err, ok := value.(error); ok {
		return errors.Wrap(err, "panic")
	}
	return errors.Errorf("panic: %v", value)
}

// runCommit holds back a panic, which would leave the variables locked for ever.
func (m *machine) runCommit() {
	var update *Update
	parallel.SetJob(m.worker, parallel.Job{})
	mark := parallel.Mark(m.worker)
	defer func() {
		if r := recover(); r != nil {
			parallel.Release(m.worker, mark)
			m.broken = errors.WithMessagef(panicError(r), "an Infallible op failed in %q, so variables are partly assigned", update.Name)
		}
	}()
	for i := range m.code.Commit {
		update = &m.code.Commit[i]
		call := &m.updates[i]
		for _, refs := range update.Table {
			m.main().bind(call, refs)
			if err := m.runKernel(&update.Instr, call, mark); err != nil {
				panic(err) // The op is Infallible, or has passed its Validate.
			}
		}
	}
}
