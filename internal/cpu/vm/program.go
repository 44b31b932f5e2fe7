package vm

import (
	"context"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// Program runs Code, from any number of goroutines.
type Program struct {
	code       *Code
	lease      *lease.Lease
	stable     lease.Stable
	workspaces Workspaces
	idle       chan *machine
	profile    *profile
	tooLarge   error // held back until a run, since such a program can still be looked at
}

// Options says how a Program runs.
type Options struct {
	Workspaces Workspaces
	// Timed has it time every instruction.
	Timed bool
	// KeepLayouts lets kernels keep what they derive from constants, and from
	// the variables that the program does not assign, for later runs.
	KeepLayouts bool
}

// NewProgram readies code to run.
func NewProgram(code *Code, options Options) *Program {
	var reads []*graph.Variable
	for _, leaf := range code.Leaves {
		if v := leaf.Variable(); v != nil {
			reads = append(reads, v)
		}
	}
	p := &Program{
		code: code, lease: lease.New(reads, code.Assigns), workspaces: options.Workspaces,
		idle: make(chan *machine, idleLimit()), tooLarge: checkRoom(code),
	}
	if options.Timed {
		p.profile = &profile{times: map[string]compile.Time{}}
	}
	if options.KeepLayouts {
		p.stable = lease.NewStable(append(p.lease.OnlyRead(), constantCells(code)...))
	}
	return p
}

func constantCells(code *Code) (cells []*lease.Cell) {
	seen := map[*array.Array]bool{}
	for _, body := range code.Bodies {
		for _, c := range body.Constants {
			if c.Rank() > 1 && !seen[c] {
				seen[c], cells = true, append(cells, lease.NewCell(c))
			}
		}
	}
	return cells
}

// Fits returns an error if no run could fit in this machine's memory.
func (p *Program) Fits() error { return p.tooLarge }

// Run computes the outputs, and then assigns the variables. After an error no variable has changed.
func (p *Program) Run(ctx context.Context, inputs array.Map, outputs []*array.Array) error {
	if p.tooLarge != nil {
		return p.tooLarge
	}
	m := p.acquire()
	defer p.release(m)
	if err := m.bindOutputs(outputs); err != nil {
		return err
	}
	if err := m.bindInputs(inputs); err != nil {
		return err
	}

	var commit func()
	p.lease.Begin()
	// Only now, so that runs that wait for their turn hold no arena.
	m.begin(p.workspaces.take(p.code.Main().Frame[ArenaSlot]), parallel.Job{Done: ctx.Done(), Stable: p.stable})
	defer func() {
		p.lease.End(commit)
		p.workspaces.give(m.end())
		if broken := m.broken; broken != nil {
			m.broken = nil
			panic(broken) // An error would say that no variable has changed.
		}
	}()
	if err := p.lease.Fetch(); err != nil {
		return err
	}
	err := m.runBody(p.code.Main())
	if ctx.Err() != nil && (err == nil || errors.Is(err, parallel.ErrCancelled)) {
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
		return newMachine(p.code, p.profile)
	}
}

func (p *Program) release(m *machine) {
	m.forget()
	select {
	case p.idle <- m:
	default:
	}
}
