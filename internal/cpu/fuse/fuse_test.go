package fuse

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
)

func floats(p unsafe.Pointer, n int) []float32 { return unsafe.Slice((*float32)(p), n) }

func binary(name string, f func(a, b float32) float32, a, b int) Step {
	return Step{Name: name, DType: array.Float32, Operands: []int{a, b}, Run: func(n int, dst, a, b, _ unsafe.Pointer) {
		for i := range n {
			floats(dst, n)[i] = f(floats(a, n)[i], floats(b, n)[i])
		}
	}}
}

func sub(a, b int) Step { return binary("sub", func(a, b float32) float32 { return a - b }, a, b) }
func mul(a, b int) Step { return binary("mul", func(a, b float32) float32 { return a * b }, a, b) }

// matrix is random values, with the given strides.
type matrix struct {
	graph.View
	data []float32
}

func newMatrix(rng *rand.Rand, rows, cols, rowStride, colStride int) matrix {
	data := make([]float32, rows*rowStride+cols*colStride+1)
	for i := range data {
		data[i] = 2*rng.Float32() - 1
	}
	t := graph.Type{DType: array.Float32, Shape: array.Shape{rows, cols}}
	return matrix{graph.View{Type: t, Strides: []int{rowStride, colStride}, Base: unsafe.Pointer(&data[0])}, data}
}

func dense(rng *rand.Rand, rows, cols int) matrix { return newMatrix(rng, rows, cols, cols, 1) }

func (m matrix) at(i, j int) float32 { return m.data[i*m.Strides[0]+j*m.Strides[1]] }

func (m matrix) clone() matrix {
	m.data = slices.Clone(m.data)
	m.Base = unsafe.Pointer(&m.data[0])
	return m
}

func (m matrix) require(t *testing.T, want func(i, j int) float32) {
	t.Helper()
	for i := range m.Shape[0] {
		for j := range m.Shape[1] {
			if m.at(i, j) != want(i, j) {
				t.Fatalf("element %d, %d of %v with strides %v is %v, want %v", i, j, m.Shape, m.Strides, m.at(i, j), want(i, j))
			}
		}
	}
}

func views(matrices ...matrix) (all []graph.View) {
	for _, m := range matrices {
		all = append(all, m.View)
	}
	return all
}

func callOf(chain Chain, sums ...matrix) *graph.Call {
	return &graph.Call{In: chain.In, Out: slices.Concat(chain.Out, views(sums...)), Worker: parallel.NewWorker()}
}

func run(t *testing.T, chain Chain, sums ...matrix) {
	t.Helper()
	if err := New(chain).Run(callOf(chain, sums...)); err != nil {
		t.Fatal(err)
	}
}

// The lengths straddle those of pieces, short rows and tiles.
var shapes = [][2]int{{0, 3}, {1, 1}, {1, 2100}, {300, 1}, {150, 7}, {9, 95}, {9, 97}, {130, 65}, {3, 1025}, {70, 1100}}

func TestEveryLayoutOfOperands(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, shape := range shapes {
		rows, cols := shape[0], shape[1]
		written := [][2]int{{cols, 1}, {cols + 3, 1}, {1, rows}, {2 * cols, 2}}
		for _, in := range append(written, [2]int{0, 1}, [2]int{1, 0}, [2]int{0, 0}) {
			for _, out := range written {
				a, b, y := dense(rng, rows, cols), newMatrix(rng, rows, cols, in[0], in[1]), newMatrix(rng, rows, cols, out[0], out[1])
				want := y.clone()
				run(t, Chain{In: views(a, b), Out: views(y), Strides: a.Strides, Steps: []Step{sub(0, 1), mul(2, 1), sub(3, 2)}, Results: []int{4}, Cost: 20})
				for i := range rows {
					for j := range cols {
						difference := a.at(i, j) - b.at(i, j)
						want.data[i*out[0]+j*out[1]] = float32(difference*b.at(i, j)) - difference
					}
				}
				if !slices.Equal(y.data, want.data) {
					t.Fatalf("shape %v, from strides %v to %v: a value is wrong, or a gap was written", shape, in, out)
				}
			}
		}
	}
}

func TestAnOutputWaitsForTheReadersOfItsMemory(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	a, b := dense(rng, 40, 70), dense(rng, 40, 70)
	oldA, oldB := a.clone(), b.clone()
	chain := Chain{
		In: views(a, b), Out: views(a, b), Strides: a.Strides,
		Steps: []Step{sub(0, 1), mul(0, 1)}, Results: []int{2, 3}, Shared: [][2]int{{0, 0}, {1, 1}},
	}
	if chain.MayOverwrite(0, 0) || !chain.MayOverwrite(1, 1) {
		t.Error("only the last step may write over an input")
	}
	run(t, chain)
	a.require(t, func(i, j int) float32 { return oldA.at(i, j) - oldB.at(i, j) })
	b.require(t, func(i, j int) float32 { return oldA.at(i, j) * oldB.at(i, j) })
}

