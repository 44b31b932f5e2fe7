package eval_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nodes"
)

func TestAssignmentsComeLastAndOnlyAfterSuccess(t *testing.T) {
	a, b := graph.NewVariable(array.Scalar(1.0)), graph.NewVariable(array.Scalar(2.0))
	g := graph.New()
	g.Assign(a, g.Read(b))
	g.Assign(b, g.Read(a))
	nodes.Assert(g.Input("ok", array.Bool), "not ok")

	if _, err := eval.Run([]*graph.Node{g.Read(a)}, array.Map{"ok": array.Scalar(false)}); !errors.Is(err, nodes.ErrAssertion) || a.Value().Float(0) != 1 {
		t.Fatalf("a failed run gave %v and left %v", err, a.Value())
	}
	out, err := eval.Run([]*graph.Node{g.Read(a)}, array.Map{"ok": array.Scalar(true)})
	if err != nil || out[0].Float(0) != 1 || a.Value().Float(0) != 2 || b.Value().Float(0) != 1 {
		t.Errorf("got %v, %v, and the variables %v, %v", out, err, a.Value(), b.Value())
	}
}

func TestInputsAreCheckedAndOutputsAreCopies(t *testing.T) {
	outputs := []*graph.Node{graph.New().Input("x", array.Float64)}
	for _, inputs := range []array.Map{nil, {"x": array.Vector(1.0)}} {
		if _, err := eval.Run(outputs, inputs); err == nil || !strings.Contains(err.Error(), `input "x"`) {
			t.Errorf("inputs %v: %v", inputs, err)
		}
	}
	x := array.Scalar(1.0)
	if out, err := eval.Run(outputs, array.Map{"x": x}); err != nil || out[0] == x || !out[0].Equal(x) {
		t.Error(out, err)
	}
}

func TestLoopWithEveryKindOfParameter(t *testing.T) {
	g := graph.New()
	number := func(v float64) *graph.Node { return g.Const(array.Scalar(v)) }
	body, _ := g.Region(slices.Repeat([]graph.Type{{DType: array.Float64}}, 4), func(p []*graph.Node) []*graph.Node {
		state, row, tabled, fixed := p[0], p[1], p[2], p[3]
		return []*graph.Node{nodes.Add(nodes.Mul(state, fixed), nodes.Add(row, tabled)), state}
	})
	for reverse, want := range map[bool][]*array.Array{
		false: {array.Scalar(900.0 + 40 + 7), array.Vector(9.0, 94)},
		true:  {array.Scalar(900.0 + 70 + 4), array.Vector(97.0, 9)},
	} {
		loop := attr.Loop{Body: body, Turns: 2, Carried: 1, Sliced: 1, Tabled: 1, Reverse: reverse}
		outputs := graph.ApplyN(graph.Lookup("loop"), 2, loop, number(9), g.Const(array.Vector(1.0, 2)), number(3), number(5), number(10))
		if got, err := eval.Run(outputs, nil); err != nil || !slices.EqualFunc(got, want, (*array.Array).Equal) {
			t.Errorf("reverse %v: got %v, %v, want %v", reverse, got, err, want)
		}
	}
}

// Large results start uncleared.
func TestLazyGivesEachLargeResultWholeAndApart(t *testing.T) {
	const length = 1<<16 + 3
	var results []*array.Array
	for value := range 4 {
		g, lazy := graph.New(), eval.NewLazy()
		x := g.Input("x", array.Float32, length)
		lazy.Give(x, array.Vector(slices.Repeat([]float32{float32(value)}, length)...))
		joined, err := lazy.Take(nodes.Stack(1, x, x))
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, joined)
	}
	for value, got := range results {
		if want := array.Must(array.FromSlice(slices.Repeat([]float32{float32(value)}, 2*length), length, 2)); !got.Equal(want) {
			t.Errorf("result %d is %v", value, got)
		}
	}
}
