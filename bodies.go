package reprise

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/cpu/vm"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Body describes a part of a program that was compiled once. How a graph is cut
// into bodies and steps may differ from release to release.
type Body struct {
	_ sealed.Growable

	Name  string // unique in the program
	Scope string // the path that its nodes have in common
	Calls int    // how often it runs in one run of the program, if every branch is taken
	Steps []Step // in the order they run
}

// Step describes one instruction.
type Step struct {
	_ sealed.Growable

	Op    string
	Type  graph.Type // of its first output
	Uses  []int      // the earlier steps whose outputs it reads
	Body  string     // the name of the body that it runs, if any
	Else  string     // and of the other branch
	Turns int        // of a loop, or the variables that an update goes through
}

// Bodies returns the main body, and then each other one after its first caller.
// The main body ends with the updates of variables.
func (p *Program) Bodies() []Body {
	inner := p.code.Bodies
	bodies := make([]Body, len(inner))
	describe := func(b *vm.Body) *Body { return &bodies[len(inner)-1-b.Index] }
	for _, b := range inner {
		*describe(b) = Body{Name: fmt.Sprintf("body %d", len(inner)-1-b.Index), Scope: commonScope(b)}
	}
	bodies[0].Name, bodies[0].Calls = "main", 1
	for _, b := range slices.Backward(inner) {
		body := describe(b)
		for _, instr := range b.Instrs {
			step, times := stepOf(instr), 1
			if instr.Loop != nil {
				step.Turns, times = instr.Loop.Turns, instr.Loop.Turns
			}
			for i, callee := range instr.Bodies {
				describe(callee).Calls += body.Calls * times
				*[]*string{&step.Body, &step.Else}[i] = describe(callee).Name
			}
			body.Steps = append(body.Steps, step)
		}
	}
	for _, update := range p.code.Commit {
		step := stepOf(update.Instr)
		step.Turns = len(update.Table)
		bodies[0].Steps = append(bodies[0].Steps, step)
	}
	return bodies
}

func stepOf(instr vm.Instr) Step {
	return Step{Op: instr.Name, Type: instr.Out[0].Type, Uses: slices.Clone(instr.Uses)}
}

// commonScope returns the longest path that the scopes of a body's nodes start
// with. A number at its end is that of the first turn only, so it is left off.
func commonScope(b *vm.Body) string {
	var common []string
	found := false
	for _, instr := range b.Instrs {
		if instr.Node.Scope() == "" {
			continue
		}
		path := strings.Split(instr.Node.Scope(), ".")
		if !found {
			common, found = path, true
		}
		shared := 0
		for shared < min(len(common), len(path)) && common[shared] == path[shared] {
			shared++
		}
		common = common[:shared]
	}
	if last := len(common) - 1; last > 0 && strings.TrimFunc(common[last], unicode.IsDigit) == "" {
		common = common[:last]
	}
	return strings.Join(common, ".")
}

func (b Body) title() string {
	if b.Scope == "" {
		return b.Name
	}
	return fmt.Sprintf("%s (%s)", b.Name, b.Scope)
}

// String describes the step in a few words.
func (s Step) String() string {
	switch {
	case s.Else != "":
		return fmt.Sprintf("%s: %s, or else %s", s.Op, s.Body, s.Else)
	case s.Op == "loop":
		return fmt.Sprintf("loop: %d turns of %s", s.Turns, s.Body)
	case s.Body != "":
		return s.Op + ": " + s.Body
	case s.Turns > 1:
		return fmt.Sprintf("%s %v, %d times", s.Op, s.Type, s.Turns)
	default:
		return fmt.Sprintf("%s %v", s.Op, s.Type)
	}
}
