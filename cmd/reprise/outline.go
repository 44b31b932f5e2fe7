package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/cmd/reprise/internal/trace"
	"github.com/reprise-ml/reprise/outline"
)

func runOutline(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("outline", "[flags] FILE\n\nFinds what repeats in an ONNX model or a trace, and shows it as loops, and as bodies and calls.")
	var format formatFlags
	var options outline.Options
	format.register(flags, `{"matches": [{"length": n, "starts": [...]}]}`)
	flags.Float64Var(&options.Threshold, "threshold", 0, "keep a repeat only if it saves more than this `cost`")
	flags.Float64Var(&options.CallCost, "call-cost", 1, "the `cost` of a call")
	flags.Float64Var(&options.ArgumentCost, "argument-cost", 0, "the `cost` of each argument of a call")
	flags.BoolVar(&options.SingleOps, "single-ops", false, "allow bodies of one op")
	reorder := flags.Bool("schedule", false, "order the ops as \"reprise schedule\" does, and count positions in that order")
	withLoops := flags.Bool("loops", false, `add {"loops": [{"start": s, "length": n, "turns": t}]} to what -json prints`)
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
	loops, err := findLoops(t)
	if err != nil {
		return errors.Wrap(err, path)
	}
	w := bufio.NewWriter(stdout)
	if format.json {
		if !*withLoops {
			loops = nil
		}
		err = printMatches(w, t, loops, options)
	} else {
		err = printProgram(w, t, loops, options, format.dot)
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

// findLoops never returns a nil list, which JSON would leave out.
func findLoops(t *trace.Trace) ([]outline.Loop, error) {
	loops, err := outline.FindLoops(t.Sequence(), outline.LoopOptions{Bytes: func(v outline.Value) int64 { return t.Ops[v.Op].Bytes[v.Output] }})
	return append([]outline.Loop{}, loops...), err
}

func printMatches(w io.Writer, t *trace.Trace, loops []outline.Loop, options outline.Options) error {
	matches, err := outline.Find(t.Sequence(), options)
	if err != nil {
		return err
	}
	if matches == nil {
		matches = []outline.Match{} // prints as [], not null
	}
	return json.NewEncoder(w).Encode(struct {
		Matches []outline.Match `json:"matches"`
		Loops   []outline.Loop  `json:"loops,omitzero"`
	}{matches, loops})
}

func printProgram(w io.Writer, t *trace.Trace, loops []outline.Loop, options outline.Options, asDOT bool) error {
	program, err := outline.Fold(t.Sequence(), options)
	if err != nil {
		return err
	}
	if o := (outlinedTrace{t, loops, program}); asDOT {
		o.draw(w)
	} else {
		o.report(w)
	}
	return nil
}
