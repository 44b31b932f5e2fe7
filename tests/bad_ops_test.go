package tests

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// claims is the attribute of the ops below: whatever their rules are to say, true or not.
type claims struct {
	outputs []graph.Type
	layout  graph.Layout
	cost    func() float64
	inLoop  func()
}

func claimedTypes(_ []graph.Type, attrs graph.Attrs) ([]graph.Type, error) {
	return attrs.(*claims).outputs, nil
}

func claimedSum(name string, effect bool) *graph.Op {
	return graph.Register(graph.Op{
		Name:  name,
		Shape: claimedTypes,
		Elementwise: func(n *graph.Node) graph.Row {
			return graph.Binary(func(dst, a, b []float32) {
				if inLoop := n.Attrs().(*claims).inLoop; inLoop != nil {
					inLoop()
				}
				for i := range dst {
					dst[i] = a[i] + b[i]
				}
			})
		},
		Cost: func(n *graph.Node) float64 {
			if cost := n.Attrs().(*claims).cost; cost != nil {
				return cost()
			}
			return 0
		},
		Infallible: true,
		Effect:     effect,
	})
}

var (
	claimedSumOp, claimedEffectOp = claimedSum("test.claimed_sum", false), claimedSum("test.claimed_effect", true)

	claimedViewOp = graph.Register(graph.Op{
		Name:  "test.claimed_view",
		Shape: claimedTypes,
		View:  func(n *graph.Node, _ graph.Layout) (graph.Layout, bool) { return n.Attrs().(*claims).layout, true },
	})
)

func floats(shape ...int) []graph.Type { return []graph.Type{{DType: array.Float32, Shape: shape}} }

func requireRefusal(t *testing.T, output *graph.Node, want string) {
	t.Helper()
	for _, options := range []reprise.Options{{}, {NoFusion: true}} {
		if _, err := reprise.Compile([]*graph.Node{output}, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

// A shape rule that returns the type of operand 0 is an easy mistake.
func TestAnElementwiseOpCannotReadPastAnOperand(t *testing.T) {
	for _, other := range [][]int{{3}, {2, 8}, {4, 9}, {0}, {1, 4, 8}} {
		for _, op := range []*graph.Op{claimedSumOp, claimedEffectOp} {
			t.Run(fmt.Sprint(op.Name, other), func(t *testing.T) {
				m, state := newModel(1, array.Float32), graph.NewVariable(array.Zeros(array.Float32, 4, 8))
				sum := graph.Apply(op, &claims{outputs: floats(4, 8)}, m.Read(state), m.input(other...))
				requireRefusal(t, sum, "operand 1 does not broadcast")
				m.Assign(state, sum)
				requireRefusal(t, m.input(), "operand 1 does not broadcast")
			})
		}
	}
}

func TestTheOpAtFaultIsBlamedAndNotItsChain(t *testing.T) {
	m := newModel(1, array.Float32)
	sum := graph.Apply(claimedSumOp, &claims{outputs: floats(4)}, nodes.Neg(m.input(4)), m.input(3))
	_, err := reprise.Compile([]*graph.Node{nodes.Neg(sum)}, reprise.Options{})
	if fault := new(graph.Error); !errors.As(err, &fault) || fault.Op != claimedSumOp.Name {
		t.Errorf("got the error %v", err)
	}
}

func TestAViewCannotLeaveItsOperand(t *testing.T) {
	for name, c := range map[string]*claims{
		"past the end":     {outputs: floats(4), layout: graph.Layout{Offset: 3, Strides: []int{1}}},
		"long strides":     {outputs: floats(4), layout: graph.Layout{Strides: []int{2}}},
		"before the start": {outputs: floats(4), layout: graph.Layout{Offset: -1, Strides: []int{1}}},
		"backwards":        {outputs: floats(6), layout: graph.Layout{Offset: 5, Strides: []int{-1}}},
		"too few strides":  {outputs: floats(2, 3), layout: graph.Layout{Strides: []int{1}}},
		"wider elements":   {outputs: []graph.Type{{DType: array.Float64, Shape: array.Shape{6}}}, layout: graph.Layout{Strides: []int{1}}},
	} {
		t.Run(name, func(t *testing.T) {
			requireRefusal(t, graph.Apply(claimedViewOp, c, newModel(1, array.Float32).input(6)), "the op's View")
		})
	}
	m := newModel(1, array.Float32)
	m.check(t, graph.Apply(claimedViewOp, &claims{outputs: floats(3), layout: graph.Layout{Offset: 1, Strides: []int{2}}}, m.input(6)))
}

func TestNoCostChangesAResult(t *testing.T) {
	for _, cost := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), -1e9, 1e300} {
		for _, length := range []int{0, 1, 3000} {
			m := newModel(1, array.Float32)
			c := &claims{outputs: floats(length), cost: func() float64 { return cost }}
			m.check(t, nodes.Neg(graph.Apply(claimedSumOp, c, m.input(length), m.input())))
		}
	}
	m := newModel(1, array.Float32)
	requireRefusal(t, graph.Apply(claimedSumOp, &claims{outputs: floats(), cost: func() float64 { panic("no idea") }}, m.input(), m.input()), "no idea")
}

// Locked variables would turn the panic into a deadlock, in any deferred call that reads them.
func TestAPanicWhileAssigningUnlocksTheVariables(t *testing.T) {
	m, state := newModel(1, array.Float32), graph.NewVariable(array.Vector[float32](1, 2))
	c := &claims{outputs: floats(2), inLoop: func() { panic("not so infallible") }}
	m.Assign(state, graph.Apply(claimedSumOp, c, m.Read(state), m.Read(state)))
	program := compiled(t, []*graph.Node{m.Read(state)}, reprise.Options{})
	func() {
		defer func() {
			if got := fmt.Sprint(recover()); !strings.Contains(got, "not so infallible") {
				t.Errorf("got the panic %q", got)
			}
		}()
		_, _ = program.Run(t.Context(), nil)
	}()
	c.inLoop = nil
	if _, err := program.Run(t.Context(), nil); err != nil || !state.Value().Equal(array.Vector[float32](2, 4)) {
		t.Errorf("got %v and the error %v", state.Value(), err)
	}
}
