package vm

import (
	"context"
	"runtime"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/raw"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Program runs Code, from any number of goroutines.
type Program struct {
	code    *Code
	lease   *lease.Lease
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
	p := &Program{code: code, lease: lease.New(reads, code.Assigns), idle: make(chan *machine, 2*runtime.GOMAXPROCS(0))}
	if timed {
		p.profile = &profile{times: map[string]compile.Time{}}
	}
	return p
}

// Run computes the outputs, and then assigns the variables. After an error no variable has changed.
func (p *Program) Run(ctx context.Context, inputs array.Map, outputs []*array.Array) error {
	m := p.acquire()
	defer p.release(m)
	if err := m.bindOutputs(outputs); err != nil {
		return err
	}
	if err := m.bindInputs(inputs); err != nil {
		return err
	}
	m.done = ctx.Done()

	var commit func()
	p.lease.Begin()
	m.pace.Begin(m.worker)
	defer func() {
		p.lease.End(commit)
		m.pace.End()
		if broken := m.broken; broken != nil {
			m.broken = nil
			panic(broken) // An error would say that no variable has changed.
		}
	}()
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
			m.main().slots[FirstParamSlot+i] = raw.Base(sealed.Open(v).Value)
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
