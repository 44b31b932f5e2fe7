package schedule_test

import (
	"math/rand/v2"

	"github.com/reprise-ml/reprise/schedule"
)

// A builder makes graphs in which op i writes value i.
type builder struct{ schedule.Graph }

func (b *builder) add(size int64, reads ...int) int {
	v := len(b.Ops)
	b.Ops = append(b.Ops, schedule.Op{Reads: reads, Writes: []int{v}})
	b.Sizes = append(b.Sizes, size)
	return v
}

// bifurcating is a binary fan-out, mirrored by merges of siblings, then a sink.
func bifurcating(depth int) schedule.Graph {
	var b builder
	level := []int{b.add(1)}
	for range depth {
		var next []int
		for _, v := range level {
			next = append(next, b.add(1, v), b.add(1, v))
		}
		level = next
	}
	for ; len(level) > 1; level = level[2:] {
		level = append(level, b.add(1, level[0], level[1]))
	}
	b.add(1, level[0])
	return b.Graph
}

// grid chains each row rightward, the first column downward and the last upward. Only the
// middle column is small.
func grid(n int) schedule.Graph {
	var b builder
	for row := range n {
		for column := range n {
			var reads []int
			at, size := row*n+column, int64(2*n)
			if column > 0 {
				reads = append(reads, at-1)
			}
			if column == 0 && row > 0 {
				reads = append(reads, at-n)
			}
			if column == n-1 && row < n-1 {
				reads = append(reads, at+n)
			}
			if column == n/2 {
				size = 1
			}
			b.add(size, reads...)
		}
	}
	return b.Graph
}

// recurrent is the training step of h = tanh(x[t]·U + h·W), with the input products up front.
func recurrent(steps int) schedule.Graph {
	const state, weight = 8 << 10, 16 << 10
	var b builder
	var projected []int
	for range steps {
		projected = append(projected, b.add(state))
	}
	h := []int{b.add(state)}
	for t := range steps {
		h = append(h, b.add(state, b.add(state, projected[t], b.add(state, h[t]))))
	}
	loss := b.add(4, h[steps])
	dh, dU, dW := b.add(state, loss), b.add(weight), b.add(weight)
	for t := steps; t > 0; t-- {
		dz := b.add(state, dh, h[t])
		dU = b.add(weight, dU, b.add(weight, dz))
		dW = b.add(weight, dW, b.add(weight, dz, h[t-1]))
		dh = b.add(state, dz)
	}
	b.Outputs = []int{loss, dU, dW}
	return b.Graph
}

// residual is the training step of a stack of residual layers of uneven widths.
func residual(rng *rand.Rand, layers int) schedule.Graph {
	var b builder
	size := func() int64 { return 1000 * (1 + rng.Int64N(3)) << rng.IntN(6) }
	type saved struct{ x, hidden int }
	var stack []saved
	x := b.add(size())
	for range layers {
		wide := size()
		hidden := b.add(wide, b.add(wide, x))
		stack = append(stack, saved{x, hidden})
		x = b.add(size(), x, b.add(size(), hidden))
	}
	dx := b.add(b.Sizes[x], x)
	for i := layers - 1; i >= 0; i-- {
		s := stack[i]
		b.Outputs = append(b.Outputs, b.add(size()/4, dx, s.hidden))
		dHidden := b.add(b.Sizes[s.hidden], b.add(b.Sizes[s.hidden], dx), s.hidden)
		b.Outputs = append(b.Outputs, b.add(size()/4, dHidden, s.x))
		dx = b.add(b.Sizes[s.x], dx, b.add(b.Sizes[s.x], dHidden))
	}
	return b.Graph
}

// tangled has every feature: outside values, empty ones, several results or none, repeated
// reads, outputs and constraints. Its given order is valid.
func tangled(rng *rand.Rand, ops int) schedule.Graph {
	g := schedule.Graph{Sizes: []int64{1000, 7}, Outputs: []int{1}}
	for i := range ops {
		var op schedule.Op
		for range rng.IntN(4) {
			op.Reads = append(op.Reads, len(g.Sizes)-1-rng.IntN(min(12, len(g.Sizes))))
		}
		if i > 0 && rng.IntN(6) == 0 {
			op.After = []int{rng.IntN(i)}
		}
		for range rng.IntN(3) {
			if rng.IntN(10) == 0 {
				g.Outputs = append(g.Outputs, len(g.Sizes))
			}
			op.Writes = append(op.Writes, len(g.Sizes))
			g.Sizes = append(g.Sizes, 50*rng.Int64N(10))
		}
		g.Ops = append(g.Ops, op)
	}
	return g
}

// shuffled lists the same ops in a random order. The values keep their numbers.
func shuffled(rng *rand.Rand, g schedule.Graph) schedule.Graph {
	moved := rng.Perm(len(g.Ops))
	ops := make([]schedule.Op, len(g.Ops))
	for i, op := range g.Ops {
		ops[moved[i]] = schedule.Op{Reads: op.Reads, Writes: op.Writes}
		for _, pred := range op.After {
			ops[moved[i]].After = append(ops[moved[i]].After, moved[pred])
		}
	}
	g.Ops = ops
	return g
}

func identity(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}
