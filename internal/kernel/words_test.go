package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/narrow"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

type wordsCase struct {
	name         string
	pairs, quads *engine
	levels       float32 // the greatest integer that quads round a to
}

func eachWords(t *testing.T, test func(t *testing.T, levels float32)) {
	eachISA(t, func(t *testing.T) {
		for _, c := range append(otherWords(), wordsCase{"chosen", active.pairs, active.quads, activeLevels()}) {
			active.pairs, active.quads = c.pairs, c.quads
			t.Run(c.name, func(t *testing.T) { test(t, c.levels) })
		}
	})
}

// A placer gives the memory for an operand.
type placer func(bytes int) []byte

func onHeap(bytes int) []byte { return raw.Aligned(bytes) }

// randomOperand returns a matrix of any type. A quantized one is laid out by rows or by columns.
func randomOperand(rng *rand.Rand, place placer, dtype array.DType, l layout, rows, cols int) Operand {
	if dtype == array.Int8 || dtype == array.Uint8 {
		if l == byCols {
			return randomOperand(rng, place, dtype, byRows, cols, rows).T()
		}
		data, groups := place(rows*cols), 1
		if dtype == array.Uint8 {
			data, groups = data[len(data)/2:], cols/NibbleBlock
			if groups%2 == 0 {
				groups /= 2
			}
		}
		for i := range data {
			data[i] = byte(rng.Uint32())
		}
		return Quantized(dtype, data, uniform[float32](rng, rows*groups), rows, cols)
	}
	m, n := laidOut[float32](l, rows, cols)
	values, data := uniform[float32](rng, n), place(n*dtype.Size())
	switch dtype {
	case array.BFloat16:
		ToBFloat16(raw.As[uint16](data), values)
	case array.Float16:
		ToFloat16(raw.As[uint16](data), values)
	default:
		copy(raw.As[float32](data), values)
	}
	return Operand{Base: unsafe.Pointer(&data[0]), DType: dtype, Rows: rows, Cols: cols, RowStride: m.RowStride, ColStride: m.ColStride}
}

// rowsSeen returns the values that a product is to multiply: the twin of all conversions.
func rowsSeen(o Operand, arithmetic Arithmetic) [][]float64 {
	rows := make([][]float64, o.Rows)
	for i := range rows {
		for j := range o.Cols {
			x := o.at(i, j)
			if arithmetic == BFloat16 {
				x = narrow.FromBFloat16(narrow.ToBFloat16(x))
			}
			rows[i] = append(rows[i], float64(x))
		}
	}
	return rows
}

func roundToLevels(block []float64, levels float32) {
	peak := float32(max(slices.Max(block), -slices.Min(block)))
	for k, x := range block {
		block[k] = math.RoundToEven(x*float64(levels/peak)) * float64(peak/levels)
	}
}

// checkNarrow compares a product with sums in float64, to within the rounding of sums in float32.
func checkNarrow(t *testing.T, a, b Operand, arithmetic Arithmetic, levels float32) []float32 {
	t.Helper()
	c := rowMajor(guarded(t, make([]float32, a.Rows*b.Cols)), a.Rows, b.Cols)
	Multiply(parallel.NewWorker(), c, a, b, Method{Arithmetic: arithmetic})
	rows, cols := rowsSeen(a, arithmetic), rowsSeen(b.T(), arithmetic)
	p := product[float32]{c: c, a: a, b: b, Method: Method{Arithmetic: arithmetic}}
	p.plan()
	depth, roundedTerms, roundedCols := p.depth, a.Cols, 0
	switch {
	case p.byDots && p.multipliesNibbles():
		depth, roundedCols = NibbleBlock, b.Cols&^(storedCols-1)
	case p.byDots && p.multipliesShorts():
		depth, roundedTerms, roundedCols, levels = a.Cols, a.Cols&^(NibbleBlock-1), b.Cols&^(storedCols-1), math.MaxInt16
	case p.engine.quantize != nil:
		roundedCols = b.Cols
	}
	for i, row := range rows {
		rounded := slices.Clone(row)
		for block := range slices.Chunk(rounded[:roundedTerms], depth) {
			roundToLevels(block, levels)
		}
		for j, col := range cols {
			row := row
			if j < roundedCols {
				row = rounded
			}
			var want, size float64
			for k, x := range row {
				want, size = want+x*col[k], size+math.Abs(x*col[k])
			}
			if got := float64(c.Data[i*b.Cols+j]); !(math.Abs(got-want) <= 2e-6*size) {
				t.Fatalf("%+v by %+v with arithmetic %d: element (%d, %d) is %v, want %v", a, b, arithmetic, i, j, got, want)
			}
		}
	}
	return c.Data
}

