package tests

import (
	"fmt"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// oddOperand returns a value that broadcasts to shape, from a transposed or gapped array.
func oddOperand(m *model, shape []int) *graph.Node {
	shape = slices.Clone(shape[m.rng.IntN(len(shape)+1)*m.rng.IntN(2):])
	for i := range shape {
		if m.rng.IntN(5) == 0 {
			shape[i] = 1
		}
	}
	if len(shape) == 0 {
		return m.input()
	}
	axis := m.rng.IntN(len(shape))
	switch length := shape[axis]; m.rng.IntN(4) {
	case 0:
		last := len(shape) - 1
		shape[axis], shape[last] = shape[last], length
		return nodes.SwapAxes(m.input(shape...), axis, last)
	case 1:
		step := 1 + m.rng.IntN(2)
		shape[axis] = 1 + step*length
		return nodes.SliceStep(m.input(shape...), axis, 1, shape[axis], step)
	default:
		return m.input(shape...)
	}
}

// The lengths straddle those of tiles and of short rows, and include none at all.
func TestFusedChainsOnOddLayouts(t *testing.T) {
	for seed, shape := range slices.Repeat([][]int{
		{}, {0, 3}, {1}, {1031}, {70, 10}, {7, 95}, {5, 97}, {3, 515}, {3, 29, 21}, {2, 3, 130}, {2, 1, 40, 17}, {61, 150},
	}, 5) {
		t.Run(fmt.Sprint(seed, shape), func(t *testing.T) {
			m := newModel(uint64(seed), array.Float32)
			state := graph.NewVariable(m.random(1, shape...))
			m.variables = append(m.variables, state)
			values := []*graph.Node{m.Read(state), nodes.Add(m.Read(state), oddOperand(m, shape))}
			pick := func() *graph.Node { return values[m.rng.IntN(len(values))] }
			for range 3 + m.rng.IntN(50) {
				var next *graph.Node
				switch a := values[len(values)-1]; m.rng.IntN(10) {
				case 0:
					next = nodes.Sub(oddOperand(m, shape), a)
				case 1:
					next = nodes.Where(nodes.Less(a, oddOperand(m, shape)), a, pick())
				case 2:
					next = nodes.Cast(nodes.Sin(nodes.Cast(a, array.Float64)), array.Float32)
				case 3:
					next = nodes.Add(nodes.Mul(a, oddOperand(m, shape)), pick())
				case 4:
					if m.rng.IntN(2) == 0 {
						a = nodes.Square(nodes.Tanh(a))
					}
					next = nodes.Add(nodes.Scale(pick(), 0.3), nodes.Scale(a, 0.7))
				case 5:
					next = nodes.Tanh(nodes.Mul(a, pick()))
				case 6:
					next = nodes.Sub(pick(), nodes.Mul(a, nodes.Like(a, 0.5)))
				case 7:
					next = nodes.Div(a, nodes.Add(nodes.Sqrt(nodes.Abs(pick())), nodes.Like(a, 1)))
				case 8: // a step of Adam, whose averages may be read again
					mean := nodes.Add(nodes.Scale(pick(), 0.9), nodes.Scale(a, 0.1))
					square := nodes.Add(nodes.Scale(nodes.Abs(pick()), 0.8), nodes.Scale(nodes.Square(a), 0.2))
					direction := nodes.Div(mean, nodes.Add(nodes.Sqrt(square), nodes.Like(a, 1)))
					next, values = nodes.Sub(pick(), nodes.Mul(direction, oddOperand(m, shape))), append(values, mean, square)
				default:
					next = nodes.Maximum(a, pick())
				}
				values = append(values, next)
			}
			m.Assign(state, values[len(values)-1])
			if m.rng.IntN(2) == 0 {
				m.check(t, values[1])
			} else {
				m.check(t, pick(), pick(), nodes.Sum(pick()))
			}
		})
	}
}
