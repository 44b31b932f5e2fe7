// Package fft builds discrete Fourier transforms. A complex array is one of floats
// with a last axis of 2: the real part, and the imaginary one. Transforms run along
// the axis before that; move another there with nodes.MoveAxis.
//
// Results follow PyTorch's torch.fft, and can be differentiated to any order. The work is
// done in float64, in O(n log n) for any length. Mistakes are reported as in package nodes.
package fft

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// FFT returns the transform of a complex [..., n, 2] array: the sums of x[t]·exp(−2πi·k·t/n).
func FFT(x *graph.Node) *graph.Node { return graph.Apply(fftOp, forward, x) }

// IFFT undoes FFT.
func IFFT(x *graph.Node) *graph.Node {
	sums := graph.Apply(fftOp, inverse, x)
	return nodes.Scale(sums, 1/float64(sums.Dim(-2)))
}

// RFFT is FFT for a real [..., n] array. It returns [..., n/2+1, 2], since the other frequencies mirror those.
func RFFT(x *graph.Node) *graph.Node {
	return nodes.Slice(FFT(nodes.Stack(-1, x, nodes.ZerosLike(x))), -2, 0, x.Dim(-1)/2+1)
}

// IRFFT undoes RFFT for signals of length n.
func IRFFT(x *graph.Node, n int) *graph.Node {
	if x.Rank() < 2 || x.Dim(-1) != 2 || n < 1 || x.Dim(-2) != n/2+1 || !x.DType().IsFloat() {
		return graph.Fail("IRFFT", errors.Errorf("a signal of length %d has a spectrum of floats, [..., %d, 2]", n, n/2+1), x)
	}
	conjugate := nodes.Mul(x, nodes.Cast(x.Graph().Const(array.Vector(1.0, -1)), x.DType()))
	mirror := nodes.Flip(nodes.Slice(conjugate, -2, 1, (n+1)/2), -2)
	return nodes.Index(IFFT(nodes.Concat(-2, x, mirror)), -1, 0)
}

// Abs returns the magnitudes of a complex array. Its gradient at 0 is 0.
func Abs(x *graph.Node) *graph.Node {
	return nodes.Hypot(parts("Abs", x))
}

// Mul multiplies complex arrays, which broadcast.
func Mul(x, y *graph.Node) *graph.Node {
	a, b := parts("Mul", x)
	c, d := parts("Mul", y)
	return nodes.Stack(-1, nodes.Sub(nodes.Mul(a, c), nodes.Mul(b, d)), nodes.Add(nodes.Mul(a, d), nodes.Mul(b, c)))
}

func parts(name string, x *graph.Node) (re, im *graph.Node) {
	if x.Rank() == 0 || x.Dim(-1) != 2 {
		x = graph.Fail(name, errors.New("a complex array has a last axis of 2"), x)
	}
	return nodes.Index(x, -1, 0), nodes.Index(x, -1, 1)
}

// A direction is the sign of the exponent. Each is the transpose of the other.
type direction int

const forward, inverse direction = -1, 1

// IsInverse implements attr.Fourier.
func (d direction) IsInverse() bool { return d == inverse }

var fftOp *graph.Op

func init() {
	fftOp = graph.Register(graph.Op{
		Name: "fft",
		Shape: func(in []graph.Type, _ graph.Attrs) ([]graph.Type, error) {
			if shape, rank := in[0].Shape, len(in[0].Shape); rank < 2 || shape[rank-1] != 2 || shape[rank-2] == 0 || !in[0].DType.IsFloat() {
				return nil, errors.New("the operand must be floats of shape [..., n, 2], with n at least 1; RFFT takes a real signal")
			}
			return in, nil
		},
		Prepare: func(c *graph.Call) func(*graph.Call) error {
			if c.In[0].DType == array.Float32 {
				return prepare[float32](c)
			}
			return prepare[float64](c)
		},
		Backward: func(b *graph.Backward) []*graph.Node {
			return []*graph.Node{graph.Apply(fftOp, -b.Attrs.(direction), b.Grad[0])}
		},
		Batch: func(b *graph.Batch) []*graph.Node { return []*graph.Node{graph.Apply(fftOp, b.Node.Attrs(), b.In[0])} },
		Cost:  func(n *graph.Node) float64 { return 10 * float64(n.Shape().Size()) * math.Log2(float64(n.Dim(-2))) },
	})
}