var (
	floatTypes  = []array.DType{array.Float32, array.BFloat16, array.Float16}
	narrowTypes = []array.DType{array.BFloat16, array.Float16, array.Int8, array.Uint8}
)

// fitted returns a shape that b can have in a type and a layout.
func fitted(s shape, dtype array.DType, l layout) shape {
	if dtype == array.Uint8 && l == byCols {
		s.k = roundUp(s.k, NibbleBlock)
	} else if dtype == array.Uint8 {
		s.n = roundUp(s.n, NibbleBlock)
	}
	return s
}

func TestNarrowProductsOnEveryTileShape(t *testing.T) {
	eachWords(t, func(t *testing.T, levels float32) {
		rng, e := newRand(), engineFor[float32]()
		for m := 1; m <= 2*len(e.tiles)+1; m++ {
			for n := 1; n <= e.panel+e.lanes; n += 1 + rng.IntN(3) {
				k := 1 + rng.IntN(21)
				a := randomOperand(rng, onHeap, array.Float32, byRows, m, k)
				checkNarrow(t, a, randomOperand(rng, onHeap, array.Float32, byRows, k, n), BFloat16, levels)
				checkNarrow(t, a, randomOperand(rng, onHeap, array.Int8, byCols, k, n), Int8, levels)
			}
		}
	})
}

func TestNarrowProductsOfEveryTypeAndLayout(t *testing.T) {
	eachWords(t, func(t *testing.T, levels float32) { checkTypesAndLayouts(t, onHeap, onHeap, levels) })
}

func checkTypesAndLayouts(t *testing.T, placeA, placeB placer, levels float32) {
	rng, sizes := newRand(), []int{1, 2, 3, 5, 8, 17, 32, 35, 64, 70}
	size := func() int { return sizes[rng.IntN(len(sizes))] }
	for _, typeB := range append(narrowTypes, array.Float32) {
		for lb := range layouts {
			if typeB.Size() == 1 && lb > byCols {
				break
			}
			for la := range layouts {
				for arithmetic := range Int8 + 1 {
					s := fitted(shape{size(), size(), size()}, typeB, lb)
					a := randomOperand(rng, placeA, floatTypes[rng.IntN(len(floatTypes))], la, s.m, s.k)
					checkNarrow(t, a, randomOperand(rng, placeB, typeB, lb, s.k, s.n), arithmetic, levels)
				}
			}
		}
	}
}

func TestNarrowProductsAcrossBlocksAndThreads(t *testing.T) {
	eachWords(t, func(t *testing.T, levels float32) {
		rng := newRand()
		for i, s := range []shape{{1, 2101, 150}, {3, 1100, 67}, {7, 4203, 21}, {101, 37, 290}, {9, 70, 2200}, {13, 1061, 70}} {
			for j, dtype := range narrowTypes {
				for _, l := range []layout{byRows, byCols} {
					s, arithmetic := fitted(s, dtype, l), []Arithmetic{BFloat16, Exact, Int8, Int8}[j]
					a, b := randomOperand(rng, onHeap, floatTypes[i%2], layout(i/2%2), s.m, s.k), randomOperand(rng, onHeap, dtype, l, s.k, s.n)
					var want []float32
					withThreads(1, func() { want = checkNarrow(t, a, b, arithmetic, levels) })
					withThreads(5, func() {
						c := rowMajor(make([]float32, len(want)), s.m, s.n)
						Multiply(parallel.NewWorker(), c, a, b, Method{Arithmetic: arithmetic})
						requireSame(t, c.Data, want, s, dtype, l)
					})
				}
			}
		}
	})
}

