package arch

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Rotary returns the Turn of an [Attention] that the rope settings describe, in the
// spelling of transformers 4 or 5. The length is the model's longest text.
func (c *Config) Rotary(headWidth, length int) func(heads *graph.Node, in Input) *graph.Node {
	const maxWidth = 1 << 16
	if headWidth%2 != 0 || headWidth > maxWidth {
		c.Refuse("head_dim", "rotary positions need heads of an even width")
		return nil
	}
	frequencies := array.Vector(c.frequencies(headWidth/2, length)...)
	return func(x *graph.Node, in Input) *graph.Node {
		// Unlike nn.Rotary's, the angles are float32: the models were trained with that rounding.
		angles := nodes.Mul(nodes.Unsqueeze(nodes.Cast(in.Places(), array.Float32), 1, 3), x.Graph().Const(frequencies))
		cos, sin, halves := nodes.Cos(angles), nodes.Sin(angles), nodes.Chunk(x, -1, 2)
		a, b := halves[0], halves[1]
		return nodes.Concat(-1, nodes.Sub(nodes.Mul(a, cos), nodes.Mul(b, sin)), nodes.Add(nodes.Mul(b, cos), nodes.Mul(a, sin)))
	}
}

func (c *Config) frequencies(pairs, length int) []float32 {
	rope := c.Section("rope_parameters")
	if c.Has("rope_scaling") {
		rope = c.Section("rope_scaling")
	}
	Only(c, "partial_rotary_factor", 1.0)
	Only(rope, "partial_rotary_factor", 1.0)
	key := "rope_type"
	if !rope.Has(key) {
		key = "type"
	}
	stretch := func(float64) float64 { return 1 } // of a wavelength
	switch Get(rope, key, "default") {
	case "default":
	case "linear":
		stretch = func(float64) float64 { return rope.Positive("factor", 0) }
	case "llama3":
		factor, low, high := rope.Positive("factor", 0), rope.Positive("low_freq_factor", 0), rope.Positive("high_freq_factor", 0)
		original := float64(c.Size("original_max_position_embeddings", rope.Size("original_max_position_embeddings", length)))
		stretch = func(wavelength float64) float64 {
			kept := min(max((original/wavelength-low)/(high-low), 0), 1)
			return 1 / ((1-kept)/factor + kept)
		}
	default:
		rope.Refuse(key, "the supported ones are default, linear and llama3")
	}
	base := rope.Positive("rope_theta", c.Positive("rope_theta", 10000))
	frequencies := make([]float32, pairs)
	for i := range frequencies {
		plain := 1 / float32(math.Pow(base, float64(float32(i)/float32(pairs))))
		frequencies[i] = plain / float32(stretch(2*math.Pi/float64(plain)))
	}
	return frequencies
}
