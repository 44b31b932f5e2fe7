package pretrained

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

// A pooling makes one number of a feature's values at the tokens of a text.
type pooling struct {
	name, flag string // in newer files of sentence-transformers, and in older ones
	pool       func(values []float64) float64
}

// poolings are in the order in which several flags join their results.
var poolings = []pooling{
	{"cls", "pooling_mode_cls_token", func(values []float64) float64 { return values[0] }},
	{"max", "pooling_mode_max_tokens", func(values []float64) float64 {
		greatest := values[0]
		for _, v := range values {
			greatest = max(greatest, v)
		}
		return greatest
	}},
	meanPooling,
	{"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", func(values []float64) float64 { return sum(values) / math.Sqrt(float64(len(values))) }},
	{"weightedmean", "pooling_mode_weightedmean_tokens", func(values []float64) float64 {
		total, n := 0.0, float64(len(values))
		for i, v := range values {
			total += float64(i+1) * v
		}
		return total / (n * (n + 1) / 2)
	}},
	{"lasttoken", "pooling_mode_lasttoken", func(values []float64) float64 { return values[len(values)-1] }},
}

var meanPooling = pooling{"mean", "pooling_mode_mean_tokens", func(values []float64) float64 { return sum(values) / float64(len(values)) }}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

// appendPooled adds a number for each column of states.
func (p pooling) appendPooled(vector []float32, states *array.Array) []float32 {
	all, values, width := array.Data[float32](states), make([]float64, states.Shape()[0]), states.Shape()[1]
	for feature := range width {
		for token := range values {
			values[token] = float64(all[token*width+feature])
		}
		vector = append(vector, float32(p.pool(values)))
	}
	return vector
}