func TestFewRowsByNarrowRowsGiveTheBitsOfFloats(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		checkWidening(t, onHeap, []shape{{1, 1, 128}, {2, 7, 129}, {3, 531, 300}, {8, 33, 256}, {1, 2100, 140}, {5, 300, 1024}})
	})
}

func checkWidening(t *testing.T, place placer, shapes []shape) {
	w, rng := parallel.NewWorker(), newRand()
	for i, s := range shapes {
		for _, dtype := range floatTypes[1:] {
			a, b := randomOperand(rng, onHeap, array.Float32, layout(i%2), s.m, s.k), randomOperand(rng, place, dtype, []layout{byRows, paddedRows}[i/2%2], s.k, s.n)
			wide, want := rowMajor(make([]float32, s.k*s.n), s.k, s.n), rowMajor(uniform[float32](rng, s.m*s.n), s.m, s.n)
			got, method := relaid(want, byRows), Method{Accumulate: i%3 == 0}
			Widen(w, wide.Data, b)
			Multiply(w, want, a, wide.Operand(), method)
			Multiply(w, got, a, b, method)
			requireSame(t, got.Data, want.Data, s, dtype)
		}
	}
}

func TestFewRowsByNibblesInGroupsOfAnySize(t *testing.T) {
	eachWords(t, func(t *testing.T, levels float32) { checkNibbleGroups(t, onHeap, levels) })
}

func checkNibbleGroups(t *testing.T, place placer, levels float32) {
	const k = 768
	rng := newRand()
	for i, group := range []int{32, 64, 96, 128, 256, 384, 768} {
		m, n := 1+i%3, 8+i
		a, b := randomOperand(rng, onHeap, array.Float32, byRows, m, k), randomOperand(rng, onHeap, array.Uint8, byRows, n, k)
		scales := raw.As[float32](place(n * k / group * 4))
		copy(scales, uniform[float32](rng, len(scales)))
		b = Quantized(array.Uint8, unsafe.Slice((*byte)(b.Base), n*k/2), scales, n, k).T()
		checkNarrow(t, a, b, Exact, levels)
		checkNarrow(t, a, b, Int8, levels)
	}
}

func TestPackingKeepsTheBits(t *testing.T) {
	eachWords(t, func(t *testing.T, _ float32) {
		w, rng := parallel.NewWorker(), newRand()
		for i, s := range []shape{{5, 1, 1}, {7, 1131, 150}, {3, 129, 300}, {20, 600, 65}} {
			for _, arithmetic := range []Arithmetic{Exact, BFloat16} {
				a, b := randomOperand(rng, onHeap, array.Float32, byRows, s.m, s.k), randomOperand(rng, onHeap, array.Float32, layout(i%2), s.k, s.n)
				size := PackedLen[float32](s.k, s.n, arithmetic)
				whole, byParts := guarded(t, make([]float32, size)), guarded(t, make([]float32, size))
				Pack(w, whole, b, arithmetic)
				packed := Packed(byParts, s.k, s.n, arithmetic)
				for k := 0; k < s.k; k += PartSide {
					for j := 0; j < s.n; j += PartSide {
						PackPart[float32](w, packed, k, j, b.Part(k, j, min(PartSide, s.k-k), min(PartSide, s.n-j)), arithmetic)
					}
				}
				requireSame(t, raw.As[int32](byParts), raw.As[int32](whole), s, arithmetic)
				got, want := rowMajor(make([]float32, s.m*s.n), s.m, s.n), rowMajor(make([]float32, s.m*s.n), s.m, s.n)
				Multiply(w, want, a, b, Method{Arithmetic: arithmetic})
				Multiply(w, got, a, packed, Method{Arithmetic: arithmetic})
				requireSame(t, got.Data, want.Data, s, arithmetic)
			}
		}
	})
}

