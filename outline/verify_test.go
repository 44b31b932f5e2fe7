package outline_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/outline"
)

// describe spells out what an interval computes, so that equal text means equal computation.
// It also returns the interval's cost and its number of distinct outer operands.
func describe(ops []outline.Op, start, length int) (text string, cost float64, arguments int) {
	var b strings.Builder
	var outer []outline.Value
	for _, op := range ops[start : start+length] {
		cost += op.Cost
		fmt.Fprintf(&b, "\n%d:", op.Kind)
		for _, v := range op.Inputs {
			if v.Op >= start {
				fmt.Fprintf(&b, " inner %d.%d", v.Op-start, v.Output)
				continue
			}
			if !slices.Contains(outer, v) {
				outer = append(outer, v)
			}
			fmt.Fprintf(&b, " outer %d", slices.Index(outer, v))
		}
	}
	return b.String(), cost, len(outer)
}

// verify checks the guarantees from their definitions. It shares no code with the matcher.
func verify(ops []outline.Op, options outline.Options, matches []outline.Match) error {
	for i, m := range matches {
		if err := verifyAlone(ops, options, m); err != nil {
			return fmt.Errorf("%v: %w", m, err)
		}
		for j, other := range matches {
			switch {
			case i == j || other.Length > m.Length:
			case !fitsCleanlyByDefinition(m, other):
				return fmt.Errorf("%v does not fit cleanly in %v", other, m)
			case subsumesByDefinition(m, other):
				return fmt.Errorf("%v merely sits inside %v", other, m)
			}
		}
	}
	return nil
}

func verifyAlone(ops []outline.Op, options outline.Options, m outline.Match) error {
	if len(m.Starts) < 2 {
		return fmt.Errorf("it has %d intervals", len(m.Starts))
	}
	first, _, arguments := describe(ops, m.Starts[0], m.Length)
	cheapest := math.Inf(1)
	for i, s := range m.Starts {
		text, cost, _ := describe(ops, s, m.Length)
		cheapest = min(cheapest, cost)
		switch {
		case i > 0 && s < m.Starts[i-1]+m.Length:
			return fmt.Errorf("the interval at %d overlaps the one before", s)
		case text != first:
			return fmt.Errorf("the interval at %d computes%s\nbut the first%s", s, text, first)
		case slices.ContainsFunc(ops[s:s+m.Length], func(op outline.Op) bool { return op.Barrier }):
			return fmt.Errorf("the interval at %d holds a barrier", s)
		}
	}
	n := float64(len(m.Starts))
	if gain := (n-1)*cheapest - n*(options.CallCost+options.ArgumentCost*float64(arguments)); gain <= options.Threshold {
		return fmt.Errorf("it gains only %v", gain)
	}
	return nil
}

// An inliner expands a program back into a schedule.
type inliner struct {
	program  *outline.Program
	original []outline.Op // for the kinds
	ops      []outline.Op
}

// expand appends the ops of the steps, and returns the schedule's names for the wanted values.
func (in *inliner) expand(steps []outline.Step, outer func(outline.Value) outline.Value, wanted []outline.Value) []outline.Value {
	positions, results := make([]int, len(steps)), make([][]outline.Value, len(steps))
	resolve := func(values []outline.Value) (resolved []outline.Value) {
		for _, v := range values {
			switch {
			case v.Op < 0:
				v = outer(v)
			case steps[v.Op].Body < 0:
				v.Op = positions[v.Op]
			default:
				v = results[v.Op][v.Output]
			}
			resolved = append(resolved, v)
		}
		return resolved
	}
	for i, step := range steps {
		inputs := resolve(step.Inputs)
		if step.Body < 0 {
			positions[i] = len(in.ops)
			in.ops = append(in.ops, outline.Op{Kind: in.original[step.Position].Kind, Inputs: inputs})
			continue
		}
		body := in.program.Bodies[step.Body]
		arguments := inputs[:body.Arguments]
		results[i] = in.expand(body.Steps, func(v outline.Value) outline.Value { return arguments[-1-v.Op] }, body.Results)
	}
	return resolve(wanted)
}

// findVerified returns Find's matches after checking them, and checks Fold and Size against them.
func findVerified(t *testing.T, ops []outline.Op, options outline.Options) []outline.Match {
	t.Helper()
	matches := mustFind(t, ops, options)
	if err := verify(ops, options, matches); err != nil {
		t.Fatalf("%v\nin %v with %+v", err, ops, options)
	}
	program, err := outline.Fold(ops, options)
	if err != nil {
		t.Fatal(err)
	}
	size := len(program.Main)
	for i, body := range program.Bodies {
		size += len(body.Steps)
		if !reflect.DeepEqual(body.Match, matches[i]) {
			t.Fatalf("match %d was %v, then %v", i, matches[i], body.Match)
		}
	}
	if got := outline.Size(len(ops), matches); got != size {
		t.Fatalf("Size is %d, but the program has %d steps", got, size)
	}
	in := inliner{program: program, original: ops}
	in.expand(program.Main, func(v outline.Value) outline.Value { return v }, nil)
	if !slices.EqualFunc(ops, in.ops, func(a, b outline.Op) bool { return a.Kind == b.Kind && slices.Equal(a.Inputs, b.Inputs) }) {
		t.Fatalf("inlining gave\n%v\nfor\n%v", in.ops, ops)
	}
	return matches
}

func mustFind(t testing.TB, ops []outline.Op, options outline.Options) []outline.Match {
	t.Helper()
	matches, err := outline.Find(ops, options)
	if err != nil {
		t.Fatal(err)
	}
	return matches
}

func TestVerifierRejectsEachFault(t *testing.T) {
	ops := spell("aaaaaabc|bc|")
	for want, matches := range map[string][]outline.Match{
		"has 1 intervals": {match(2, 0)},
		"overlaps":        {match(2, 0, 1)},
		"computes":        {match(2, 0, 6)},
		"barrier":         {match(3, 6, 9)},
		"gains only":      {match(1, 0, 1)},
		"fit cleanly":     {match(3, 0, 3), match(2, 0, 2)},
		"merely sits":     {match(3, 0, 3), match(2, 0, 3)},
	} {
		wantError(t, verify(ops, outline.Options{Threshold: 1}, matches), want)
	}
}
