package nn_test

import (
	"context"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/near"
	"github.com/reprise-ml/reprise/nn"
)

type builder = func(in graph.Inputs) []*graph.Node

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func wantNear(t *testing.T, got, want *array.Array) {
	t.Helper()
	if err := near.Array(got, want, 1); err != nil {
		t.Error(err)
	}
}

func variablesOf(t *testing.T, model any) nn.Vars {
	t.Helper()
	vars, err := nn.Variables(model)
	must(t, err)
	return vars
}

func try(mode graph.Mode, inputs array.Map, build builder) ([]*array.Array, error) {
	options := reprise.FuncOptions{Mode: mode, Compile: reprise.Options{Verify: true}}
	return reprise.NewFunc(build, options).Run(context.Background(), inputs)
}

func run(t *testing.T, mode graph.Mode, inputs array.Map, build builder) []*array.Array {
	t.Helper()
	out, err := try(mode, inputs, build)
	must(t, err)
	return out
}

// apply runs one function of one array.
func apply(t *testing.T, mode graph.Mode, x *array.Array, forward nn.Func) *array.Array {
	t.Helper()
	return run(t, mode, array.Map{"x": x}, func(in graph.Inputs) []*graph.Node { return []*graph.Node{forward(in.Get("x"))} })[0]
}

func floats(dtype array.DType, values []float64, shape ...int) *array.Array {
	a := array.Zeros(dtype, shape...)
	for i, v := range values {
		a.SetFloat(i, v)
	}
	return a
}

func random(shape ...int) *array.Array {
	a := array.Zeros(array.Float32, shape...)
	nn.Normal(0, 1)(nn.NewRand(7), a)
	return a
}
