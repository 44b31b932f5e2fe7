package nn

import (
	"math"
	"math/rand/v2"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/room"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// NewRand returns the random numbers for a seed. The same seed, and the same
// constructors called in the same order, give the same weights.
func NewRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0x5eed)) }

// Initializer fills an array of floats with starting values. Those that depend
// on the shape take it to be out × in × kernel, as the built-in layers have it.
type Initializer func(rng *rand.Rand, a *array.Array)

// Constant sets every element to value. It needs no random numbers.
func Constant(value float64) Initializer {
	return func(_ *rand.Rand, a *array.Array) { fill(a, func() float64 { return value }) }
}

// Uniform draws from [low, high).
func Uniform(low, high float64) Initializer {
	return func(rng *rand.Rand, a *array.Array) {
		fill(a, func() float64 { return low + (high-low)*rng.Float64() })
	}
}

// Normal draws from a normal distribution.
func Normal(mean, deviation float64) Initializer {
	return func(rng *rand.Rand, a *array.Array) {
		fill(a, func() float64 { return mean + deviation*rng.NormFloat64() })
	}
}

// XavierUniform draws uniformly with the variance gain² · 2 / (fan in + fan out).
func XavierUniform(gain float64) Initializer {
	return func(rng *rand.Rand, a *array.Array) {
		in, out := fans(a.Shape())
		symmetric(gain*math.Sqrt(6/(in+out)))(rng, a)
	}
}

// KaimingNormal draws normally with the variance gain² / fan in. A gain of √2 suits ReLU.
func KaimingNormal(gain float64) Initializer {
	return func(rng *rand.Rand, a *array.Array) {
		in, _ := fans(a.Shape())
		Normal(0, gain/math.Sqrt(in))(rng, a)
	}
}

func symmetric(bound float64) Initializer { return Uniform(-bound, bound) }

// forFanIn is how PyTorch starts linear, convolutional and recurrent layers.
func forFanIn(n int) Initializer { return symmetric(1 / math.Sqrt(float64(n))) }

func fans(shape array.Shape) (in, out float64) {
	if len(shape) < 2 {
		return float64(shape.Size()), float64(shape.Size())
	}
	kernel := shape[2:].Size()
	return float64(shape[1] * kernel), float64(shape[0] * kernel)
}

func fill(a *array.Array, next func() float64) {
	for i := range a.Size() {
		a.SetFloat(i, next())
	}
}

var errNoRand = errors.New("the source of random numbers is nil: pass nn.NewRand(seed)")

// NewParameter returns a float32 variable for a layer of your own. For a nil
// argument or an invalid shape it returns nil, which is a fault of the graph
// that reads it.
func NewParameter(rng *rand.Rand, init Initializer, shape ...int) *graph.Variable {
	var s Scope
	return s.parameter(rng, init, shape...)
}

// Initialize gives a variable new starting values.
func Initialize(rng *rand.Rand, init Initializer, v *graph.Variable) error {
	t := v.Type()
	switch {
	case rng == nil:
		return here.Wrap(errNoRand)
	case init == nil || !t.DType.IsFloat():
		return here.Errorf("Initialize needs an initializer and a variable of floats")
	}
	a := array.Zeros(t.DType, t.Shape...)
	init(rng, a)
	return v.Set(a)
}

// parameter returns a new variable, or nil once the layer has a fault.
func (s *Scope) parameter(rng *rand.Rand, init Initializer, shape ...int) *graph.Variable {
	if rng == nil || init == nil {
		s.fail(errNoRand)
	}
	return s.filled(func(a *array.Array) { init(rng, a) }, shape)
}

// constant is parameter for a variable that starts with one value throughout.
func (s *Scope) constant(value float64, shape ...int) *graph.Variable {
	return s.filled(func(a *array.Array) { Constant(value)(nil, a) }, shape)
}

func (s *Scope) filled(fill func(*array.Array), shape array.Shape) *graph.Variable {
	if s.fail(shape.Check()); s.fault == nil {
		s.fail(errors.WithMessagef(room.Check(graph.Type{DType: array.Float32, Shape: shape}.Bytes()), "a variable of shape %v", shape))
	}
	if s.fault != nil {
		return nil
	}
	v := graph.ZeroVariable(array.Float32, shape...)
	fill(sealed.Open(v).Value) // Nobody else has v yet.
	return v
}
