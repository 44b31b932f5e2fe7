package graph_test

import (
	"sync"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/lease"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

func TestVariableSharesNoMemory(t *testing.T) {
	a := array.Scalar(1.0)
	v := graph.NewVariable(a)
	a.SetFloat(0, 2)
	if v.Value().SetFloat(0, 3); v.Value().Float(0) != 1 {
		t.Errorf("the value is %v", v.Value())
	}
	err := v.Set(a)
	if a.SetFloat(0, 4); err != nil || v.Value().Float(0) != 2 {
		t.Error(v.Value(), err)
	}
}

func TestOnlyThawedFloatsAreTrainable(t *testing.T) {
	weight, frozen, counter := graph.NewVariable(array.Scalar(0.0)), graph.NewVariable(array.Scalar(0.0)), graph.NewVariable(array.Scalar[int64](0))
	frozen.SetTrainable(false)
	counter.SetTrainable(true)
	if !weight.Trainable() || frozen.Trainable() || counter.Trainable() {
		t.Error(weight.Trainable(), frozen.Trainable(), counter.Trainable())
	}
}

func TestFailedRestoreChangesNothing(t *testing.T) {
	a, b, two := graph.NewVariable(array.Scalar(1.0)), graph.NewVariable(array.Scalar(1.0)), array.Scalar(2.0)
	b.SetName("bias")
	both := []*graph.Variable{a, b}
	wantError(t, graph.Restore(both, []*array.Array{two}), "1 values for 2 variables")
	wantError(t, graph.Restore(both, []*array.Array{two, nil}), "is nil")
	wantError(t, graph.Restore(both, []*array.Array{two, array.Vector(2.0)}), `"bias" (float64[]) cannot take a value of float64[1]`)
	wantError(t, graph.Restore([]*graph.Variable{a, nil}, []*array.Array{two, two}), "the variable is nil")
	if a.Value().Float(0) != 1 {
		t.Errorf("the value is %v", a.Value())
	}
}

// The writers name the variables in opposite orders, and one of them twice.
func TestLeasesLoseNoUpdateAndTearNoSnapshot(t *testing.T) {
	const updates = 500
	a, b := graph.NewVariable(array.Scalar(0.0)), graph.NewVariable(array.Scalar(0.0))
	elementOf := func(v *graph.Variable) *float64 { return &array.Data[float64](sealed.Open(v).Value)[0] }
	var running sync.WaitGroup
	for _, order := range [][]*graph.Variable{{a, b}, {b, a, b}} {
		held := lease.New(order, order)
		running.Go(func() {
			for range updates {
				held.Begin()
				next := *elementOf(a) + 1
				held.End(func() { *elementOf(a), *elementOf(b) = next, next })
			}
		})
		running.Go(func() {
			for range updates {
				if values := graph.Snapshot(order...); !values[0].Equal(values[1]) {
					t.Errorf("a snapshot holds %v", values)
				}
			}
		})
	}
	if running.Wait(); b.Value().Float(0) != 2*updates {
		t.Errorf("%d updates gave %v", 2*updates, b.Value())
	}
}

func TestUpdatesBuildOnEachOther(t *testing.T) {
	g, v := graph.New(), graph.NewVariable(array.Scalar(3.0))
	g.Update(v, nodes.Square)
	g.Update(v, nodes.Neg)
	got, err := eval.Run(list(g.Read(v)), nil)
	if err != nil || got[0].Float(0) != 3 || v.Value().Float(0) != -9 || len(g.Assignments()) != 1 {
		t.Errorf("the run read %v and left %v, with the error %v", got, v.Value(), err)
	}

	g.Update(v, func(current *graph.Node) *graph.Node {
		g.Update(v, nodes.Neg) // would be lost
		return current
	})
	wantError(t, g.Err(), "already assigned")
}
