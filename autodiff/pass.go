package autodiff

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// maxDepth bounds how deeply rules may nest passes, which a decomposition that
// contains its own op would do for ever.
const maxDepth = 1000

// pass is one backward sweep. It visits nodes in exactly the reverse of the
// order they were built in, and adds each contribution at once, so that the
// backward pass of a loop repeats as the loop does.
type pass struct {
	graph *graph.Graph
	floor int // older nodes are leaves
	depth int
	// linear says that the pass serves forward mode, so that what it builds must
	// be linear in the cotangents.
	linear bool

	tape
	equals    map[*graph.Node]*graph.Node // by firstEquals
	lastGiven int                         // newer nodes were built by this pass
	current   *graph.Node                 // the first output of the op being differentiated
	rule      graph.Backward              // reused for every op
}

// run returns the gradient of each target, or nil if nothing reaches it. It
// skips nil cotangents.
func (p *pass) run(outputs, cotangents, targets []*graph.Node) []*graph.Node {
	p.tape = record(outputs, targets, p.floor)
	p.equals, p.lastGiven = p.firstEquals(targets, p.floor), p.newest
	for i, out := range outputs {
		p.lastGiven = max(p.lastGiven, cotangents[i].ID())
		if cotangents[i] != nil && p.isActive(out) {
			p.find(out).add(cotangents[i])
		}
	}
	p.rule.VJP = p.nested
	step := p.step
	for i := 0; i < len(p.entries) && p.graph.Err() == nil; i++ {
		if p.current = p.entries[i].node; p.current != nil && p.current.Index() == 0 {
			sealed.Open(p.graph).BuildBackward(p.current, step)
		}
	}
	grads := make([]*graph.Node, len(targets))
	for i, target := range targets {
		e := p.find(target)
		if e.reached && e.grad == nil {
			e.grad = nodes.ZerosLike(target)
		}
		grads[i] = e.grad
	}
	return grads
}

func (e *entry) add(contribution *graph.Node) {
	switch dtype := contribution.DType(); {
	case e.grad == nil:
	case dtype.IsStorage():
		contribution = nodes.Cast(nodes.Add(nodes.Cast(e.grad, array.Float32), nodes.Cast(contribution, array.Float32)), dtype)
	default:
		contribution = nodes.Add(e.grad, contribution)
	}
	e.grad, e.reached = contribution, true
}

// step hands the gradients of the current op's outputs on to its operands.
func (p *pass) step() {
	b := &p.rule
	b.In, b.Attrs = p.current.Inputs(), p.current.Attrs()
	b.Out, b.Grad, b.Needs = append(b.Out[:0], p.current.Outputs()...), b.Grad[:0], b.Needs[:0]
	var reached, nonzero bool
	for _, out := range b.Out {
		e := p.find(out)
		b.Grad = append(b.Grad, e.grad)
		reached, nonzero = reached || e.reached, nonzero || e.grad != nil
	}
	for _, in := range b.In {
		b.Needs = append(b.Needs, p.isActive(in))
	}
	switch {
	case nonzero:
		if err := p.differentiate(); err != nil {
			p.graph.Fail(rulesOf(p.current).Name, err, b.In...)
		}
	case reached: // only zeros came in, so only zeros go out
		for i, in := range b.In {
			if b.Needs[i] {
				p.find(in).reached = true
			}
		}
	}
}

func (p *pass) differentiate() (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = errors.Errorf("the backward rule panicked: %v", r)
		}
	}()
	b := &p.rule
	grads, err := operandGradients(rulesOf(p.current), b, p.linear)
	if err != nil {
		return err
	}
	if len(grads) != len(b.In) {
		return errors.Errorf("the backward rule gave %d gradients for %d operands", len(grads), len(b.In))
	}
	floor := p.firstOfRule()
	for i, grad := range grads {
		if grad == nil || !b.Needs[i] || !graph.Check(p.current.Op().Name, b.In[i], grad) {
			continue
		}
		if !fits(grad.Type(), b.In[i].Type()) {
			return errors.Errorf("the backward rule gave a gradient of %v for operand %d, of %v", grad.Type(), i, b.In[i].Type())
		}
		p.contribute(b.In[i], grad, floor)
	}
	return nil
}

// firstOfRule returns an ID above those of all that the current rule was given.
func (p *pass) firstOfRule() int { return max(p.lastGiven, slices.MaxFunc(p.rule.Grad, byID).ID()) + 1 }

// fits reports whether a gradient has the type of its operand, or of a broadcast of that.
func fits(grad, operand graph.Type) bool {
	both, err := array.Broadcast(grad.Shape, operand.Shape)
	return err == nil && both.Equal(grad.Shape) && grad.DType == operand.DType
}

func (p *pass) contribute(operand, grad *graph.Node, floor int) {
	if first := p.equals[operand]; first != nil {
		operand = first
	}
	e := p.find(operand)
	// Only a node that the rule built may be looked into: any other could be a later pass's target.
	switch base, terms := attr.Terms(grad, floor); {
	case grad.ID() >= floor && attr.IsZeros(grad):
		e.reached = true
	case e.grad != nil && len(terms) > 0 && attr.IsZeros(base) && grad.Shape().Equal(operand.Shape()):
		// Adding the terms to the running sum costs their size, not that of the sum.
		for _, term := range terms {
			e.grad = sealed.Open(p.graph).Copy(term, slices.Concat([]*graph.Node{e.grad}, term.Inputs()[1:])...)
		}
	default:
		e.add(nodes.SumTo(grad, operand.Shape()...))
	}
}

// nested is Backward.VJP. It differentiates only what the rule has built, and
// gives the gradient of a repeated target once, so that a rule can return the
// result for its operands as it is. Nil targets get nil.
func (p *pass) nested(outputs, cotangents, targets []*graph.Node) []*graph.Node {
	grads := make([]*graph.Node, len(targets))
	if err := p.checkNested(outputs, cotangents); err != nil {
		p.graph.Fail(p.current.Op().Name, err, p.current.Inputs()...)
	}
	var distinct []*graph.Node
	var places []int
	seen := make(map[*graph.Node]bool, len(targets))
	for i, target := range targets {
		if target != nil && !seen[target] {
			seen[target] = true
			distinct, places = append(distinct, target), append(places, i)
		}
	}
	if !graph.Check(p.current.Op().Name, slices.Concat(p.rule.Out, outputs, distinct)...) {
		return faulty(p.graph, len(targets))
	}
	inner := &pass{graph: p.graph, floor: p.firstOfRule(), depth: p.depth + 1, linear: p.linear}
	for i, grad := range inner.run(outputs, cotangents, distinct) {
		grads[places[i]] = grad
	}
	return grads
}

func (p *pass) checkNested(outputs, cotangents []*graph.Node) error {
	if p.depth == maxDepth {
		return errors.Errorf("backward rules nest more than %d deep; does a decomposition contain its own op?", maxDepth)
	}
	if len(outputs) != len(cotangents) {
		return errors.Errorf("%d outputs were built for %d cotangents", len(outputs), len(cotangents))
	}
	for i, cotangent := range cotangents {
		if cotangent != nil && !cotangent.Type().Equal(outputs[i].Type()) {
			return errors.Errorf("output %d is %v, and its cotangent %v", i, outputs[i].Type(), cotangent.Type())
		}
	}
	return nil
}
