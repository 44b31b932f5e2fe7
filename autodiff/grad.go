// Package autodiff differentiates graphs. Its functions build more nodes in the
// graph of their arguments, so a derivative is compiled like any other code and
// can be differentiated again.
//
// A target, by which you differentiate, is any float node but a constant: an input,
// a variable's node, or an inner node. Gradients flow through floats only.
//
// A missing gradient is never a silent zero. If an op has none, or the output does
// not depend on a target, compiling the graph returns an error. Every function still
// returns the promised number of nodes then, so it is safe to index its result.
package autodiff

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// The faults of a graph that callers may want to tell apart with errors.Is.
var (
	ErrNoGradient = errors.New("the op has no gradient; give it a Backward or a Decompose, or put StopGradient around it")
	ErrNoTangent  = errors.New("forward mode needs a Tangent rule, or a backward rule that is known to be linear")
	ErrUnused     = errors.New("the output does not depend on it; use it, leave it out, or call GradOrNil or VJPOrNil")
)

// Grad returns the gradient of y, which has one element, for each target.
func Grad(y *graph.Node, targets ...*graph.Node) []*graph.Node {
	return requireUsed("Grad", GradOrNil(y, targets...), targets)
}

// GradOrNil is Grad that allows targets that y does not depend on, and gives nil for them.
func GradOrNil(y *graph.Node, targets ...*graph.Node) []*graph.Node {
	if graph.Check("Grad", y) && (y.Shape().Size() != 1 || !y.DType().IsFloat()) {
		graph.Fail("Grad", errors.New("the output must be a single float; Sum it, or use VJP or Jacobian"), y)
	}
	var seed *graph.Node
	sealed.Open(y.Graph()).BuildBackward(y, func() { seed = nodes.OnesLike(y) })
	return pullBack("Grad", []*graph.Node{y}, []*graph.Node{seed}, targets, pass{})
}

// VJP returns vector-Jacobian products: for each target, the gradient of the
// sum of all outputs, weighted by their cotangents. A cotangent has the type
// and shape of its output, and counts as a constant.
func VJP(outputs, cotangents, targets []*graph.Node) []*graph.Node {
	return requireUsed("VJP", VJPOrNil(outputs, cotangents, targets), targets)
}

// VJPOrNil is VJP that allows targets that no output depends on, and gives nil for them.
func VJPOrNil(outputs, cotangents, targets []*graph.Node) []*graph.Node {
	return pullBack("VJP", outputs, cotangents, targets, pass{})
}

// pullBack checks its arguments and runs p, a pass that has not started.
func pullBack(caller string, outputs, cotangents, targets []*graph.Node, p pass) []*graph.Node {
	all := slices.Concat(outputs, cotangents, targets)
	g := graph.Of(all...)
	if !graph.Check(caller, all...) || !checkPairs(g, caller, "cotangent", outputs, cotangents) || !checkTargets(caller, targets) {
		return faulty(g, len(targets))
	}
	if len(targets) == 0 {
		return nil
	}
	sealed.Open(g).NoteDerivative(caller, outputs, targets, attr.Flows)
	p.graph, p.floor = g, slices.MinFunc(targets, byID).ID()
	grads := p.run(outputs, cotangents, targets)
	if g.Err() != nil {
		return faulty(g, len(targets))
	}
	return grads
}

func byID(a, b *graph.Node) int { return a.ID() - b.ID() }

// checkPairs requires one vector for each value, of the same float type and shape.
func checkPairs(g *graph.Graph, caller, kind string, values, vectors []*graph.Node) bool {
	if len(values) != len(vectors) {
		g.Fail(caller, errors.Errorf("%d nodes need as many %ss, not %d", len(values), kind, len(vectors)))
		return false
	}
	for i, v := range values {
		if !v.DType().IsFloat() || !v.Type().Equal(vectors[i].Type()) {
			g.Fail(caller, errors.Errorf("%s %d and its node must be floats of one type and shape", kind, i), v, vectors[i])
			return false
		}
	}
	return true
}

func checkTargets(caller string, targets []*graph.Node) bool {
	for i, target := range targets {
		switch {
		case !target.DType().IsFloat():
			graph.Fail(caller, errors.Errorf("target %d, %s: only floats have gradients", i, describe(target)), target)
			return false
		case target.Constant() != nil:
			graph.Fail(caller, errors.Errorf("target %d is a constant, which other uses may share; make it an input or a variable", i), target)
			return false
		}
	}
	return true
}

func requireUsed(caller string, grads, targets []*graph.Node) []*graph.Node {
	i := slices.Index(grads, nil)
	if i < 0 {
		return grads
	}
	err := errors.Wrapf(ErrUnused, "target %d, %s", i, describe(targets[i]))
	return slices.Repeat([]*graph.Node{graph.Fail(caller, err, targets[i])}, len(grads))
}

// faulty returns count invalid nodes of a graph that holds a fault.
func faulty(g *graph.Graph, count int) []*graph.Node {
	return slices.Repeat([]*graph.Node{g.Fail("", g.Err())}, count)
}

func describe(n *graph.Node) string {
	if name, ok := n.InputName(); ok {
		return fmt.Sprintf("input %q", name)
	}
	if v := n.Variable(); v != nil {
		if v.Name() == "" {
			return "a variable"
		}
		return fmt.Sprintf("variable %q", v.Name())
	}
	if file, line := n.Source(); file != "" {
		return fmt.Sprintf("%s from %s:%d", n.Op().Name, file, line)
	}
	return n.Op().Name
}
