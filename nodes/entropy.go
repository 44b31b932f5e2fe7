package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel/softmax"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// CrossEntropyOptions are those of PyTorch's cross_entropy.
type CrossEntropyOptions struct {
	_ sealed.Growable

	// ClassWeights has a factor for each class. Nil means ones.
	ClassWeights *graph.Node
	// Smoothing is the part of the target, from 0 to 1, that is spread evenly over all classes.
	Smoothing float64
	// With Ignore, rows labelled IgnoreLabel have no loss and no gradient.
	Ignore      bool
	IgnoreLabel int64
}

// CrossEntropy returns the loss −log softmax(logits)[label] of each row. The
// classes are the last axis of the logits, and the labels are integers in the
// shape of the other axes. A label that is neither a class nor ignored fails
// the run. For PyTorch's mean, divide the losses' sum by that of LabelWeights.
func CrossEntropy(logits, labels *graph.Node, options CrossEntropyOptions) *graph.Node {
	if err := options.check(logits, labels); err != nil {
		return graph.Fail("cross_entropy", err, given([]*graph.Node{logits, labels}, options.ClassWeights)...)
	}
	return graph.Apply(crossEntropyOp, options.target(), given([]*graph.Node{logits, asInt64(labels)}, options.ClassWeights)...)
}

// LabelWeights returns what each row counts for in the mean of CrossEntropy:
// the weight of its label, or 0 if that is ignored.
func LabelWeights(logits, labels *graph.Node, options CrossEntropyOptions) *graph.Node {
	if err := options.check(logits, labels); err != nil {
		return graph.Fail("LabelWeights", err, given([]*graph.Node{logits, labels}, options.ClassWeights)...)
	}
	labels = asInt64(labels)
	target, weights := options.target(), BroadcastTo(Like(logits, 1), labels.Shape()...)
	if options.ClassWeights != nil {
		weights = Embedding(options.ClassWeights, target.unlessIgnored(labels, labels))
	}
	return target.unlessIgnored(labels, weights)
}

func asInt64(labels *graph.Node) *graph.Node {
	if labels.DType() == array.Int64 {
		return labels
	}
	return Cast(labels, array.Int64)
}

func (o CrossEntropyOptions) check(logits, labels *graph.Node) error {
	shape := logits.Shape()
	switch {
	case len(shape) == 0 || shape[len(shape)-1] == 0:
		return errors.New("the logits need a last axis with one class or more")
	case labels.DType() == array.String:
		return errors.New("the labels must be integers, not strings; number them with a vocabulary, as data.FitVocabulary makes")
	case !labels.DType().IsInteger() && labels.Rank() < len(shape):
		return errors.Errorf("the labels must be integers, not %v; Cast them", labels.DType())
	case !labels.DType().IsInteger() && shape[len(shape)-1] == 1:
		return errors.Errorf("the labels are %v, and there is one class: for a quantity use nn.MSE; for classes give a logit each, and integer labels, as data.Classify does", labels.DType())
	case !labels.DType().IsInteger():
		return errors.Errorf("the labels must be integers, not %v; for probabilities, multiply them by LogSoftmax", labels.DType())
	case !labels.Shape().Equal(shape[:len(shape)-1]):
		return errors.Errorf("the labels must have shape %v, that of the logits without the classes, which come last", shape[:len(shape)-1])
	case !(o.Smoothing >= 0 && o.Smoothing <= 1):
		return errors.Errorf("the smoothing must be from 0 to 1, not %v", o.Smoothing)
	case o.IgnoreLabel != 0 && !o.Ignore:
		return errors.New("IgnoreLabel has no effect unless Ignore is set")
	}
	if want := (graph.Type{DType: logits.DType(), Shape: shape[len(shape)-1:]}); o.ClassWeights != nil && !o.ClassWeights.Type().Equal(want) {
		return errors.Errorf("the class weights must be %v, not %v", want, o.ClassWeights.Type())
	}
	return floatOperands(logits.Type())
}

// entropyTarget is the attribute of cross-entropy: how labels become a target.
type entropyTarget struct {
	smoothing   float64
	ignore      bool
	ignoreLabel int64
}

func (o CrossEntropyOptions) target() entropyTarget {
	return entropyTarget{o.Smoothing, o.Ignore, o.IgnoreLabel}
}

// unlessIgnored returns x, with zeros where the labels, which broadcast to it, are ignored.
func (t entropyTarget) unlessIgnored(labels, x *graph.Node) *graph.Node {
	if !t.ignore {
		return x
	}
	return Where(Equal(labels, labels.Graph().Const(array.Scalar(t.ignoreLabel))), Like(x, 0), x)
}

