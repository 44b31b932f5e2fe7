package graph_test

import (
	"math"
	"reflect"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// callWithZeros calls each method of receiver with zero values, but with x for a node.
func callWithZeros(t *testing.T, receiver func() (reflect.Value, *graph.Node)) {
	t.Helper()
	first, _ := receiver()
	for method := range first.Type().Methods() {
		t.Run(method.Name, func(t *testing.T) {
			defer func() {
				if r := recover(); r != nil {
					t.Errorf("panic: %v", r)
				}
			}()
			value, x := receiver()
			f := value.Method(method.Index)
			var args []reflect.Value
			for param := range f.Type().Ins() {
				if args = append(args, reflect.Zero(param)); param == reflect.TypeOf(x) {
					args[len(args)-1] = reflect.ValueOf(x)
				}
			}
			if f.Type().IsVariadic() {
				args = args[:len(args)-1]
			}
			f.Call(args)
		})
	}
}

func TestNoMethodPanicsOnNilOrZeroValues(t *testing.T) {
	for _, receiver := range []any{
		(*graph.Graph)(nil), &graph.Graph{}, (*graph.Node)(nil), &graph.Node{}, (*graph.Variable)(nil), &graph.Variable{}, graph.Inputs{},
	} {
		callWithZeros(t, func() (reflect.Value, *graph.Node) {
			return reflect.ValueOf(receiver), graph.New().Input("x", array.Float32)
		})
	}
	callWithZeros(t, func() (reflect.Value, *graph.Node) { return reflect.ValueOf(graph.New()), nil })
}

func TestAGraphThatNewDidNotMakeIsAFault(t *testing.T) {
	for _, g := range []*graph.Graph{nil, {}} {
		wantError(t, nodes.Exp(g.Input("x", array.Float32)).Graph().Err(), "not made by graph.New")
		wantError(t, nodes.Normal(g, array.Float32, 2).Graph().Err(), "not made by graph.New")
	}
	wantError(t, graph.NewWithMode(9).Err(), "no mode 9")
}

func TestAnAbsurdCountOfOutputsIsAFault(t *testing.T) {
	outputs := graph.ApplyN(echo, math.MaxInt, nil, graph.New().Input("x", array.Float32))
	wantError(t, outputs[0].Graph().Err(), "outputs")
}

func TestInputFaultsSayWhatToDo(t *testing.T) {
	wantError(t, graph.New().Input("x", array.Float32, -1, 2).Graph().Err(), "shapes are static")
	offered := graph.New().Inputs(map[string]graph.Type{"x": {DType: array.Bool}, "reprise.key": {DType: array.Bool}})
	wantError(t, offered.Get("y").Graph().Err(), `only ["x"]`)
}

// Worker is an alias, so whatever its package exports on it would be public.
func TestWorkerIsOpaque(t *testing.T) {
	worker := reflect.TypeFor[*graph.Worker]()
	for method := range worker.Methods() {
		t.Errorf("Worker has the method %s", method.Name)
	}
	for field := range worker.Elem().Fields() {
		if field.IsExported() {
			t.Errorf("Worker has the field %s", field.Name)
		}
	}
}
