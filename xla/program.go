package xla

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/room"
	"github.com/reprise-ml/reprise/xla/internal/pjrt"
	"github.com/reprise-ml/reprise/xla/internal/stages"
	"github.com/reprise-ml/reprise/xla/internal/translate"
)

// A program implements compile.Executable.
type program struct {
	*backend
	plan    stages.Plan
	stages  []stage
	leaves  []*graph.Node
	outputs []graph.Type
	lease   *lease.Lease

	provenBelow int // see backUp; only runs that assign use it, and the lease has them take turns

	mu    sync.Mutex
	times map[string]compile.Time // nil unless it is profiled
}

// A stage has code for the host, or for the device.
type stage struct {
	stages.Stage
	host       compile.Executable
	code       translate.Code
	executable *pjrt.Executable
}

func newProgram(b *backend, from compile.Program, plan stages.Plan, timed bool) *program {
	reads := slices.DeleteFunc(lists.Map(from.Leaves, (*graph.Node).Variable), func(v *graph.Variable) bool { return v == nil })
	writes := lists.Map(plan.Assignments, func(a stages.Assignment) *graph.Variable { return from.Leaves[a.Leaf].Variable() })
	p := &program{backend: b, plan: plan, leaves: from.Leaves, outputs: ir.TypesOf(from.Main.Results()[:from.Outputs]), lease: lease.New(reads, writes)}
	if timed {
		p.times = map[string]compile.Time{}
	}
	return p
}

func (s *stage) name() string {
	if s.OnHost {
		return "host"
	}
	return "device"
}

// Fits leaves the refusal to the device's allocator, but for outputs that the host could not hold.
func (p *program) Fits() error {
	bytes := 0
	for _, t := range p.outputs {
		bytes += t.Bytes()
	}
	return errors.WithMessage(room.Check(bytes), "the outputs")
}

func (p *program) ArenaBytes() (bytes int) {
	for _, s := range p.stages {
		if !s.OnHost {
			bytes = max(bytes, s.executable.WorkingBytes)
		}
	}
	return bytes
}

// Listing has a step for each stage, since XLA decides what runs inside one.
func (p *program) Listing() compile.Listing {
	steps := make([]compile.Step, len(p.stages))
	for i, s := range p.stages {
		steps[i] = compile.Step{Name: s.name(), Detail: s.code.Text, Outputs: ir.TypesOf(s.Region.Results())}
		if len(steps[i].Outputs) == 0 {
			steps[i].Outputs = []graph.Type{{DType: array.Bool, Shape: array.Shape{0}}}
		}
		if i > 0 {
			steps[i].Uses = []int{i - 1}
		}
	}
	return compile.Listing{Target: p.name, Bodies: [][]compile.Step{steps}, Peak: compile.Peak{Bytes: p.ArenaBytes()}}
}

func (p *program) Times() map[string]compile.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.times)
}

func (p *program) time(s *stage, since time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t := p.times[s.name()]; p.times != nil {
		p.times[s.name()] = compile.Time{Calls: t.Calls + 1, Total: t.Total + time.Since(since)}
	}
}
