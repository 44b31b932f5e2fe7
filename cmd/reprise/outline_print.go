package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/reprise-ml/reprise/cmd/reprise/internal/trace"
	"github.com/reprise-ml/reprise/internal/files/dot"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/outline"
)

// An outlinedTrace is a trace and the program that it folds into.
type outlinedTrace struct {
	trace *trace.Trace
	loops []outline.Loop
	*outline.Program
}

func bodyName(i int) string { return fmt.Sprint("body", i) }

func (o *outlinedTrace) report(w io.Writer) {
	size := len(o.Main)
	for _, body := range o.Bodies {
		size += len(body.Steps)
	}
	fmt.Fprintf(w, "ops     %d\nbodies  %d\nsize    %d steps, %d of them in main\n", len(o.trace.Ops), len(o.Bodies), size, len(o.Main))
	const maxLoopsShown = 20
	for i, loop := range o.loops[:min(len(o.loops), maxLoopsShown)] {
		turn := lists.Map(mathx.Below(loop.Length), func(offset int) outline.Step { return outline.Step{Position: loop.At(0, offset), Body: -1} })
		fmt.Fprintf(w, "\nloop%d: %v\n  turn   %s\n", i, loop, o.stepsText(turn))
	}
	if rest := len(o.loops) - maxLoopsShown; rest > 0 {
		fmt.Fprintf(w, "\n... and %d more loops (-json -loops prints them all)\n", rest)
	}
	fmt.Fprintf(w, "\nmain\n  steps  %s\n", o.stepsText(o.Main))
	for i, body := range o.Bodies {
		fmt.Fprintf(w, "\n%s: %d in, %d out\n", bodyName(i), body.Arguments, len(body.Results))
		fmt.Fprintf(w, "  match  %v\n  steps  %s\n", body.Match, o.stepsText(body.Steps))
	}
}

// stepsText names the first steps, and counts the calls that come back to back.
func (o *outlinedTrace) stepsText(steps []outline.Step) string {
	const maxShown = 30
	var words []string
	for len(steps) > 0 && len(words) < maxShown {
		first, count := steps[0], 1
		for first.Body >= 0 && count < len(steps) && steps[count].Body == first.Body {
			count++
		}
		switch {
		case first.Body < 0:
			words = append(words, kindText(o.trace.Ops[first.Position]))
		case count == 1:
			words = append(words, bodyName(first.Body)+"()")
		default:
			words = append(words, fmt.Sprintf("%s()×%d", bodyName(first.Body), count))
		}
		steps = steps[count:]
	}
	if len(steps) > 0 {
		words = append(words, fmt.Sprintf("... and %d more", len(steps)))
	}
	return strings.Join(words, " ")
}

// draw writes the program as DOT, with one cluster for main and one for each body.
func (o *outlinedTrace) draw(w io.Writer) {
	fmt.Fprint(w, "digraph outline {\n\tnode [shape=box]\n\tsubgraph cluster_main {\n\t\tlabel=\"main\"\n")
	o.drawSteps(w, "main", o.Main)
	fmt.Fprintln(w, "\t}")
	for i, body := range o.Bodies {
		name := bodyName(i)
		title := fmt.Sprintf("%s: %d ops, %d times", name, body.Match.Length, len(body.Match.Starts))
		fmt.Fprintf(w, "\tsubgraph cluster_%s {\n\t\tlabel=%s\n", name, dot.Label(title))
		o.drawSteps(w, name, body.Steps)
		for _, v := range body.Results {
			fmt.Fprintf(w, "\t\t%s_%d [penwidth=2]\n", name, v.Op)
		}
		fmt.Fprintln(w, "\t}")
	}
	fmt.Fprintln(w, "}")
}

// drawSteps draws steps and the edges between them. Values from outside are left out, and values
// that pass between the same two steps share an edge: a call can have thousands of arguments.
func (o *outlinedTrace) drawSteps(w io.Writer, scope string, steps []outline.Step) {
	drawnTo := make([]int, len(steps)) // the last step that each has an edge to; never step 0
	for i, step := range steps {
		if step.Body < 0 {
			fmt.Fprintf(w, "\t\t%s_%d [label=%s]\n", scope, i, dot.Label(o.trace.Ops[step.Position].Kind))
		} else {
			fmt.Fprintf(w, "\t\t%s_%d [label=%s shape=box3d]\n", scope, i, dot.Label(bodyName(step.Body)))
		}
		for _, v := range step.Inputs {
			if v.Op >= 0 && drawnTo[v.Op] != i {
				drawnTo[v.Op] = i
				fmt.Fprintf(w, "\t\t%s_%d -> %s_%d\n", scope, v.Op, scope, i)
			}
		}
	}
}
