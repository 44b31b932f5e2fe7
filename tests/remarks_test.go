package tests

import (
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// growingWindow is a loop whose shapes change, which nothing can roll.
func growingWindow(m *model, turns int) *graph.Node {
	x, h := m.input(turns), m.input()
	for t := range turns {
		h = nodes.Tanh(nodes.Sub(h, nodes.Sum(nodes.Slice(x, 0, 0, t+1))))
	}
	return h
}

func TestTheReportSaysWhyNot(t *testing.T) {
	const line = `remarks_test\.go:\d+`
	for name, c := range map[string]struct {
		build func(m *model) *graph.Node
		want  string
	}{
		"shapes": {
			func(m *model) *graph.Node { return growingWindow(m, 20) },
			line + `: a loop of 20 turns is not rolled: sum \(` + line + `\) is float64\[1\] → float64\[\] in turn 1, and float64\[2\] → float64\[\] in turn 2`,
		},
		"wiring": {func(m *model) *graph.Node {
			states := []*graph.Node{m.input(2)}
			for t := range 40 {
				states = append(states, nodes.Tanh(nodes.Sub(states[t], states[t/2])))
			}
			return states[40]
		}, line + `: a loop of 40 turns is not rolled: operand 1 of sub .* comes from turn 1's tanh in turn 3, and from turn 1's tanh in turn 4`},
		"attributes": {func(m *model) *graph.Node {
			x, h := m.input(20, side), m.input(side)
			for t := range 20 {
				h = nodes.Tanh(nodes.Add(h, graph.Apply(rotateOp, t, nodes.Index(x, 0, t))))
			}
			return h
		}, line + `: tests.rotate is not batched, and runs in each of 20 turns: its attributes change`},
		"no rule": {func(m *model) *graph.Node {
			x, h := m.input(20, side), m.input(side)
			for t := range 20 {
				h = nodes.Tanh(nodes.Add(h, graph.Apply(rotateOp, 1, nodes.Index(x, 0, t))))
			}
			return h
		}, line + `: tests.rotate is not batched, and runs in each of 20 turns: the op has no Batch rule`},
	} {
		text := report(t, compiled(t, []*graph.Node{c.build(newModel(1, array.Float64))}, reprise.Options{}))
		if !regexp.MustCompile(c.want).MatchString(text) {
			t.Errorf("%s: no %s in\n%.600s", name, c.want, text)
		}
	}
}

func TestLoopsThatRollGetNoRemark(t *testing.T) {
	for _, c := range recurrentModels {
		m := newModel(1, array.Float32)
		if text := report(t, compiled(t, []*graph.Node{descend(m, c.loss(m, 64))}, reprise.Options{})); strings.Contains(text, "not rolled") {
			t.Errorf("%s:\n%.600s", c.name, text)
		}
	}
}

func TestTheLoggerTellsOnceOfALargeLoop(t *testing.T) {
	if toldOfLargeLoop {
		t.Skip("the process has been told already")
	}
	toldOfLargeLoop = true
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	for _, c := range []struct{ turns, lines int }{{50, 0}, {600, 1}, {601, 1}} {
		compiled(t, []*graph.Node{growingWindow(newModel(1, array.Float64), c.turns)}, reprise.Options{})
		if strings.Count(log.String(), "turns is not rolled") != c.lines {
			t.Errorf("after %d turns the log is %q", c.turns, log.String())
		}
	}
}

var toldOfLargeLoop bool // for go test -count
