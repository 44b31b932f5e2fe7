package reprise

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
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
	listed := p.code.Listing().Bodies
	bodies := make([]Body, len(listed))
	for i, steps := range listed {
		bodies[i] = Body{Name: fmt.Sprintf("body %d", i), Scope: commonScope(steps)}
	}
	bodies[0].Name, bodies[0].Calls = "main", 1
	for i, steps := range listed {
		for _, s := range steps {
			step, times := Step{Op: s.Name, Type: s.Outputs[0], Uses: s.Uses, Turns: s.Turns}, 1
			if s.Name == "loop" {
				times = s.Turns
			}
			for branch, callee := range s.Bodies {
				bodies[callee].Calls += bodies[i].Calls * times
				*[]*string{&step.Body, &step.Else}[branch] = bodies[callee].Name
			}
			bodies[i].Steps = append(bodies[i].Steps, step)
		}
	}
	return bodies
}

// commonScope returns the longest path that the scopes of a body's nodes start
// with. A number at its end is that of the first turn only, so it is left off.
func commonScope(steps []compile.Step) string {
	var common []string
	found := false
	for _, step := range steps {
		if step.Node.Scope() == "" {
			continue
		}
		path := strings.Split(step.Node.Scope(), ".")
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
