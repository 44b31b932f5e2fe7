package nn

import (
	"cmp"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nodes"
)

// Convert replaces each floating-point variable of a model with a copy of
// another floating-point type. Ties are kept. Call it before the model is used.
//
// With bfloat16 or float16, only the parameters of two axes or more are stored
// so, in half the memory, and are frozen. Layers go on computing in float32,
// also with parameters that were made from arrays of those two types.
func Convert(model any, dtype array.DType) error {
	if !attr.IsReal(dtype) {
		return here.Errorf("cannot convert a model to %v: want float32 or float64, or bfloat16 or float16 for storage", dtype)
	}
	return replace(model, func(at place, v *graph.Variable) (*graph.Variable, error) {
		t, to := readType(v), dtype
		if dtype.IsStorage() && (at.kind != Parameter || len(t.Shape) < 2) {
			to = array.Float32
		}
		if isBare := t.DType.IsStorage() && attr.IsReal(t.DType) && at.kind == Parameter; !isBare && (!t.DType.IsFloat() || v.Type().DType == to) {
			return v, nil
		}
		value, err := readValue(v, to)
		if err != nil || !to.IsStorage() {
			return graph.NewVariable(value), err
		}
		return graph.NewEncodedVariable(value, nil, func(stored, _ *graph.Node) *graph.Node { return nodes.Cast(stored, array.Float32) }), nil
	})
}

// replace puts another variable in the place of each, once for all places of a
// tied one. After an error the model is as it was.
func replace(model any, next func(at place, v *graph.Variable) (*graph.Variable, error)) error {
	made := map[*graph.Variable]*graph.Variable{}
	err := walk(model, false, func(at place, v *graph.Variable) (_ *graph.Variable, err error) {
		if made[v] == nil {
			if made[v], err = next(at, v); err != nil {
				return nil, here.Wrapf(err, "variable %q", at.path)
			}
			if made[v] != v {
				made[v].SetName(v.Name())
				made[v].SetTrainable(v.Trainable())
			}
		}
		return v, nil
	})
	if err != nil {
		return err
	}
	if err = substitute(model, made); err != nil {
		old := map[*graph.Variable]*graph.Variable{}
		for before, after := range made {
			old[after] = before
		}
		_ = substitute(model, old) // All that was replaced can be again.
	}
	return err
}

func substitute(model any, by map[*graph.Variable]*graph.Variable) error {
	return walk(model, false, func(_ place, v *graph.Variable) (*graph.Variable, error) { return cmp.Or(by[v], v), nil })
}

// readType returns the type that graphs read v as.
func readType(v *graph.Variable) graph.Type { return graph.New().Read(v).Type() }

// readValue returns the value that graphs read v as, in another type.
func readValue(v *graph.Variable, dtype array.DType) (*array.Array, error) {
	read := graph.New().Read(v)
	if read.DType() != dtype {
		read = nodes.Cast(read, dtype)
	}
	values, err := eval.Run([]*graph.Node{read}, nil)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}