// A product may hand over any rectangles, at any stride.
func TestFinishTakesAnyPieces(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	for _, shape := range shapes {
		rows, cols := shape[0], shape[1]+1
		product, bias, y := dense(rng, rows, cols), newMatrix(rng, rows, cols, 0, 1), dense(rng, rows, cols)
		chain := Chain{In: views(y, bias), Out: views(y), Strides: y.Strides, Product: &Product{}, Steps: []Step{sub(0, 1)}, Results: []int{2}}
		k, call := New(chain), callOf(chain)
		for p := (kernel.Piece{}); p.Row < rows; p.Row += p.Rows {
			p.Rows = 1 + rng.IntN(rows-p.Row)
			for p.Col = 0; p.Col < cols; p.Col += p.Cols {
				p.Cols = 1 + rng.IntN(cols-p.Col)
				p.Stride = p.Cols + rng.IntN(2)*5
				own := make([]float32, p.Rows*p.Stride)
				for i := range p.Rows {
					copy(own[i*p.Stride:], product.data[(p.Row+i)*cols+p.Col:][:p.Cols])
				}
				p.Data = unsafe.Pointer(&own[0])
				k.Finish(call.Worker, unsafe.Pointer(call), p)
			}
		}
		y.require(t, func(i, j int) float32 { return product.at(i, j) - bias.at(i, j) })
	}
}

// squares is a chain with no output but sums of x².
func squares(x matrix, sums ...Sum) Chain {
	return Chain{In: views(x), Strides: x.Shape.Strides(), Steps: []Step{mul(0, 0)}, Sums: sums, Cost: 30}
}

func TestSumsAreCloseAndTheSameAtAnyThreadsAndCost(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rng := rand.New(rand.NewPCG(4, 1))
	for _, shape := range append(shapes[1:], [2]int{333, 515}, [2]int{2, 40_000}) {
		rows, cols := shape[0], shape[1]
		byRow, byColumn, whole := Sum{1, cols, true}, Sum{1, cols, false}, Sum{1, rows * cols, true}
		for _, sums := range [][]Sum{{byRow}, {byColumn}, {whole}, {byColumn, byColumn}, {byRow, byColumn, whole}} {
			for _, gap := range []int{0, 3} {
				t.Run(fmt.Sprint(shape, sums, gap), func(t *testing.T) {
					x := newMatrix(rng, rows, cols, cols+gap, 1)
					first := sumsOn(t, 1, x, sums)
					for _, threads := range []int{2, 16} {
						for i, got := range sumsOn(t, threads, x, sums) {
							got.require(t, first[i].at)
						}
					}
					for i, sum := range sums {
						for j, want := range plainSums(x, sum) {
							if got := float64(first[i].at(0, j)); !(math.Abs(got-want) <= 1e-6*want) {
								t.Fatalf("element %d of sum %d is %v, want %v", j, i, got, want)
							}
						}
					}
				})
			}
		}
	}
}

func sumsOn(t *testing.T, threads int, x matrix, sums []Sum) (results []matrix) {
	runtime.GOMAXPROCS(threads)
	parallel.Threads()
	for _, sum := range sums {
		results = append(results, dense(rand.New(rand.NewPCG(uint64(threads), 1)), 1, lengthOf(x, sum)))
	}
	chain := squares(x, sums...)
	chain.Cost = float64(2 * threads)
	run(t, chain, results...)
	return results
}

func lengthOf(x matrix, sum Sum) int {
	if sum.AlongRows {
		return x.Shape.Size() / sum.Cols
	}
	return sum.Cols
}

func plainSums(x matrix, sum Sum) []float64 {
	totals := make([]float64, lengthOf(x, sum))
	for i := range x.Shape.Size() {
		v, place := float64(x.at(i/x.Shape[1], i%x.Shape[1])), i%sum.Cols
		if sum.AlongRows {
			place = i / sum.Cols
		}
		totals[place] += v * v
	}
	return totals
}

func TestSumsLeaveNoThreadIdle(t *testing.T) {
	const threads = 16
	for _, shape := range [][2]int{{32, 8192}, {256, 1024}, {512, 768}, {4096, 64}} {
		x := dense(rand.New(rand.NewPCG(5, 1)), shape[0], shape[1])
		for _, alongRows := range []bool{false, true} {
			if parts, bands := New(squares(x, Sum{1, shape[1], alongRows})).cutForSums(threads); parts*bands < threads {
				t.Errorf("%v, along the rows %v: %d parts of %d bands", shape, alongRows, parts, bands)
			}
		}
	}
}

func TestRunAllocatesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 1))
	x, y := dense(rng, 200, 100), dense(rng, 200, 100)
	chain := Chain{In: slices.Repeat(views(x), 20), Out: views(y), Strides: x.Strides, Results: []int{20}, Sums: []Sum{{20, 100, false}}, Cost: 20}
	chain.Steps = []Step{mul(0, 19)}
	k, call := New(chain), callOf(chain, dense(rng, 1, 100))
	if count := testing.AllocsPerRun(5, func() { _ = k.Run(call) }); count != 0 {
		t.Errorf("a run allocates %v times", count)
	}
}

func TestOneLongRowCanBeCancelled(t *testing.T) {
	x := dense(rand.New(rand.NewPCG(7, 1)), 1, 4*pollTiles*tileElements)
	done, tiles := make(chan struct{}), 0
	cancel := Step{DType: array.Float32, Operands: []int{0}, Run: func(int, unsafe.Pointer, unsafe.Pointer, unsafe.Pointer, unsafe.Pointer) {
		if tiles++; tiles == 1 {
			close(done)
		}
	}}
	chain := Chain{In: views(x), Out: views(x), Strides: x.Strides, Steps: []Step{cancel}, Results: []int{1}}
	call := callOf(chain)
	parallel.SetJob(call.Worker, parallel.Job{Done: done})
	defer func() {
		if r := recover(); r != any(parallel.ErrCancelled) || tiles > pollTiles {
			t.Errorf("the run ended with %v after %d tiles", r, tiles)
		}
	}()
	_ = New(chain).Run(call)
}
