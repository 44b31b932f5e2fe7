package optest

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/testkit/near"
)

// checker is the state of one check.
type checker struct {
	slack float64
	// coarse says that the function rounds to float32 somewhere, even on the widest inputs that it takes.
	coarse bool
	seen   map[application]bool // whose optional rules have been checked
	ops    map[string]bool      // the names of those reached
}

// application is an op with its attributes and the types of its operands.
type application struct {
	op       *graph.Op
	attrs    graph.Attrs
	operands string
}

// check checks the values of f, and then its derivatives up to an order.
func (c *checker) check(f function, want []*array.Array, order int) error {
	got, err := c.run(f)
	if err != nil && !builds(f) && builds(f.in(array.Float32)) {
		return errors.WithMessage(err, "the function takes float32 inputs; give it those, or make its variables float64, as nn.Convert does")
	}
	if err != nil {
		return err
	}
	if want != nil {
		if err := near.All(got, want, c.slack); err != nil {
			return errors.Wrap(err, "against Options.Want")
		}
	}
	// Finite differences need all the precision there is.
	if wide := f.in(array.Float64); builds(wide) {
		f = wide
	}
	c.coarse = usesFloat32(f)
	for derivative := 0; ; derivative++ {
		if got, err = c.checkPrecisions(f); err != nil {
			return inDerivative(err, derivative)
		}
		if derivative >= order || len(f.free()) == 0 || len(floatsIn(got)) == 0 {
			return nil
		}
		if f, err = c.checkGradient(f, got, derivative == 0); err != nil {
			return inDerivative(err, derivative+1)
		}
	}
}

func builds(f function) bool {
	_, err := f.outputs()
	return err == nil
}

func usesFloat32(f function) bool {
	outputs, _ := f.outputs() // it has been built before
	return slices.ContainsFunc(graph.Ancestors(outputs...), func(n *graph.Node) bool { return n.DType() == array.Float32 })
}

func inDerivative(err error, order int) error {
	if order == 0 {
		return err
	}
	return errors.Wrapf(err, "derivative %d", order)
}

// checkPrecisions returns the values of f, having compared them with those in float32.
func (c *checker) checkPrecisions(f function) ([]*array.Array, error) {
	values, err := c.runAndCompile(f)
	narrow := f.in(array.Float32)
	if err != nil || slices.EqualFunc(narrow.inputs, f.inputs, (*array.Array).Equal) || !builds(narrow) {
		return values, err
	}
	got, err := c.runAndCompile(narrow)
	if err != nil {
		return nil, err
	}
	want, err := narrow.in(array.Float64).evaluate() // from the same rounded inputs
	if err != nil {
		return nil, err
	}
	for _, i := range floatsIn(want) {
		want[i] = generate(got[i].DType(), want[i].Shape(), want[i].Float)
	}
	return values, errors.Wrap(near.All(got, want, c.slack), "float32 against float64")
}

// runAndCompile is run that also requires the same values of the compiled program.
func (c *checker) runAndCompile(f function) ([]*array.Array, error) {
	want, err := c.run(f)
	if err != nil {
		return nil, err
	}
	got, err := f.execute()
	if err == nil {
		err = near.All(got, want, c.slack)
	}
	return want, errors.Wrap(err, "the compiled program against plain evaluation")
}

// run evaluates f and checks each op on the way.
func (c *checker) run(f function) ([]*array.Array, error) {
	outputs, err := f.outputs()
	if err != nil {
		return nil, err
	}
	c.reach(graph.Ancestors(slices.Concat(outputs, outputs[0].Graph().Effects())...))
	return eval.Evaluator{Compute: c.compute}.Run(outputs, feed(f.inputs))
}

func (c *checker) reach(nodes []*graph.Node) {
	for _, n := range nodes {
		c.ops[n.Op().Name] = true
		if holder, ok := n.Attrs().(graph.RegionHolder); ok && n.Index() == 0 {
			for _, region := range holder.Regions() {
				c.reach(region.Nodes())
			}
		}
	}
}

// compute returns the outputs of one application of an op, having checked it.
func (c *checker) compute(n *graph.Node, in []*array.Array) ([]*array.Array, error) {
	c.ops[n.Op().Name] = true
	key := application{n.Op(), n.Attrs(), ""}
	for _, operand := range n.Inputs() {
		key.operands += fmt.Sprint(operand.Type())
	}
	if c.seen[key] {
		return eval.Compute(n, in)
	}
	c.seen[key] = true
	out, err := computeGuarded(n, in)
	if err != nil {
		return nil, err
	}
	s := sample{n: n, in: in, out: out, slack: c.slack}
	for _, check := range []func() error{s.checkElementwise, s.checkCommutes, s.checkValidate, s.checkStrides, s.checkDecomposition, s.checkAccumulation, s.checkBatching} {
		if err := check(); err != nil {
			return nil, n.Wrap(err)
		}
	}
	return out, nil
}
