package optest

import (
	"context"
	"slices"
	"strconv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/nodes"
)

// function is a builder at one point.
type function struct {
	build  buildFunc
	inputs []*array.Array
	fixed  []int
	mode   graph.Mode
}

// outputs builds f in a new graph.
func (f function) outputs() ([]*graph.Node, error) {
	g := graph.NewWithMode(f.mode)
	in := make([]*graph.Node, len(f.inputs))
	for i, a := range f.inputs {
		in[i] = g.Input(strconv.Itoa(i), a.DType(), a.Shape()...)
	}
	outputs := f.build(in)
	if len(outputs) == 0 {
		return nil, errors.New("the function has no outputs")
	}
	graph.Check("output", slices.Concat(in, outputs)...)
	return outputs, g.Err()
}

// feed names values as outputs names its inputs.
func feed(values []*array.Array) array.Map {
	named := array.Map{}
	for i, a := range values {
		named[strconv.Itoa(i)] = a
	}
	return named
}

func (f function) evaluate() ([]*array.Array, error) {
	outputs, err := f.outputs()
	if err != nil {
		return nil, err
	}
	return eval.Run(outputs, feed(f.inputs))
}

// execute is evaluate through the compiler. It returns the second run, which
// meets whatever the first left behind.
func (f function) execute() ([]*array.Array, error) {
	outputs, err := f.outputs()
	if err != nil {
		return nil, err
	}
	program, err := reprise.Compile(outputs, reprise.Options{Verify: true})
	if err != nil {
		return nil, err
	}
	if _, err := program.Run(context.Background(), feed(f.inputs)); err != nil {
		return nil, err
	}
	return program.Run(context.Background(), feed(f.inputs))
}

// in returns f with its float inputs converted.
func (f function) in(dtype array.DType) function {
	f.inputs = slices.Clone(f.inputs)
	for i, a := range f.inputs {
		if a.DType().IsFloat() {
			f.inputs[i] = generate(dtype, a.Shape(), a.Float)
		}
	}
	return f
}

// free returns the positions of the inputs that have gradients.
func (f function) free() []int {
	return slices.DeleteFunc(floatsIn(f.inputs), func(i int) bool { return slices.Contains(f.fixed, i) })
}

// floatsIn returns the positions of the values that hold floats.
func floatsIn[T interface{ DType() array.DType }](values []T) []int {
	var positions []int
	for i, v := range values {
		if v.DType().IsFloat() {
			positions = append(positions, i)
		}
	}
	return positions
}

func pick[T any](values []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = values[position]
	}
	return picked
}

// gradient returns the function from the inputs of f, and a weight for each
// output in of, to the gradient of each input in by.
func (f function) gradient(of, by []int, weights []*array.Array) function {
	grad := f
	grad.inputs = slices.Concat(f.inputs, weights)
	grad.build = func(in []*graph.Node) []*graph.Node {
		in, cotangents := in[:len(f.inputs)], slices.Clone(in[len(f.inputs):])
		outputs, targets := pick(f.build(in), of), pick(in, by)
		for i, out := range outputs {
			if cotangents[i].DType() != out.DType() {
				cotangents[i] = nodes.Cast(cotangents[i], out.DType())
			}
		}
		grads := autodiff.VJPOrNil(outputs, cotangents, targets)
		for i := range grads {
			if grads[i] == nil {
				grads[i] = nodes.ZerosLike(targets[i])
			}
		}
		return grads
	}
	return grad
}

// tangent returns the function from the inputs of f, and a direction for each
// that is free, to the change of each output in of.
func (f function) tangent(of []int, directions []*array.Array) function {
	jvp := f
	jvp.inputs = slices.Concat(f.inputs, directions)
	jvp.build = func(in []*graph.Node) []*graph.Node {
		return autodiff.JVP(pick(f.build(in[:len(f.inputs)]), of), pick(in, f.free()), in[len(f.inputs):])
	}
	return jvp
}
