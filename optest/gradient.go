package optest

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
	"github.com/reprise-ml/reprise/internal/testkit/near"
)

// singleElements bounds how many elements of an input are moved one at a time.
// A random direction covers the rest.
const singleElements = 6

// checkGradient compares the gradient of f, whose outputs are values, with
// finite differences, and returns it as a function.
func (c *checker) checkGradient(f function, values []*array.Array, thorough bool) (function, error) {
	random := NewRandom(uint64(len(f.inputs)))
	of, by := floatsIn(values), f.free()
	weights := pick(values, of)
	for i, v := range weights {
		weights[i] = random.like(v)
	}
	gradient := f.gradient(of, by, weights)
	grads, err := c.run(gradient)
	if err != nil {
		return f, err
	}
	outputs, err := f.outputs()
	if err != nil {
		return f, err
	}
	probe := probe{outputs: pick(outputs, of), inputs: f.inputs, weights: weights, slack: c.slack, coarse: c.coarse}
	for i, input := range by {
		if err := probe.checkInput(input, grads[i], random, thorough); err != nil {
			return f, errors.Wrapf(err, "the gradient of input %d", input)
		}
	}
	if !thorough {
		return gradient, nil
	}
	if err := c.checkAlone(f, of, weights, grads); err != nil {
		return f, err
	}
	return gradient, errors.Wrap(c.checkForwardMode(f, of, weights, grads), "JVP against VJP")
}

// checkForwardMode requires that w·(Jv) = (Jᵀw)·v for a random v, unless an op refuses forward mode.
func (c *checker) checkForwardMode(f function, of []int, weights, grads []*array.Array) error {
	random := NewRandom(0)
	directions := make([]*array.Array, len(grads))
	for i, grad := range grads {
		directions[i] = random.like(grad)
	}
	tangents, err := f.tangent(of, directions).evaluate()
	if errors.Is(err, autodiff.ErrNoTangent) || errors.Is(err, autodiff.ErrUnused) {
		return nil
	}
	if err != nil {
		return err
	}
	got, want := dot(weights, tangents), dot(grads, directions)
	tolerance := 1e-8
	if c.coarse {
		tolerance = 1e-3
	}
	if agree := math.Abs(got-want) <= c.slack*tolerance*(1+math.Abs(want)); !agree {
		return errors.Errorf("a weighted sum of the outputs has the slopes %.8g and %.8g", got, want)
	}
	return nil
}

func dot(a, b []*array.Array) (sum float64) {
	for i := range a {
		for j := range a[i].Size() {
			sum += a[i].Float(j) * b[i].Float(j)
		}
	}
	return sum
}

// checkAlone asks for the gradient of each input alone and of each output
// alone, so that rules meet operands that need none and outputs that have none.
func (c *checker) checkAlone(f function, of []int, weights, grads []*array.Array) error {
	by := f.free()
	for i := 0; i < len(by) && len(by) > 1; i++ {
		got, err := f.gradient(of, by[i:i+1], weights).evaluate()
		if err == nil {
			err = near.All(got, grads[i:i+1], c.slack)
		}
		if err != nil {
			return errors.Wrapf(err, "the gradient of input %d alone", by[i])
		}
	}
	if len(of) == 1 {
		return nil
	}
	total := make([]*array.Array, len(by))
	for i, grad := range grads {
		total[i] = array.Zeros(grad.DType(), grad.Shape()...)
	}
	for i := range of {
		got, err := f.gradient(of[i:i+1], by, weights[i:i+1]).evaluate()
		if err != nil {
			return errors.Wrapf(err, "the gradient of output %d alone", of[i])
		}
		for j := range total {
			total[j] = plus(total[j], 1, got[j])
		}
	}
	return errors.Wrap(near.All(total, grads, c.slack), "the sum of the gradients of single outputs")
}

// plus returns a + factor·b.
func plus(a *array.Array, factor float64, b *array.Array) *array.Array {
	return generate(a.DType(), a.Shape(), func(i int) float64 { return a.Float(i) + factor*b.Float(i) })
}

// probe measures the slopes of a weighted sum of outputs.
type probe struct {
	outputs         []*graph.Node
	inputs, weights []*array.Array
	slack           float64
	coarse          bool
}

func (p probe) checkInput(input int, grad *array.Array, random *Random, thorough bool) error {
	if thorough {
		for _, element := range random.source.Perm(grad.Size())[:min(grad.Size(), singleElements)] {
			direction := array.Zeros(array.Float64, grad.Shape()...)
			direction.SetFloat(element, 1)
			if err := p.checkDirection(input, grad, direction); err != nil {
				return errors.Wrapf(err, "at element %d", element)
			}
		}
	}
	return errors.Wrap(p.checkDirection(input, grad, random.Normal(grad.Shape()...)), "along a random direction")
}

func (p probe) checkDirection(input int, grad, direction *array.Array) error {
	step, tolerance := 1e-6, 1e-5
	if p.coarse {
		step, tolerance = 1e-2, 2e-2
	}
	above, err := p.moved(input, step, direction)
	if err != nil {
		return err
	}
	below, err := p.moved(input, -step, direction)
	if err != nil {
		return err
	}
	var want, magnitude float64
	for i, weight := range p.weights {
		for j := range weight.Size() {
			if high, low := above[i].Float(j), below[i].Float(j); high != low { // a constant infinity has no slope
				want += weight.Float(j) * (high - low) / (2 * step)
				magnitude = max(magnitude, math.Abs(high))
			}
		}
	}
	got := dot([]*array.Array{grad}, []*array.Array{direction})
	if allowed := p.slack * tolerance * (math.Abs(want) + 0.01*(1+magnitude)); math.Abs(got-want) <= allowed && !math.IsInf(allowed, 0) {
		return nil
	}
	return errors.Errorf("the backward rules give %.8g, and finite differences %.8g", got, want)
}

// moved evaluates the outputs with one input moved along a direction.
func (p probe) moved(input int, step float64, direction *array.Array) ([]*array.Array, error) {
	inputs := slices.Clone(p.inputs)
	inputs[input] = plus(inputs[input], step, direction)
	return eval.Run(p.outputs, feed(inputs))
}