// unweighted returns the target of each row and class, before class weights.
func (t entropyTarget) unweighted(logits, labels *graph.Node) *graph.Node {
	classes := logits.Dim(-1)
	target := OneHot(t.unlessIgnored(labels, labels), classes, logits.DType())
	return t.unlessIgnored(Unsqueeze(labels, -1), Shift(Scale(target, 1-t.smoothing), t.smoothing/float64(classes)))
}

// dense returns the target, and the logits without what ignored rows hold.
func (t entropyTarget) dense(logits, labels *graph.Node, weights []*graph.Node) (target, kept *graph.Node) {
	target = t.unweighted(logits, labels)
	if len(weights) > 0 {
		target = Mul(target, weights[0])
	}
	return target, t.unlessIgnored(Unsqueeze(labels, -1), logits)
}

// surprise returns −target·log softmax(logits), and 0 rather than 0·∞.
func surprise(target, logits *graph.Node) *graph.Node {
	zero, logs := Like(target, 0), LogSoftmax(logits, -1)
	return Neg(Mul(target, Where(And(Equal(target, zero), IsInf(logs)), zero, logs)))
}

var crossEntropyOp, crossEntropyGradOp *graph.Op

func init() {
	// The operands are the logits, the labels and perhaps the class weights.
	crossEntropyOp = graph.Register(graph.Op{
		Name: "cross_entropy",
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
			return output(in[0].DType, in[1].Shape)
		},
		Prepare: forwardByFloat(crossEntropy[float32], crossEntropy[float64]),
		Decompose: func(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
			return []*graph.Node{Sum(surprise(attrs.(entropyTarget).dense(in[0], in[1], in[2:])), -1)}
		},
		Backward: crossEntropyBackward,
		Batch:    batchLeading(2),
	})
	// The gradient of the losses comes after the labels.
	crossEntropyGradOp = graph.Register(graph.Op{
		Name:    "cross_entropy_grad",
		Shape:   typeOfFirst,
		Prepare: forwardByFloat(crossEntropyGrad[float32], crossEntropyGrad[float64]),
		Decompose: func(in []*graph.Node, attrs graph.Attrs) []*graph.Node {
			target, logits := attrs.(entropyTarget).dense(in[0], in[1], in[3:])
			return []*graph.Node{Mul(Unsqueeze(in[2], -1), Sub(Mul(Softmax(logits, -1), KeepDims(Sum, target, -1)), target))}
		},
		Batch: batchLeading(3),
	})
}

func crossEntropyBackward(b *graph.Backward) []*graph.Node {
	grads := make([]*graph.Node, len(b.In))
	if b.Needs[0] {
		grads[0] = graph.Apply(crossEntropyGradOp, b.Attrs, slices.Insert(slices.Clone(b.In), 2, b.Grad[0])...)
	}
	if len(b.In) > 2 && b.Needs[2] {
		grads[2] = Mul(Unsqueeze(b.Grad[0], -1), surprise(b.Attrs.(entropyTarget).dense(b.In[0], b.In[1], nil)))
	}
	return grads
}

// entropyOf reads a call whose operand weightsAt, if there is one, is the class weights.
func entropyOf[T array.Float](c *graph.Call, weightsAt int) (softmax.CrossEntropy[T], error) {
	t := c.Attrs.(entropyTarget)
	e := softmax.CrossEntropy[T]{
		Logits: graph.Data[T](c.In[0]), Labels: graph.Data[int64](c.In[1]), Classes: lastLength(c.In[0].Type),
		Smoothing: T(t.smoothing), Ignore: t.ignore, IgnoreLabel: t.ignoreLabel,
	}
	if len(c.In) > weightsAt {
		e.Weights = graph.Data[T](c.In[weightsAt])
	}
	if i := e.FirstBadLabel(); i >= 0 {
		return e, errors.Errorf("label %d, at %v of the labels, is not one of the classes 0 to %d", e.Labels[i], c.In[1].Shape.Position(i), e.Classes-1)
	}
	return e, nil
}

func crossEntropy[T array.Float](c *graph.Call) error {
	e, err := entropyOf[T](c, 2)
	if err == nil {
		e.Losses(c.Worker, graph.Data[T](c.Out[0]))
	}
	return err
}

func crossEntropyGrad[T array.Float](c *graph.Call) error {
	e, err := entropyOf[T](c, 3)
	if err == nil {
		e.Grad(c.Worker, graph.Data[T](c.Out[0]), graph.Data[T](c.In[2]))
	}
	return err
}
