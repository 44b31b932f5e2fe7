package tests

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// growAroundChains adds values of one shape, by what may be fused into a chain or read its memory.
func growAroundChains(m *model, values []*graph.Node, count int) []*graph.Node {
	shape := values[0].Shape()
	last := len(shape) - 1
	rows, cols := shape[:last].Size(), shape[last]
	pick := func() *graph.Node { return values[max(len(values)-1-m.rng.IntN(4), 0)] }
	for range count {
		var next *graph.Node
		switch a, axis := pick(), m.rng.IntN(len(shape)); m.rng.IntN(11) {
		case 0, 1: // The product's own operand may be read by its chain, and die there.
			next = nodes.Reshape(nodes.MatMul(nodes.Reshape(a, rows, cols), m.weight(cols, cols)), shape...)
			next = nodes.Tanh(nodes.Add(next, []*graph.Node{a, pick(), oddOperand(m, shape)}[m.rng.IntN(3)]))
		case 2: // No result has the product's type, or the first is written before its last reader.
			depth := m.rng.IntN(3) * 150
			product := nodes.Reshape(nodes.MatMul(m.input(rows, depth), nodes.Transpose(m.weight(cols, depth))), shape...)
			if next = nodes.Where(nodes.Less(product, a), a, pick()); m.rng.IntN(2) == 0 {
				values, next = append(values, next), nodes.Sin(nodes.Mul(next, product))
			}
		case 3:
			next = nodes.Sub(a, nodes.KeepDims(nodes.Mean, nodes.Sin(pick()), axis))
		case 4:
			h := nodes.Mul(a, pick())
			next = nodes.Tanh(nodes.Add(nodes.KeepDims(nodes.Mean, h, axes(last)...), nodes.Add(h, nodes.Mean(h))))
		case 5: // A part is read again from its place.
			parts := []*graph.Node{nodes.Sin(a), nodes.Mul(a, pick()), nodes.Cos(pick())}
			next = nodes.Slice(nodes.Concat(axis, parts...), axis, shape[axis]/2, shape[axis]/2+shape[axis])
			values = append(values, parts[m.rng.IntN(3)])
		case 6:
			axis = m.rng.IntN(len(shape) + 1)
			next = nodes.Mean(nodes.Stack(axis, nodes.Tanh(a), nodes.Sub(pick(), a)), axis)
		case 7:
			next = nodes.Sub(oddOperand(m, shape), a)
		case 8:
			next = nodes.Tanh(nodes.CumSum(a, axis))
		default:
			next = nodes.Mul(nodes.Sin(a), pick())
		}
		values = append(values, next)
	}
	return values
}

func axes(count int) []int { return []int{0, 1, 2}[:count] }

var aroundShapes = [][]int{{0, 3}, {3, 0}, {1, 2}, {5, 1}, {1, 97}, {70, 10}, {7, 95}, {3, 29, 21}, {2, 1, 130}, {131, 40}}

func TestProductsSumsAndConcatsFuse(t *testing.T) {
	fused := map[string]int{}
	for seed, shape := range slices.Repeat(aroundShapes, 8) {
		t.Run(fmt.Sprint(seed, shape), func(t *testing.T) {
			m := newModel(uint64(seed), []array.DType{array.Float32, array.Float64}[seed/len(aroundShapes)%2])
			values := growAroundChains(m, []*graph.Node{m.input(shape...), m.weight(shape...)}, 2+m.rng.IntN(12))
			outputs := []*graph.Node{values[len(values)-1], values[m.rng.IntN(len(values))]}
			if m.rng.IntN(2) == 0 && values[0].Shape().Size() > 0 {
				loss := nodes.Mean(nodes.Square(outputs[0]))
				outputs = append(outputs, slices.DeleteFunc(autodiff.GradOrNil(loss, m.weights()...), func(n *graph.Node) bool { return n == nil })...)
			}
			countFused(fused, m.check(t, outputs...))
		})
	}
	requireFused(t, fused, "matmul", "sum", "concat")
}

type fusedConv struct{ batch, in, out, groups, side, window, stride, dilation int }

