package fft_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/golden"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/nodes/fft"
)

func TestAgreesWithPyTorch(t *testing.T) {
	builders := map[string]golden.Builder{
		"fft": golden.Unary(fft.FFT), "ifft": golden.Unary(fft.IFFT), "rfft": golden.Unary(fft.RFFT),
		"abs": golden.Unary(fft.Abs), "mul": golden.Binary(fft.Mul),
		"stft": golden.Unary(func(x *graph.Node) *graph.Node {
			return fft.STFT(x, 8, fft.STFTOptions{Window: fft.Hann(x.Graph(), x.DType(), 8)})
		}),
		"stft_uncentred": golden.Binary(func(x, window *graph.Node) *graph.Node {
			return fft.STFT(x, 6, fft.STFTOptions{Hop: 4, Window: window, NoCentering: true})
		}),
	}
	for _, n := range []int{1, 2, 6, 7, 37} {
		builders[fmt.Sprint("irfft/", n)] = golden.Unary(func(x *graph.Node) *graph.Node { return fft.IRFFT(x, n) })
	}
	golden.Run(t, "fourier", builders)
}

func TestALongPrimeLengthFindsATone(t *testing.T) {
	const n, tone = 100_003, 1234
	g := graph.New()
	wave := nodes.Cos(nodes.Scale(nodes.Range(g, array.Float64, 0, n, 1), 2*math.Pi*tone/n))
	got, err := reprise.Eval(fft.Abs(fft.RFFT(wave)), nil)
	if err != nil {
		t.Fatal(err)
	}
	got.SetFloat(tone, got.Float(tone)-n/2.0)
	if off := floats.Norm(got.Float64s(), math.Inf(1)); !(off < 1e-6) {
		t.Errorf("the spectrum is off by %v", off)
	}
}

func TestBadShapesAreFaults(t *testing.T) {
	for i, f := range []func(*graph.Node) *graph.Node{
		fft.FFT, fft.IFFT, fft.Abs,
		func(x *graph.Node) *graph.Node { return fft.IRFFT(x, 4) },
		func(x *graph.Node) *graph.Node { return fft.STFT(x, 8, fft.STFTOptions{NoCentering: true}) },
		func(x *graph.Node) *graph.Node { return fft.STFT(x, 2, fft.STFTOptions{Window: x}) },
	} {
		for _, shape := range [][]int{{}, {3}, {2, 3}} {
			if g := graph.New(); f(g.Input("x", array.Float32, shape...)).Valid() || g.Err() == nil {
				t.Errorf("function %d takes the shape %v", i, shape)
			}
		}
	}
}

func ExampleRFFT() {
	signal := graph.New().Const(array.Vector(2.0, 1, 0, 1))
	fmt.Println(reprise.Eval(fft.Abs(fft.RFFT(signal)), nil))
	// Output: float64[3] [4 2 0] <nil>
}