// Weights of 127 and −128 give the extremes of the high bytes of a split sum, and −126 large low
// bytes. 1,024 terms are a whole block, and up to four rows take no tiles.
func TestIntegerSumsDoNotSaturate(t *testing.T) {
	eachWords(t, func(t *testing.T, _ float32) {
		for _, k := range []int{1024, 5000} {
			for _, rows := range []span{{0, 6}, {0, 2}, {2, 3}} {
				checkExtremeSums(t, rows, k)
			}
		}
	})
}

func checkExtremeSums(t *testing.T, rows span, k int) {
	weights, values := []byte(nil), []int8{127, -128, -126, 1}
	for _, value := range values {
		weights = append(weights, slices.Repeat([]byte{byte(value)}, k)...)
	}
	a, c := rowMajor(slices.Repeat([]float32{1}, 6*k), 6, k), rowMajor(make([]float32, rows.n*len(values)), rows.n, len(values))
	Neg(a.row(1), a.row(1))
	a.row(2)[7], a.row(3)[7] = float32(math.NaN()), float32(math.Inf(1))
	clear(a.row(4))
	b := Quantized(array.Int8, weights, []float32{1, 1, 1, 1}, len(values), k).T()
	Multiply(parallel.NewWorker(), c, a.view(rows, span{0, k}).Operand(), b, Method{Arithmetic: Int8})
	for i, factor := range []float64{1, -1, math.NaN(), math.NaN(), 0, 1}[rows.start:rows.end()] {
		for j, value := range values {
			got, want := float64(c.row(i)[j]), factor*float64(value)*float64(k)
			if math.IsNaN(got-got) != math.IsNaN(want) || math.Abs(got-want) > 1e-6*math.Abs(want) {
				t.Errorf("%d terms, element (%d, %d): got %v, want %v", k, rows.start+i, j, got, want)
			}
		}
	}
}

func TestWholeNumbersMultiplyExactly(t *testing.T) {
	eachWords(t, func(t *testing.T, _ float32) {
		rng := newRand()
		for _, s := range []shape{{1, 1, 1}, {2, WholeTerms, 9}, {7, WholeTerms, 70}, {13, 37, 5}, {50, 333, 131}} {
			a, weights := rowMajor(make([]float32, s.m*s.k), s.m, s.k), make([]byte, s.n*s.k)
			for i := range a.Data {
				a.Data[i] = float32(rng.IntN(256) - 128)
			}
			for i := range weights {
				weights[i] = byte(rng.Uint32())
			}
			for k := range s.k { // the greatest sum
				a.Data[k], weights[k] = -128, 0x80
			}
			c := rowMajor(guarded(t, make([]float32, s.m*s.n)), s.m, s.n)
			b := Quantized(array.Int8, weights, slices.Repeat([]float32{1}, s.n), s.n, s.k).T()
			Multiply(parallel.NewWorker(), c, a.Operand(), b, Method{Arithmetic: Whole})
			for at, got := range c.Data {
				want := 0
				for k, x := range a.row(at / s.n) {
					want += int(x) * int(int8(weights[at%s.n*s.k+k]))
				}
				if float64(got) != float64(want) {
					t.Fatalf("%v: element %d is %v, want %d", s, at, got, want)
				}
			}
		}
	})
}

func TestWiden(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		rng := newRand()
		for _, dtype := range narrowTypes {
			for _, l := range []layout{byRows, byCols} {
				o, got := randomOperand(rng, onHeap, dtype, l, 192, 192), guarded(t, make([]float32, 192*192))
				Widen(parallel.NewWorker(), got, o)
				for i, x := range slices.Concat(rowsSeen(o, Exact)...) {
					if float64(got[i]) != x {
						t.Fatalf("%v in layout %d: element %d is %v, want %v", dtype, l, i, got[i], x)
					}
				}
			}
		}
	})
}