var fusedConvs = []fusedConv{
	{2, 3, 8, 1, 17, 3, 2, 1}, {3, 20, 130, 1, 9, 1, 1, 1}, {1, 1, 1, 1, 3, 3, 1, 1}, {0, 2, 2, 1, 4, 3, 1, 1}, {2, 6, 4, 2, 5, 3, 1, 2},
	{3, 16, 17, 1, 13, 3, 1, 1}, {1, 72, 72, 1, 14, 3, 1, 1}, // by Winograd's method
	{2, 101, 101, 101, 11, 3, 2, 1}, {1, 5, 5, 5, 12, 7, 1, 1}, {1, 4, 4, 4, 2, 2, 1, 5}, // depthwise
}

func (c fusedConv) of(m *model, x, bias *graph.Node) *graph.Node {
	options := nodes.ConvOptions{Groups: c.groups, Stride: []int{c.stride}, Dilation: []int{c.dilation}, Padding: []int{c.window / 2 * c.dilation}}
	return nodes.Conv(x, m.weight(c.out, c.in/c.groups, c.window, c.window), bias, options)
}

// Some of these are done in the convolution's registers, and the others only look as if they could be.
func TestClipsAfterConvolutionsChangeNoBit(t *testing.T) {
	between := func(low, high float64) func(*graph.Node) *graph.Node {
		return func(y *graph.Node) *graph.Node { return nodes.Clip(y, nodes.Like(y, low), nodes.Like(y, high)) }
	}
	clips := []func(*graph.Node) *graph.Node{nodes.ReLU, nodes.ReLU6, between(0, 0.3), between(-0.1, 0.3), between(0, 0), between(0, math.NaN())}
	deep := []fusedConv{{1, 130, 300, 1, 4, 3, 2, 1}, {1, 1100, 150, 1, 1, 1, 1, 1}}
	for seed, c := range slices.Repeat(slices.Concat(fusedConvs, deep), 3) {
		t.Run(fmt.Sprint(seed, c), func(t *testing.T) {
			m := newModel(uint64(seed), []array.DType{array.Float32, array.Float32, array.Float64}[seed/12])
			x := m.input(c.batch, c.in, c.side, c.side)
			var outputs []*graph.Node
			for _, clip := range clips {
				for _, x := range []*graph.Node{nodes.Scale(x, 9), nodes.Log(nodes.Add(x, nodes.Like(x, 0.99)))} { // The second has a few NaNs.
					outputs = append(outputs, clip(c.of(m, x, m.weight(c.out))))
				}
			}
			options := reprise.Options{NoBatching: true, NoOutlining: true}
			if seed < 12 {
				options.Precision = reprise.MixedBFloat16
			}
			program := compiled(t, outputs, options)
			options.NoFusion = true
			requireClose(t, program, m.ran(t, program), m.ran(t, compiled(t, outputs, options)), 0)
		})
	}
}

func TestChainsFollowConvolutions(t *testing.T) {
	for seed, c := range slices.Repeat(fusedConvs, 4) {
		t.Run(fmt.Sprint(seed, c), func(t *testing.T) {
			m := newModel(uint64(seed), []array.DType{array.Float32, array.Float64}[seed/10%2])
			bias := []*graph.Node{nil, m.weight(c.out)}[seed/20]
			y := c.of(m, m.input(c.batch, c.in, c.side, c.side), bias)
			if m.rng.IntN(3) == 0 {
				y = nodes.SwapAxes(y, 1, 3)
			}
			z := nodes.Tanh(nodes.Add(nodes.Mul(y, oddOperand(m, y.Shape())), m.input(y.Shape()...)))
			fused := map[string]int{}
			if countFused(fused, m.check(t, nodes.Less(y, z), nodes.Concat(1, z, nodes.Sin(z)), nodes.Sum(z))); c.batch > 0 {
				requireFused(t, fused, "conv")
			}
		})
	}
}

