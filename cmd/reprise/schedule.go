package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/cmd/reprise/internal/trace"
	"github.com/reprise-ml/reprise/internal/files/dot"
	"github.com/reprise-ml/reprise/schedule"
)

func runSchedule(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := newFlagSet("schedule", "[flags] FILE\n\nOrders the ops of an ONNX model or a trace so that few bytes are live at once, and shows what is live at the peak.")
	var format formatFlags
	format.register(flags, `{"order": [op indices], "peak": bytes}`)
	var model modelFlags
	model.register(flags)
	path, err := parseOneFile(flags, args, stdout)
	if err != nil {
		return err
	}
	if err := format.check(); err != nil {
		return err
	}
	t, err := readTrace(ctx, path, model, stderr)
	if err != nil {
		return err
	}
	s, err := scheduleTrace(t)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return errors.Wrap(err, path)
	}
	w := bufio.NewWriter(stdout)
	switch {
	case format.json:
		err = json.NewEncoder(w).Encode(struct {
			Order []int `json:"order"`
			Peak  int64 `json:"peak"`
		}{s.order, s.peak.Bytes})
	case format.dot:
		s.draw(w)
	default:
		err = s.report(w)
	}
	return errors.WithStack(cmp.Or(err, w.Flush()))
}

// A scheduledTrace is a trace and the order that the scheduler gave it.
type scheduledTrace struct {
	trace  *trace.Trace
	graph  schedule.Graph
	values []trace.Value // by their number in graph
	order  []int
	peak   schedule.Usage
}

func scheduleTrace(t *trace.Trace) (*scheduledTrace, error) {
	s := &scheduledTrace{trace: t}
	s.graph, s.values = t.Graph()
	var err error
	if s.order, err = schedule.Order(s.graph); err != nil {
		return nil, err
	}
	if s.peak, err = schedule.Peak(s.graph, s.order); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *scheduledTrace) report(w io.Writer) error {
	buffers, err := schedule.Lifetimes(s.graph, s.order)
	if err != nil {
		return err
	}
	arena, err := schedule.Plan(buffers)
	if err != nil {
		return err
	}
	asListed := "the file's order cannot run"
	if peak, err := schedule.Peak(s.graph, slices.Sorted(slices.Values(s.order))); err == nil {
		asListed = fmt.Sprintf("%d in the file's order", peak.Bytes)
	}
	fmt.Fprintf(w, "ops    %d\n", len(s.order))
	fmt.Fprintf(w, "peak   %d bytes (%s)\n", s.peak.Bytes, asListed)
	fmt.Fprintf(w, "arena  %d bytes, with each value aligned to %d\n", arena.Size, schedule.Alignment)
	fmt.Fprintf(w, "order  %s\n", orderText(s.order))
	if len(s.peak.Live) > 0 {
		s.reportLive(w)
	}
	return nil
}

func orderText(order []int) string {
	const maxShown = 40
	text := strings.Trim(fmt.Sprint(order[:min(len(order), maxShown)]), "[]")
	if len(order) > maxShown {
		text += " ... (-json prints it all)"
	}
	return text
}

// reportLive lists the largest of the values that are live at the peak.
func (s *scheduledTrace) reportLive(w io.Writer) {
	at := s.order[s.peak.Position]
	fmt.Fprintf(w, "\nlive at the peak, position %d, op %d (%s):\n", s.peak.Position, at, kindText(s.trace.Ops[at]))
	live := slices.SortedStableFunc(slices.Values(s.peak.Live), func(a, b int) int {
		return cmp.Compare(s.graph.Sizes[b], s.graph.Sizes[a])
	})
	rest := s.peak.Bytes
	for _, v := range live[:min(len(live), maxListed)] {
		op := s.values[v].Op
		fmt.Fprintf(w, "%12d bytes  op %d (%s)\n", s.graph.Sizes[v], op, kindText(s.trace.Ops[op]))
		rest -= s.graph.Sizes[v]
	}
	if len(live) > maxListed {
		fmt.Fprintf(w, "%12d bytes  in %d more\n", rest, len(live)-maxListed)
	}
}

// draw writes the graph as DOT, and fills the ops whose values are live at the peak.
func (s *scheduledTrace) draw(w io.Writer) {
	fmt.Fprintf(w, "digraph schedule {\n\tlabel=\"peak: %d bytes, made by the filled ops\"\n\tnode [shape=box]\n", s.peak.Bytes)
	for position, i := range s.order {
		op := s.trace.Ops[i]
		fmt.Fprintf(w, "\top%d [label=%s]\n", i, dot.Label(op.Kind, fmt.Sprintf("op %d, position %d", i, position)))
		for _, v := range op.Inputs {
			if v.Op >= 0 {
				fmt.Fprintf(w, "\top%d -> op%d [label=\"%d B\"]\n", v.Op, i, s.trace.Ops[v.Op].Bytes[v.Output])
			}
		}
	}
	for _, v := range s.peak.Live {
		fmt.Fprintf(w, "\top%d [style=filled]\n", s.values[v].Op)
	}
	fmt.Fprintln(w, "}")
}
