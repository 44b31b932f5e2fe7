package vm

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/strided"
)

// These tests assemble code by hand, on float64 scalars.

var scalar = graph.View{Type: graph.Type{DType: array.Float64}}

// kernelOf returns an instruction that sets its last operand to f of the other two.
func kernelOf(f func(a, b float64) (float64, error), refs ...Ref) Instr {
	return Instr{Name: "f", In: []graph.View{scalar, scalar}, Out: []graph.View{scalar}, Refs: refs, Run: func(c *graph.Call) (err error) {
		graph.Data[float64](c.Out[0])[0], err = f(graph.Data[float64](c.In[0])[0], graph.Data[float64](c.In[1])[0])
		return err
	}}
}

func appendDigit(number, digit float64) (float64, error) {
	if digit < 0 {
		return 0, errNoDigit
	}
	return 10*number + digit, nil
}

var errNoDigit = errors.New("no digit")

func slot(i int) Ref { return Ref{Slot: FirstParamSlot + i} }

// digitsLoop appends the three digits of an input to a variable, outputs the result and assigns it.
func digitsLoop(v *graph.Variable, reverse bool, spare int) *Program {
	const number, digits, result = 0, 1, 2
	g := graph.New()
	turn := &Body{Params: 2, Results: 1, Instrs: []Instr{kernelOf(appendDigit, slot(number), slot(digits), slot(result))}}
	loop := Instr{
		Name: "loop", Bodies: []*Body{turn}, In: make([]graph.View, 2), Refs: []Ref{slot(number), slot(digits), slot(result), {Slot: ArenaSlot}},
		Loop: &Loop{Turns: 3, Reverse: reverse, Sliced: []int{8}, Carries: []Carry{{Copy: strided.Copy(array.Float64, nil, nil, nil), Spare: spare}}},
	}
	second := func(_, b float64) (float64, error) { return b, nil }
	return NewProgram(&Code{
		Bodies:  []*Body{turn, {Index: 1, Params: 2, Results: 1, Instrs: []Instr{loop}, Frame: [2]int{8}}},
		Leaves:  []*graph.Node{g.Read(v), g.Input("digits", array.Float64, 3)},
		Outputs: []graph.Type{scalar.Type},
		Assigns: []*graph.Variable{v},
		Commit:  []Update{{Instr: kernelOf(second), Table: [][]Ref{{slot(number), slot(result), slot(number)}}}},
	}, Options{Workspaces: NewWorkspaces(), Timed: true})
}

func TestLoopsCarryTheirState(t *testing.T) {
	for _, c := range []struct {
		reverse bool
		spare   int
		want    float64
	}{{false, 0, 9123}, {false, 1, 9123}, {true, 0, 9321}, {true, 1, 9321}} {
		v, out := graph.NewVariable(array.Scalar(9.0)), array.Scalar(0.0)
		p := digitsLoop(v, c.reverse, c.spare)
		err := p.Run(t.Context(), array.Map{"digits": array.Vector(1.0, 2, 3)}, []*array.Array{out})
		if err != nil || out.Float(0) != c.want || v.Value().Float(0) != c.want || p.Times()["f"].Calls != 4 {
			t.Errorf("%+v: got %v, the variable %v, the error %v and the times %v", c, out, v.Value(), err, p.Times())
		}
	}
}

func TestFailedRunsAssignNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	v := graph.NewVariable(array.Scalar(9.0))
	p := digitsLoop(v, false, 0)
	for want, c := range map[string]struct {
		ctx    context.Context
		digits *array.Array
	}{
		"in turn 2 of a loop of 3: no digit": {t.Context(), array.Vector(1.0, -2, 3)},
		"context canceled":                   {cancelled, array.Vector(1.0, 2, 3)},
		"is missing":                         {t.Context(), nil},
		"a Func compiles for each shape":     {t.Context(), array.Vector(1.0)},
	} {
		err := p.Run(c.ctx, array.Map{"digits": c.digits}, []*array.Array{array.Scalar(0.0)})
		if err == nil || !strings.Contains(err.Error(), want) || v.Value().Float(0) != 9 {
			t.Errorf("got %v and the variable %v, want %q and 9", err, v.Value(), want)
		}
	}
}
