package window

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// partialSums are each part's gradient of the weight, followed by that of the bias.
type partialSums[T array.Float] struct {
	schedule        schedule
	data            []T
	weights, biases int
}

// sumLimit returns how many partial sums of this size are worth their memory.
// With few, each product is large enough to use the threads by itself.
func sumLimit(size int) int {
	const budget, most = 1 << 19, 16
	if parts := min(budget/size, most); parts >= 4 {
		return parts
	}
	return 1
}

func newPartialSums[T array.Float](w *parallel.Worker, s schedule, weights, biases int) partialSums[T] {
	return partialSums[T]{s, parallel.Scratch[T](w, s.cut.Parts*(weights+biases)), weights, biases}
}

// of returns a part's sums, and whether they hold anything before the block that starts at from.
func (s partialSums[T]) of(part, from int) (dWeight, dBias []T, started bool) {
	first, _ := s.schedule.share(part)
	own := s.data[part*(s.weights+s.biases):]
	return own[:s.weights], own[s.weights:][:s.biases], from > first
}

// total adds the parts in order. It sets dBias, and returns the weight's gradient.
func (s partialSums[T]) total(dBias []T) []T {
	size := s.weights + s.biases
	for part := 1; part < s.schedule.cut.Parts; part++ {
		kernel.Add(s.data[:size], s.data, s.data[part*size:])
	}
	copy(dBias, s.data[s.weights:size])
	return s.data[:s.weights]
}

// sumPositions sets dst to the sum of the rows of a block, or adds that to it.
func sumPositions[T array.Float](w *parallel.Worker, dst []T, block kernel.Operand, accumulate bool) {
	one := parallel.Scratch[T](w, 1)
	one[0] = 1
	ones := kernel.Matrix[T]{Data: one, Rows: 1, Cols: block.Rows}
	kernel.Multiply(w, dense(dst, 1, len(dst), len(dst)), ones.Operand(), block, kernel.Method{Accumulate: accumulate})
}