// Narrow operands and results pass through products, chains and concatenations too.
func TestFusionChangesNoBitInMixedPrecision(t *testing.T) {
	fused := map[string]int{}
	for seed, shape := range slices.Repeat(aroundShapes[2:], 3) {
		t.Run(fmt.Sprint(seed, shape), func(t *testing.T) {
			m := newModel(uint64(seed), array.Float32)
			values := growAroundChains(m, []*graph.Node{m.input(shape...), m.weight(shape...)}, 10)
			loss := nodes.Mean(nodes.Square(values[len(values)-1]))
			outputs := append(slices.DeleteFunc(autodiff.GradOrNil(loss, m.weights()...), func(n *graph.Node) bool { return n == nil }), loss)
			options := reprise.Options{Precision: reprise.MixedBFloat16, NoBatching: true}
			program := compiled(t, outputs, options)
			options.NoFusion = true
			requireClose(t, program, m.ran(t, program), m.ran(t, compiled(t, outputs, options)), 0)
			countFused(fused, program)
		})
	}
	requireFused(t, fused, "matmul", "convert")
}

// A state may be overwritten in place, but not while a product reads it.
func TestFusedKernelsInLoops(t *testing.T) {
	fused := map[string]int{}
	for seed, shape := range slices.Repeat(aroundShapes[2:], 4) {
		t.Run(fmt.Sprint(seed, shape), func(t *testing.T) {
			m := newModel(uint64(seed), array.Float64)
			initial, sequence := []*graph.Node{m.input(shape...), m.input(shape...)}, m.input(append([]int{2 + seed%3}, shape...)...)
			final, stacked := nodes.Scan(initial, []*graph.Node{sequence}, func(states, rows []*graph.Node) (next, outputs []*graph.Node) {
				values := growAroundChains(m, slices.Concat(rows, states), 1+m.rng.IntN(5))
				pick := func() *graph.Node { return values[m.rng.IntN(len(values))] }
				return []*graph.Node{values[len(values)-1], pick()}, []*graph.Node{pick()}
			}, nodes.ScanOptions{})
			countFused(fused, m.check(t, slices.Concat(final, stacked)...))
		})
	}
	requireFused(t, fused, "matmul", "packed_matmul", "sum", "concat")
}

func countFused(counts map[string]int, program *reprise.Program) {
	for _, body := range program.Bodies() {
		for _, step := range body.Steps {
			if ops := strings.Split(step.Op, "+"); len(ops) > 1 {
				for _, op := range ops {
					counts[op]++
				}
			}
		}
	}
}

func requireFused(t *testing.T, counts map[string]int, ops ...string) {
	t.Helper()
	for _, op := range ops {
		if counts[op] == 0 {
			t.Errorf("no %s was fused", op)
		}
	}
}

func TestFusedKernelsRepeatOnAnyThreadsAndAllocateNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	m := newModel(1, array.Float32)
	x, w, bias := m.input(200, 30), m.weight(30, 700), m.weight(700)
	h := nodes.Tanh(nodes.Add(nodes.MatMul(x, w), bias))
	loss := nodes.Sum(nodes.Square(nodes.Concat(1, nodes.Sin(h), nodes.Exp(h))))
	images := nodes.ReLU(nodes.Conv(m.input(2, 16, 20, 20), m.weight(16, 16, 3, 3), nil, nodes.ConvOptions{}))
	images = nodes.Tanh(nodes.Conv(images, m.weight(16, 1, 3, 3), nil, nodes.ConvOptions{Groups: 16}))
	program := compiled(t, append(autodiff.GradOrNil(loss, w, bias), loss, images), reprise.Options{})
	fused := map[string]int{}
	countFused(fused, program)
	requireFused(t, fused, "matmul", "sum", "concat")

	want := m.ran(t, program)
	for _, threads := range []int{2, 7} {
		runtime.GOMAXPROCS(threads)
		requireClose(t, program, m.ran(t, program), want, 0)
	}
	var err error
	outputs := want[:len(program.Outputs())]
	if count := testing.AllocsPerRun(3, func() { err = program.RunInto(t.Context(), m.inputs, outputs) }); count != 0 || err != nil {
		t.Errorf("a run allocates %v times, and ends with the error %v", count, err)
	}
}
