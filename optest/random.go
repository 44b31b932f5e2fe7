package optest

import (
	"math/rand/v2"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Random makes inputs for checks. Like array.Zeros, its methods panic on an invalid shape.
type Random struct {
	_ sealed.Growable

	source *rand.Rand
}

// NewRandom returns a Random whose arrays depend only on the seed.
func NewRandom(seed uint64) *Random { return &Random{source: rand.New(rand.NewPCG(seed, 0))} }

// Normal returns float64 values from the standard normal distribution.
func (r *Random) Normal(shape ...int) *array.Array {
	return generate(array.Float64, shape, func(int) float64 { return r.source.NormFloat64() })
}

// Uniform returns float64 values in [low, high).
func (r *Random) Uniform(low, high float64, shape ...int) *array.Array {
	return generate(array.Float64, shape, func(int) float64 { return low + (high-low)*r.source.Float64() })
}

// Integers returns int64 values in [0, n).
func (r *Random) Integers(n int, shape ...int) *array.Array {
	return generate(array.Int64, shape, func(int) float64 { return float64(r.source.IntN(n)) })
}

// Bools returns values that are true half of the time.
func (r *Random) Bools(shape ...int) *array.Array {
	return generate(array.Bool, shape, func(int) float64 { return float64(r.source.IntN(2)) })
}

func generate(dtype array.DType, shape array.Shape, element func(i int) float64) *array.Array {
	a := array.Zeros(dtype, shape...)
	for i := range a.Size() {
		a.SetFloat(i, element(i))
	}
	return a
}

// like returns normal values of the type and shape of a.
func (r *Random) like(a *array.Array) *array.Array {
	return generate(a.DType(), a.Shape(), r.Normal(a.Shape()...).Float)
}
