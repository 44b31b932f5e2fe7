package vm

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"unsafe"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Program runs Code, from any number of goroutines.
type Program struct {
	code    *Code
	lease   *graph.Lease
	idle    chan *machine // a free list that, unlike a sync.Pool, the collector does not empty
	profile *profile
}

// NewProgram readies code to run, with or without timing its instructions.
func NewProgram(code *Code, timed bool) *Program {
	var reads []*graph.Variable
	for _, leaf := range code.Leaves {
		if v := leaf.Variable(); v != nil {
			reads = append(reads, v)
		}
	}
	p := &Program{code: code, lease: graph.NewLease(reads, code.Assigns), idle: make(chan *machine, 2*runtime.GOMAXPROCS(0))}
	if timed {
		p.profile = &profile{times: map[string]Time{}}
	}
	return p
}

// Run computes the outputs, and then assigns the variables. After an error no variable has changed.
func (p *Program) Run(ctx context.Context, inputs array.Map, outputs []*array.Array) error {
	if err := p.checkOutputs(outputs); err != nil {
		return err
	}
	m := p.acquire()
	defer p.release(m)
	if err := m.bindArrays(inputs, outputs); err != nil {
		return err
	}
	m.done = ctx.Done()

	var commit func()
	p.lease.Begin()
	defer func() { p.lease.End(commit) }()
	err := m.runBody(p.code.Main())
	if ctx.Err() != nil && (err == nil || errors.Is(err, errCancelled)) {
		return errors.WithStack(ctx.Err())
	}
	if err == nil {
		commit = m.commit
	}
	return err
}

func (p *Program) acquire() *machine {
	select {
	case m := <-p.idle:
		return m
	default:
	}
	m := newMachine(p.code, p.profile)
	for i, leaf := range p.code.Leaves {
		if v := leaf.Variable(); v != nil {
			m.main().slots[FirstParamSlot+i] = p.lease.View(v).Base
		}
	}
	return m
}

func (p *Program) release(m *machine) {
	select {
	case p.idle <- m:
	default:
	}
}

func (p *Program) checkOutputs(outputs []*array.Array) error {
	if len(outputs) != len(p.code.Outputs) {
		return errors.Errorf("the program has %d outputs, and was given %d arrays for them", len(p.code.Outputs), len(outputs))
	}
	for i, out := range outputs {
		if want := p.code.Outputs[i]; out == nil || !want.Equal(graph.TypeOf(out)) {
			return errors.Errorf("output %d needs an array of %v", i, want)
		}
		if j := firstOverlap(out, outputs[:i]); j >= 0 {
			return errors.Errorf("the arrays for outputs %d and %d share memory", j, i)
		}
	}
	return nil
}

func (m *machine) bindArrays(inputs array.Map, outputs []*array.Array) error {
	slots := m.main().slots
	for i, leaf := range m.code.Leaves {
		name, ok := leaf.InputName()
		if !ok {
			continue
		}
		in := inputs[name]
		if in == nil {
			return errors.Errorf("input %q (%v) is missing; the run was given %q", name, leaf.Type(), slices.Sorted(maps.Keys(inputs)))
		}
		if got := graph.TypeOf(in); !got.Equal(leaf.Type()) {
			return errors.Errorf("input %q is %v, and the program was compiled for %v; a Func compiles for each shape", name, got, leaf.Type())
		}
		if firstOverlap(in, outputs) >= 0 {
			if m.spares[i] == nil {
				m.spares[i] = in.Clone()
			} else if err := m.spares[i].CopyFrom(in); err != nil {
				return err
			}
			in = m.spares[i]
		}
		slots[FirstParamSlot+i], _ = memoryOf(in)
	}
	for i, out := range outputs {
		slots[m.code.Main().ResultSlot(i)], _ = memoryOf(out)
	}
	return nil
}

func memoryOf(a *array.Array) (start unsafe.Pointer, bytes uintptr) {
	bytes = uintptr(a.Size() * a.DType().Size())
	if a.DType() == array.String {
		return unsafe.Pointer(unsafe.SliceData(array.Data[string](a))), bytes
	}
	return unsafe.Pointer(unsafe.SliceData(a.Bytes())), bytes
}

// firstOverlap returns the index of the first of others that shares memory with a, or -1.
func firstOverlap(a *array.Array, others []*array.Array) int {
	start, bytes := memoryOf(a)
	return slices.IndexFunc(others, func(other *array.Array) bool {
		otherStart, otherBytes := memoryOf(other)
		return max(uintptr(start), uintptr(otherStart)) < min(uintptr(start)+bytes, uintptr(otherStart)+otherBytes)
	})
}
