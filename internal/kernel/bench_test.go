package kernel

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/parallel"
)

// A form says whether a and b are row-major (N), transposed (T) or packed (P).
var benchmarkProducts = []struct {
	form string
	shape
}{
	{"NN", shape{1024, 1024, 1024}}, {"NT", shape{1024, 1024, 1024}}, {"TN", shape{1024, 1024, 1024}},
	{"NN", shape{511, 777, 333}},
	// Recurrent layers.
	{"NP", shape{32, 256, 1024}}, {"NP", shape{32, 1024, 256}}, {"NN", shape{32, 256, 1024}}, {"NT", shape{32, 256, 1024}},
	// Linear layers and their gradients.
	{"NT", shape{128, 784, 512}}, {"NN", shape{128, 512, 784}}, {"TN", shape{512, 128, 784}}, {"TN", shape{1024, 2048, 256}},
	{"NT", shape{1024, 128, 384}}, {"TN", shape{384, 1024, 128}}, {"NT", shape{2048, 256, 96}}, {"TN", shape{96, 2048, 256}},
	// After a ReLU: in lower case, half of a is zeros.
	{"nT", shape{128, 512, 256}}, {"NT", shape{128, 512, 256}}, {"nN", shape{128, 256, 512}}, {"tN", shape{512, 128, 784}},
	{"nT", shape{33, 1001, 301}}, {"NT", shape{33, 1001, 301}}, {"nN", shape{1024, 1024, 1024}},
	// Convolutions.
	{"NP", shape{196, 288, 64}}, {"NP", shape{784, 9, 32}}, {"TN", shape{288, 12544, 64}}, {"TN", shape{9, 50176, 32}},
	// Attention, and small layers.
	{"NT", shape{128, 32, 128}}, {"NN", shape{128, 128, 32}}, {"TN", shape{128, 128, 32}},
	{"NN", shape{32, 64, 64}}, {"NT", shape{32, 64, 64}}, {"TN", shape{64, 32, 64}}, {"NT", shape{128, 512, 10}}, {"NN", shape{4, 4, 8}},
	// Batches of one and a few.
	{"NN", shape{1, 256, 256}}, {"NT", shape{1, 256, 256}}, {"NP", shape{1, 256, 256}},
	{"NN", shape{1, 2048, 2048}}, {"NT", shape{1, 2048, 2048}}, {"NP", shape{1, 2048, 2048}},
	{"NN", shape{4, 1024, 1024}}, {"NT", shape{4, 1024, 1024}},
}

func BenchmarkGemm(b *testing.B) {
	for _, p := range benchmarkProducts {
		b.Run(fmt.Sprintf("%s/%dx%dx%d", p.form, p.m, p.k, p.n), func(b *testing.B) { benchmarkProduct[float32](b, p.form, p.shape) })
	}
}

func BenchmarkGemmFloat64(b *testing.B) { benchmarkProduct[float64](b, "NN", shape{1024, 1024, 1024}) }

// productRunner returns a function that computes one product of random matrices.
func productRunner[T array.Float](form string, s shape) func() {
	w, rng := parallel.NewWorker(), newRand()
	operand := func(form byte, rows, cols int) Matrix[T] {
		if form == 'T' {
			return rowMajor(uniform[T](rng, rows*cols), cols, rows).T()
		}
		return rowMajor(uniform[T](rng, rows*cols), rows, cols)
	}
	c, a, b := operand('N', s.m, s.n), operand(strings.ToUpper(form)[0], s.m, s.k), operand(form[1], s.k, s.n)
	if form != strings.ToUpper(form) {
		ReLU(a.Data, a.Data)
	}
	if form[1] != 'P' {
		return func() { Gemm(w, c, a, b, false) }
	}
	packed := make([]T, PackedLen[T](s.k, s.n, Exact))
	Pack(w, packed, b.Operand(), Exact)
	return func() { gemmPacked(w, c, a, packed, false) }
}

func benchmarkProduct[T array.Float](b *testing.B, form string, s shape) {
	run := productRunner[T](form, s)
	run()
	for b.Loop() {
		run()
	}
	b.ReportMetric(2*float64(s.m)*float64(s.k)*float64(s.n)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}

func BenchmarkLoops(b *testing.B)        { benchmarkLoops[float32](b) }
func BenchmarkLoopsFloat64(b *testing.B) { benchmarkLoops[float64](b) }

func benchmarkLoops[T array.Float](b *testing.B) {
	loops := exactLoops[T]()
	maps.Copy(loops, approximateLoops[T]())
	loops["Sum"] = ofOne(func(dst, x []T) { dst[0] = Sum(x) })
	loops["MaxOf"] = ofOne(func(dst, x []T) { dst[0] = MaxOf(x) })
	loops["MaxAbs"] = ofOne(func(dst, x []T) { dst[0] = MaxAbs(x) })
	loops["Dot"] = ofTwo(func(dst, x, y []T) { dst[0] = Dot(x, y) })
	for _, name := range slices.Sorted(maps.Keys(loops)) {
		for _, n := range []int{32, 1024} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				rng, loop := newRand(), loops[name]
				dst, x, y := make([]T, n), uniform[T](rng, n), uniform[T](rng, n)
				for b.Loop() {
					loop(dst, x, y, y)
				}
			})
		}
	}
}

func BenchmarkMixedLoops(b *testing.B) {
	const n = 1024
	for _, l := range mixedLoops() {
		b.Run(l.name, func(b *testing.B) {
			dst, x, cond := make([]byte, n*l.resultSize), l.draw(newRand(), n), drawBools(newRand(), n)
			for b.Loop() {
				l.run(dst, x, x, cond)
			}
		})
	}
}

func BenchmarkTranspose(b *testing.B) {
	for _, n := range []int{64, 1000, 1024} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			dst, src := make([]float32, n*n), uniform[float32](newRand(), n*n)
			b.SetBytes(int64(4 * n * n))
			for b.Loop() {
				Transpose(dst, src, n, n, n, n)
			}
		})
	}
}
