package window

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/parallel"
	"github.com/reprise-ml/reprise/internal/raw"
)

func axisOf(in, size, stride, dilation, pad, padEnd int) Axis {
	return Axis{in, (in+pad+padEnd-(size-1)*dilation-1)/stride + 1, size, stride, dilation, pad}
}

func square(in, size, stride, pad int) *Window {
	a := axisOf(in, size, stride, 1, pad, pad)
	return New([]Axis{a, a})
}

func randomWindow(rng *rand.Rand) *Window {
	axes := make([]Axis, 1+rng.IntN(3))
	for i := range axes {
		size, dilation := 1+rng.IntN(3), 1+rng.IntN(2)
		axes[i] = axisOf((size-1)*dilation+1+rng.IntN(12/len(axes)), size, 1+rng.IntN(3), dilation, rng.IntN(size), rng.IntN(size))
	}
	return New(axes)
}

// eachTap visits what the definition of a window pairs.
func eachTap(w *Window, images int, visit func(out, tap, in int)) {
	for out := range images * w.out {
	taps:
		for tap := range w.taps {
			in, step, o, t := out/w.out*w.in, 1, out, tap
			for _, a := range slices.Backward(w.axes) {
				i := o%a.Out*a.Stride + t%a.Size*a.Dilation - a.Pad
				if i < 0 || i >= a.In {
					continue taps
				}
				in, step, o, t = in+i*step, step*a.In, o/a.Out, t/a.Size
			}
			visit(out, tap, in)
		}
	}
}

func normal[T array.Float](rng *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(rng.NormFloat64())
	}
	return x
}

func poisoned[T array.Float](n int) []T { return slices.Repeat([]T{T(math.NaN())}, n) }

// convData are the operands of the three convolutions.
type convData[T array.Float] struct {
	Conv[T]
	x, g, weight, bias, inputBias []T
	narrow                        bool // whether x and g are passed as bfloat16
}

func newConvData[T array.Float](rng *rand.Rand, c Conv[T]) convData[T] {
	return convData[T]{
		c, normal[T](rng, c.Images*c.in*c.In), normal[T](rng, c.Images*c.out*c.Out),
		normal[T](rng, c.patchLen()*c.Out), normal[T](rng, c.Out), normal[T](rng, c.In), false,
	}
}

// results returns y, dx, dWeight and dBias.
func (d convData[T]) results() [][]T {
	w := parallel.NewWorker()
	r := [][]T{poisoned[T](len(d.g)), poisoned[T](len(d.x)), poisoned[T](len(d.weight)), poisoned[T](d.Out)}
	x, g := Input[T]{Data: d.x}, Input[T]{Data: d.g}
	if d.narrow {
		x, g = narrowed(d.x), narrowed(d.g)
	}
	weight := Weight{unsafe.Pointer(&d.weight[0]), array.DTypeOf[T]()}
	d.Forward(w, r[0], x, weight, d.bias, kernel.Sequel{})
	d.Transposed(w, r[1], g, weight, d.inputBias)
	d.WeightGrad(w, r[2], r[3], x, g)
	return r
}

func narrowed[T array.Float](x []T) Input[T] {
	halves := make([]uint16, len(x))
	kernel.ToBFloat16(halves, raw.As[float32](x))
	return Input[T]{BFloat16: halves}
}

func (d convData[T]) definition() [][]float64 {
	y, dx := make([]float64, len(d.g)), make([]float64, len(d.x))
	dWeight, dBias := make([]float64, len(d.weight)), make([]float64, d.Out)
	for i, g := range d.g {
		y[i] = float64(d.bias[i%d.Out])
		dBias[i%d.Out] += float64(g)
	}
	for i := range dx {
		dx[i] = float64(d.inputBias[i%d.In])
	}
	width := d.In / d.Groups
	eachTap(d.Window, d.Images, func(out, tap, in int) {
		for o := range d.Out {
			first := in*d.In + o/(d.Out/d.Groups)*width
			for c := range width {
				i, j, k := first+c, out*d.Out+o, (o*width+c)*d.taps+tap
				y[j] += float64(d.x[i]) * float64(d.weight[k])
				dx[i] += float64(d.g[j]) * float64(d.weight[k])
				dWeight[k] += float64(d.x[i]) * float64(d.g[j])
			}
		}
	})
	return [][]float64{y, dx, dWeight, dBias}
}

