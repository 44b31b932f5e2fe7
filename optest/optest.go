// Package optest checks an op, or any function that builds nodes, in one call:
//
//	random := optest.NewRandom(1)
//	optest.Check(t, nodes.Mul, random.Normal(2, 3), random.Normal(3))
//
// Check builds the function and its gradients on the given inputs, and holds
// every op in them to the promises of graph.Op:
//
//   - Forward writes all of the outputs that the shape rule gives, writes
//     nothing else, leaves its inputs unchanged, and repeats its results.
//   - Forward agrees with Decompose, and Batch and BatchSum with one example at a time.
//   - Strided, InPlace, Accumulates, Commutative, Elementwise and View are true
//     of the op, and Validate passes what Forward does.
//
// It then checks the function as a whole:
//
//   - First and second derivatives agree with finite differences, and JVP with VJP.
//   - float32 agrees with float64, unless a shape rule refuses one of them.
//   - The compiled program agrees with evaluation node by node.
//
// Keep the inputs small, and away from points where the function has no derivative.
// The function must not assign variables. Derivatives are taken by its arguments only:
// to check those of a layer's weights, pass them in with graph.Graph.Substitute.
package optest

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Builder is the set of functions that can be checked.
type Builder interface {
	func(x *graph.Node) *graph.Node |
		func(a, b *graph.Node) *graph.Node |
		func(a, b, c *graph.Node) *graph.Node |
		func(in []*graph.Node) *graph.Node |
		func(in []*graph.Node) []*graph.Node
}

// Options adjust a check. The zero value checks everything.
type Options struct {
	_ sealed.Growable

	// Want holds the expected outputs, if they are known.
	Want []*array.Array
	// Fixed lists the float inputs that have no gradient.
	Fixed []int
	// Order is the highest derivative to check: 2 if it is 0, and none if it is NoGradient.
	Order int
	// Slack multiplies every tolerance, for a function that amplifies rounding errors. 0 means 1.
	Slack float64
	// Mode is the mode of the graphs.
	Mode graph.Mode
}

// NoGradient is the Order for a function whose gradient is missing, or is not its derivative.
const NoGradient = -1

// Check fails the test unless build passes every check on the inputs.
func Check[B Builder](t testing.TB, build B, inputs ...*array.Array) {
	t.Helper()
	CheckWith(t, build, Options{}, inputs...)
}

// CheckWith is Check with options, which come before the list of inputs.
func CheckWith[B Builder](t testing.TB, build B, options Options, inputs ...*array.Array) {
	t.Helper()
	if err := Verify(build, options, inputs...); err != nil {
		t.Error(err)
	}
}

// Verify is CheckWith that returns the first failure as an error.
func Verify[B Builder](build B, options Options, inputs ...*array.Array) error {
	if len(inputs) == 0 || slices.Contains(inputs, nil) {
		return errors.New("optest: a check needs one input or more, and none may be nil")
	}
	c := &checker{slack: cmp.Or(options.Slack, 1), seen: map[application]bool{}, ops: map[string]bool{}}
	f := function{build: general(build), inputs: inputs, fixed: options.Fixed, mode: options.Mode}
	if err := c.check(f, options.Want, cmp.Or(options.Order, 2)); err != nil {
		return errors.Wrap(err, "optest")
	}
	for name := range c.ops {
		checked.Store(name, true)
	}
	return nil
}

// checked holds the name of each op that a check has passed.
var checked sync.Map

// Unchecked returns the names of the registered ops that start with prefix, such
// as "mypackage.", and that no successful check in this process has reached.
// Call it from TestMain, after the tests.
func Unchecked(prefix string) []string {
	return slices.DeleteFunc(graph.Ops(), func(name string) bool {
		_, ok := checked.Load(name)
		return ok || !strings.HasPrefix(name, prefix)
	})
}

type buildFunc = func(in []*graph.Node) []*graph.Node

func general[B Builder](build B) buildFunc {
	switch f := any(build).(type) {
	case func(*graph.Node) *graph.Node:
		return withArity(1, func(in []*graph.Node) *graph.Node { return f(in[0]) })
	case func(_, _ *graph.Node) *graph.Node:
		return withArity(2, func(in []*graph.Node) *graph.Node { return f(in[0], in[1]) })
	case func(_, _, _ *graph.Node) *graph.Node:
		return withArity(3, func(in []*graph.Node) *graph.Node { return f(in[0], in[1], in[2]) })
	case func([]*graph.Node) *graph.Node:
		return func(in []*graph.Node) []*graph.Node { return []*graph.Node{f(in)} }
	default:
		return f.(buildFunc)
	}
}

func withArity(arity int, build func(in []*graph.Node) *graph.Node) buildFunc {
	return func(in []*graph.Node) []*graph.Node {
		if len(in) != arity {
			return []*graph.Node{graph.Fail("", errors.Errorf("the function takes %d inputs, and was given %d", arity, len(in)), in...)}
		}
		return []*graph.Node{build(in)}
	}
}