// A negator is an epilogue that counts the elements that it is given.
type negator struct {
	result Matrix[float32]
	count  atomic.Int64
}

func (n *negator) Touched(unsafe.Pointer, *[MaxTouched]Operand) int { return 0 }

func (n *negator) Finish(_ *parallel.Worker, _ unsafe.Pointer, p Piece) {
	if p.Data == n.result.address(p.Row, p.Col) && p.Stride == n.result.RowStride {
		n.count.Add(int64(p.Rows * p.Cols))
	}
	for i := range p.Rows {
		row := n.result.row(p.Row + i)[p.Col:][:p.Cols]
		Neg(row, row)
	}
}

func TestEpilogueSeesEachFinishedElementOnce(t *testing.T) {
	eachISA(t, func(t *testing.T) {
		w, rng := parallel.NewWorker(), newRand()
		for i, s := range append(largeShapes, shape{3, 0, 5}, shape{150, 70, 200}, shape{2, 64, 43}) {
			for _, dtype := range []array.DType{array.Float32, array.BFloat16} {
				a, b := randomOperand(rng, onHeap, array.Float32, byRows, s.m, s.k+1), randomOperand(rng, onHeap, dtype, layout(1-i%3/2), s.k+1, s.n)
				ReLU(MatrixOf[float32](a).Data, MatrixOf[float32](a).Data)
				a, b = a.Part(0, 0, s.m, s.k), b.Part(0, 0, s.k, s.n)
				want, n := rowMajor(make([]float32, s.m*s.n), s.m, s.n), &negator{result: rowMajor(make([]float32, s.m*s.n), s.m, s.n)}
				Multiply(w, want, a, b, Method{})
				Neg(want.Data, want.Data)
				withThreads(3, func() { Multiply(w, n.result, a, b, Method{Epilogue: Epilogue{Finisher: n, Cost: 1}}) })
				requireSame(t, n.result.Data, want.Data, s, dtype)
				if int(n.count.Load()) != s.m*s.n {
					t.Errorf("%v of %v: finished %d elements", s, dtype, n.count.Load())
				}
			}
		}
	})
}

// A canceller is an epilogue that cancels the run.
type canceller struct {
	done   chan struct{}
	pieces int
}

func (c *canceller) Touched(unsafe.Pointer, *[MaxTouched]Operand) int { return 0 }

func (c *canceller) Finish(*parallel.Worker, unsafe.Pointer, Piece) {
	if c.pieces++; c.pieces == 1 {
		close(c.done)
	}
}

func TestCancelledProductStopsAtTheNextChunk(t *testing.T) {
	const n = 300
	w, c, x := parallel.NewWorker(), &canceller{done: make(chan struct{})}, rowMajor(slices.Repeat([]float32{1}, n*n), n, n)
	parallel.SetJob(w, parallel.Job{Done: c.done})
	withThreads(1, func() {
		requirePanic(t, "cancelled", func() {
			Multiply(w, rowMajor(make([]float32, n*n), n, n), x.Operand(), x.Operand(), Method{Epilogue: Epilogue{Finisher: c}})
		})
	})
	if c.pieces != 1 {
		t.Errorf("%d pieces were computed", c.pieces)
	}
}

func TestNarrowProductsDoNotAllocate(t *testing.T) {
	w, rng := parallel.NewWorker(), newRand()
	for _, dtype := range narrowTypes {
		for _, m := range []int{1, 20} {
			c := rowMajor(make([]float32, m*70), m, 70)
			a, b := randomOperand(rng, onHeap, array.Float32, byCols, m, 96), randomOperand(rng, onHeap, dtype, byCols, 96, 70)
			if allocations := testing.AllocsPerRun(3, func() {
				for arithmetic := range Int8 + 1 {
					Multiply(w, c, a, b, Method{Arithmetic: arithmetic})
				}
			}); allocations != 0 {
				t.Errorf("%d rows by %v: %v allocations", m, dtype, allocations)
			}
		}
	}
}