// requireClose measures errors against the greatest of the right values.
func requireClose[T array.Float](t *testing.T, what string, got []T, want []float64, tolerance float64) {
	t.Helper()
	limit := tolerance * max(slices.Max(want), -slices.Min(want), 1)
	for i, v := range want {
		if off := math.Abs(float64(got[i]) - v); off > limit || math.IsNaN(off) {
			t.Fatalf("%s: element %d is %v, want %v", what, i, got[i], v)
		}
	}
}

func checkConv[T array.Float](t *testing.T, rng *rand.Rand, c Conv[T], tolerance float64) {
	t.Helper()
	d := newConvData(rng, c)
	got := d.results()
	for i, want := range d.definition() {
		what := fmt.Sprintf("result %d of %v, %d images, %d to %d channels in %d groups", i, c.axes, c.Images, c.In, c.Out, c.Groups)
		requireClose(t, what, got[i], want, tolerance)
	}
}

func TestConvolutionsMatchTheDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		w, images, groups := randomWindow(rng), 1+rng.IntN(5), 1+rng.IntN(3)
		in, out := groups*(1+rng.IntN(9)), groups*(1+rng.IntN(9))
		if i%4 == 0 {
			groups, out = in, in
		}
		checkConv(t, rng, Conv[float32]{w, images, in, out, groups, kernel.Exact}, 2e-6)
		checkConv(t, rng, Conv[float64]{w, images, in, out, groups, kernel.Exact}, 1e-14)
	}
	for _, c := range []Conv[float32]{
		{square(15, 1, 1, 0), 3, 24, 18, 2, kernel.Exact}, {square(28, 3, 1, 1), 6, 1, 32, 1, kernel.Exact}, {square(21, 3, 2, 1), 9, 20, 20, 20, kernel.Exact},
	} {
		checkConv(t, rng, c, 2e-6)
	}
}

func TestWinogradMatchesTheDefinition(t *testing.T) {
	if !kernel.FastTransforms[float32]() {
		t.Skip("this instruction set does not use Winograd's algorithm")
	}
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 12 {
		axis := func() Axis { return axisOf(8+rng.IntN(5), 3, 1, 1, rng.IntN(5), rng.IntN(5)) }
		c := Conv[float32]{New([]Axis{axis(), axis()}), 4, 16 + rng.IntN(9), 16 + rng.IntN(9), 1, kernel.Exact}
		switch i {
		case 0:
			c.In, c.Out = 70, 65
		case 2: // Its batches are shared, and there are two.
			c.In, c.Out, c.Images = 130, 127, 400/c.tiling().tiles()*c.Images+c.Images
		}
		if !c.suitsWinograd() {
			t.Fatalf("%v is not Winograd's", c.axes)
		}
		checkConv(t, rng, c, 2e-6)
		if i%4 == 1 {
			checkConv(t, rng, Conv[float64](c), 1e-14)
		}
	}
}

func TestRoundedConvolutions(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for i := range 60 {
		groups := 1 + rng.IntN(2)
		c := Conv[float32]{randomWindow(rng), 1 + rng.IntN(5), groups * (2 + rng.IntN(9)), groups * (1 + rng.IntN(9)), groups, kernel.BFloat16}
		if winograd := [][2]int{{17, 70}, {77, 70}, {18, 21}, {132, 130}}; i < len(winograd) {
			c = Conv[float32]{square(9, 3, 1, 1), 4, winograd[i][0], winograd[i][1], 1, kernel.BFloat16}
		}
		tolerance := 2e-6
		if c.suitsWinograd() { // It rounds the transforms too.
			tolerance = 1e-2
		}
		d := newConvData(rng, c)
		unrounded := d.results()
		for _, x := range [][]float32{d.x, d.g, d.weight} {
			kernel.RoundToBFloat16(x, x)
		}
		d.narrow = true
		got := d.results()
		for j, want := range d.definition() {
			requireClose(t, fmt.Sprint("narrow ", c.axes), got[j], want, tolerance)
			if j < 3 { // The bias has no product.
				requireClose(t, fmt.Sprint("wide ", c.axes), unrounded[j], want, tolerance)
			}
		}
	}
}

func TestConvolutionsRepeatAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rng := rand.New(rand.NewPCG(5, 6))
	for _, c := range []Conv[float32]{
		{square(14, 3, 1, 1), 8, 16, 24, 1, kernel.Exact}, {square(19, 3, 2, 1), 8, 12, 24, 1, kernel.Exact}, {square(14, 3, 1, 1), 16, 32, 32, 32, kernel.Exact}, {square(9, 5, 1, 2), 1, 96, 64, 1, kernel.Exact},
		{square(13, 5, 1, 2), 1, 96, 200, 1, kernel.Exact}, {square(14, 3, 1, 1), 8, 96, 80, 1, kernel.BFloat16},
	} {
		d := newConvData(rng, c)
		runtime.GOMAXPROCS(1)
		want := d.results()
		for _, threads := range []int{2, 8} {
			runtime.GOMAXPROCS(threads)
			if !slices.EqualFunc(d.results(), want, slices.Equal) {
				t.Errorf("%v gives other bits on %d threads", c.axes, threads)
			}
		}
	}
}

func TestPoolsMatchTheDefinition(t *testing.T) {
	rng, worker := rand.New(rand.NewPCG(7, 8)), parallel.NewWorker()
	for range 200 {
		p := Pool[float32]{randomWindow(rng), 1 + rng.IntN(4), 1 + rng.IntN(70)}
		x, g := normal[float32](rng, p.Images*p.in*p.Channels), normal[float32](rng, p.Images*p.out*p.Channels)
		for i := range x {
			x[i] = float32(int(x[i])) // many ties
		}
		sums, spread, routed := make([]float64, len(g)), make([]float64, len(x)), make([]float64, len(x))
		first := slices.Repeat([]int{-1}, len(g))
		eachTap(p.Window, p.Images, func(out, _, in int) {
			for c := range p.Channels {
				i, j := in*p.Channels+c, out*p.Channels+c
				sums[j], spread[i] = sums[j]+float64(x[i]), spread[i]+float64(g[j])
				if first[j] < 0 || x[i] > x[first[j]] {
					first[j] = i
				}
			}
		})
		y, dx, places := poisoned[float32](len(g)), poisoned[float32](len(x)), make([]int64, len(g))
		Sum(worker, p, y, x)
		requireClose(t, "sum", y, sums, 0)
		SumGrad(worker, p, dx, g)
		requireClose(t, "gradient of the sum", dx, spread, 1e-6)

		Max(worker, p, y, x)
		ArgMax(worker, p, places, x, y)
		for j, i := range first {
			if y[j] != x[i] || int(places[j]) != i/p.Channels%p.in {
				t.Fatalf("%v: output %d is %v from %d, want %v from %d", p.axes, j, y[j], places[j], x[i], i/p.Channels%p.in)
			}
			routed[i] += float64(g[j])
		}
		MaxGrad(worker, p, dx, x, y, g)
		requireClose(t, "gradient of the maximum", dx, routed, 1e-6)
	}
}

func TestLargeConvolutionsHaveATaskForEachOfManyThreads(t *testing.T) {
	const threads = 16
	rng := rand.New(rand.NewPCG(9, 10))
	for _, c := range []Conv[float32]{
		{square(28, 3, 1, 1), 4, 32, 64, 1, kernel.Exact}, {square(7, 3, 1, 1), 4, 256, 256, 1, kernel.Exact}, {square(28, 3, 2, 1), 4, 32, 64, 1, kernel.Exact},
	} {
		if !c.suitsWinograd() { // A direct gradient of the input is shared out by whole images.
			c.Images = threads
		}
		d := newConvData(rng, c)
		var split [][]float32
		census := parallel.TakeCensus(threads, func() { split = d.results() })
		products := 0
		for kind, tally := range census.Loops {
			if regexp.MustCompile(`winograd|patch|Products|grid`).MatchString(kind) {
				if products += tally.Loops; tally.Tasks < threads*tally.Loops {
					t.Errorf("%v: %d loops of %s have %d tasks", c.axes, tally.Loops, kind, tally.Tasks)
				}
			}
		}
		if products < 3 || !slices.EqualFunc(split, d.results(), slices.Equal) {
			t.Errorf("%v: only %d products were split, or the results differ", c.axes, products)
		}
	}
}
