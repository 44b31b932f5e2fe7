package xla

import (
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/compile"
	"github.com/reprise-ml/reprise/internal/cpu"
	"github.com/reprise-ml/reprise/xla/internal/stages"
	"github.com/reprise-ml/reprise/xla/internal/translate"
)

// A backend builds the programs of one Func, or a single one.
type backend struct {
	*device
	host  cpu.Backend
	ahead preloaded
}

// Build implements compile.Backend.
func (b *backend) Build(c *compile.Compiler, p compile.Program) (compile.Executable, error) {
	plan, err := stages.Cut(p)
	if err != nil {
		return nil, err
	}
	warnOfCuts(plan.Cuts)
	built := newProgram(b, p, plan, c.Profile)
	for i, s := range plan.Stages {
		next := stage{Stage: s}
		switch {
		case s.OnHost:
			next.host, err = b.host.Build(c, hostProgram(s, p.Mode))
		case i == len(plan.Stages)-1:
			err = b.compile(&next, replacements(plan))
		default:
			err = b.compile(&next, nil)
		}
		if err != nil {
			return nil, err
		}
		if built.stages = append(built.stages, next); c.Dump == nil {
			built.stages[i].code.Text = ""
		}
	}
	return built, nil
}

func (b *backend) compile(s *stage, replaced map[int]int) (err error) {
	s.code = translate.Step(s.Region, replaced, b.precision)
	s.executable, err = b.pjrt.Compile(s.code.Text, b.flags)
	return errors.WithMessagef(err, "compiling for %s", b.name)
}

// replacements maps each parameter of the last stage that is assigned to the result that replaces it.
func replacements(plan stages.Plan) map[int]int {
	last, replaced := plan.Stages[len(plan.Stages)-1], map[int]int{}
	for _, a := range plan.Assignments {
		if result, ok := slices.BinarySearch(last.Gives, a.Value); ok {
			param, _ := slices.BinarySearch(last.Reads, a.Leaf)
			replaced[param] = result
		}
	}
	return replaced
}

// hostProgram names each input by the number of its value.
func hostProgram(s stages.Stage, mode graph.Mode) compile.Program {
	g, p := graph.New(), compile.Program{Mode: mode, Main: s.Region, Outputs: len(s.Gives)}
	for i, param := range s.Region.Params() {
		p.Leaves = append(p.Leaves, g.Input(strconv.Itoa(s.Reads[i]), param.DType(), param.Shape()...))
	}
	return p
}

// warned holds the ops that the logger has been told of.
var warned sync.Map

func warnOfCuts(cuts []*graph.Node) {
	for _, n := range cuts {
		if _, told := warned.LoadOrStore(n.Op().Name, true); !told {
			file, line := n.Source()
			slog.Warn("reprise: an op runs on the host, with any loop around it, and the device waits in the middle of each run; "+
				"an op of your own stays on the device if it has a Decompose rule", "op", n.Op().Name, "at", fmt.Sprint(file, ":", line))
		}
	}
}
