package vm

import (
	"context"
	"slices"
	"time"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/parallel"
)

const arenaAlignment = 64

// machine is the state of one run.
type machine struct {
	code    *Code
	frames  []frame // by body; no body runs inside itself
	updates []graph.Call
	worker  *parallel.Worker
	pace    parallel.Pace
	commit  func()
	broken  error // the panic of an op during the commit
	profile *profile
	// spares stand in for inputs that share memory with an output.
	spares  []*array.Array
	outputs []extent // sorted

	done <-chan struct{}
}

type frame struct {
	slots []unsafe.Pointer
	calls []graph.Call
}

func newMachine(code *Code, profile *profile) *machine {
	m := &machine{code: code, worker: parallel.NewWorker(), profile: profile, spares: make([]*array.Array, len(code.Leaves))}
	m.commit = m.runCommit
	for _, body := range code.Bodies {
		f := frame{slots: append(make([]unsafe.Pointer, body.ResultSlot(body.Results)), body.Constants...)}
		for i := range body.Instrs {
			f.calls = append(f.calls, m.newCall(&body.Instrs[i]))
		}
		m.frames = append(m.frames, f)
	}
	for i := range code.Commit {
		m.updates = append(m.updates, m.newCall(&code.Commit[i].Instr))
	}
	size := code.Main().Frame
	arena := unsafe.Pointer(unsafe.SliceData(make([]byte, size[ArenaSlot]+arenaAlignment)))
	m.main().slots[ArenaSlot] = unsafe.Add(arena, -uintptr(arena)%arenaAlignment)
	m.main().slots[StringSlot] = unsafe.Pointer(unsafe.SliceData(make([]string, size[StringSlot]/array.String.Size())))
	return m
}

func (m *machine) newCall(instr *Instr) graph.Call {
	if instr.Run == nil {
		return graph.Call{}
	}
	return graph.Call{In: slices.Clone(instr.In), Out: slices.Clone(instr.Out), Attrs: instr.Node.Attrs(), Worker: m.worker}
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

// errCancelled stops a run; the caller replaces it with its context's error.
var errCancelled = errors.WithStack(context.Canceled)

func (m *machine) runBody(body *Body) (err error) {
	f := &m.frames[body.Index]
	var instr *Instr
	mark := parallel.Mark(m.worker)
	defer func() {
		if r := recover(); r != nil {
			parallel.Release(m.worker, mark)
			err = instr.Node.Wrap(panicError(r))
		}
	}()
	for i := range body.Instrs {
		select {
		case <-m.done:
			return errCancelled
		default:
		}
		if instr = &body.Instrs[i]; instr.Run == nil {
			if err := m.runRegion(f, instr); err != nil {
				return err
			}
			continue
		}
		f.bind(&f.calls[i], instr.Refs)
		if err := m.runKernel(instr, &f.calls[i], mark); err != nil {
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
	err := instr.Run(call)
	parallel.Release(m.worker, mark)
	if m.profile != nil {
		m.profile.add(instr.Name, time.Since(start))
	}
	return err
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
			_ = m.runKernel(&update.Instr, call, mark) // only infallible ops are in the commit
		}
	}
}
