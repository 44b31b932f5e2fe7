package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/dot"
	"github.com/reprise-ml/reprise/internal/trace"
	"github.com/reprise-ml/reprise/outline"
)

func runOutline(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("outline", "[flags] FILE\n\nFinds what repeats in an ONNX model or a trace, and shows it as bodies and calls.")
	var format formatFlags
	var options outline.Options
	format.register(flags, `{"matches": [{"length": n, "starts": [...]}]}`)
	flags.Float64Var(&options.Threshold, "threshold", 0, "keep a repeat only if it saves more than this `cost`")
	flags.Float64Var(&options.CallCost, "call-cost", 1, "the `cost` of a call")
	flags.Float64Var(&options.ArgumentCost, "argument-cost", 0, "the `cost` of each argument of a call")
	flags.BoolVar(&options.SingleOps, "single-ops", false, "allow bodies of one op")
	reorder := flags.Bool("schedule", false, "order the ops as \"reprise schedule\" does, and count positions in that order")
	var model modelFlags
	model.register(flags)
	path, err := parseOneFile(flags, args, stdout)
	if err != nil {
		return err
	}
	if err := format.check(); err != nil {
		return err
	}
	if _, err := outline.Find(nil, options); err != nil {
		return usageErrorf("%v", err)
	}
	t, err := readTrace(ctx, path, model, stderr)
	if err != nil {
		return err
	}
	t, err = runnable(t, *reorder)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return errors.Wrap(err, path)
	}
	w := bufio.NewWriter(stdout)
	if format.json {
		err = printMatches(w, t, options)
	} else {
		err = printProgram(w, t, options, format.dot)
	}
	return errors.WithStack(cmp.Or(err, w.Flush()))
}

// runnable returns the trace in an order in which it can run: the scheduler's, or else its own.
func runnable(t *trace.Trace, reorder bool) (*trace.Trace, error) {
	if reorder {
		s, err := scheduleTrace(t)
		if err != nil {
			return nil, err
		}
		return t.Reordered(s.order), nil
	}
	if err := t.CheckOrder(); err != nil {
		return nil, errors.Errorf("%v; add -schedule to order the ops first", err)
	}
	return t, nil
}

func printMatches(w io.Writer, t *trace.Trace, options outline.Options) error {
	matches, err := outline.Find(t.Sequence(), options)
	if err != nil {
		return err
	}
	if matches == nil {
		matches = []outline.Match{} // prints as [], not null
	}
	return json.NewEncoder(w).Encode(map[string][]outline.Match{"matches": matches})
}

func printProgram(w io.Writer, t *trace.Trace, options outline.Options, asDOT bool) error {
	program, err := outline.Fold(t.Sequence(), options)
	if err != nil {
		return err
	}
	if o := (outlinedTrace{t, program}); asDOT {
		o.draw(w)
	} else {
		o.report(w)
	}
	return nil
}

// An outlinedTrace is a trace and the program that it folds into.
type outlinedTrace struct {
	trace *trace.Trace
	*outline.Program
}

func bodyName(i int) string { return fmt.Sprint("body", i) }

func (o *outlinedTrace) report(w io.Writer) {
	size := len(o.Main)
	for _, body := range o.Bodies {
		size += len(body.Steps)
	}
	fmt.Fprintf(w, "ops     %d\nbodies  %d\nsize    %d steps, %d of them in main\n", len(o.trace.Ops), len(o.Bodies), size, len(o.Main))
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
