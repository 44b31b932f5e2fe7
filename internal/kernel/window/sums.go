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

// sumLimit returns into how many parts to cut sums of this size. Large ones would
// take too much memory, and their products can use the threads by themselves.
func sumLimit(size int) int {
	const largest, parts = 1 << 17, 16
	if size > largest {
		return 1
	}
	return parts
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
func (s partialSums[T]) total(w *parallel.Worker, dBias []T) []T {
	const piece = 2048
	size := s.weights + s.biases
	if s.schedule.cut.Parts > 1 {
		execute(w, newSchedule(size, piece, piece, s.schedule.cut.Parts, maxParts), s)
	}
	copy(dBias, s.data[s.weights:size])
	return s.data[:s.weights]
}

// block adds up some elements of all parts.
func (s partialSums[T]) block(_ *parallel.Worker, _, from, to int) {
	size := s.weights + s.biases
	kernel.AddRows(kernel.RowsOf(s.data[from:], 0), kernel.RowsOf(s.data[size+from:], size), s.schedule.cut.Parts-1, to-from)
}

// sumPositions sets dst to the sum of the rows of a block, or adds that to it. A block is too little to share among threads.
func sumPositions[T array.Float](w *parallel.Worker, dst []T, block kernel.Operand, accumulate bool) {
	one := parallel.Scratch[T](w, 1)
	one[0] = 1
	ones := kernel.Matrix[T]{Data: one, Rows: 1, Cols: block.Rows}
	kernel.Multiply(w, dense(dst, 1, len(dst), len(dst)), ones.Operand(), block, kernel.Method{Accumulate: accumulate, Alone: true})
}
