package fft

import (
	"math"
	"math/bits"
	"math/cmplx"
	"sync"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// partSize is how many points one part of a parallel transform takes.
const partSize = 1 << 12

func prepare[T array.Float](c *graph.Call) func(*graph.Call) error {
	n := c.In[0].Shape[len(c.In[0].Shape)-2]
	plans := &sync.Pool{New: func() any { return newPlan(n) }}
	// The inverse is the conjugate of the transform of the conjugate.
	sign, perPart := -float64(c.Attrs.(direction)), 2*n*mathx.CeilDiv(partSize, n)
	return func(c *graph.Call) error {
		dst, src := graph.Data[T](c.Out[0]), graph.Data[T](c.In[0])
		graph.Parallel(c.Worker, mathx.CeilDiv(len(src), perPart), graph.TaskFunc(func(_ *graph.Worker, part int) {
			p := plans.Get().(*plan)
			defer plans.Put(p)
			for at := part * perPart; at < min((part+1)*perPart, len(src)); at += 2 * n {
				for i := range n {
					p.points[i] = complex(float64(src[at+2*i]), sign*float64(src[at+2*i+1]))
				}
				for i, v := range p.transform(n) {
					dst[at+2*i], dst[at+2*i+1] = T(real(v)), T(sign*imag(v))
				}
			}
		}))
		return nil
	}
}

// A plan transforms one signal at a time.
type plan struct {
	fft    *fourier.CmplxFFT
	points []complex128
	// These are set for Bluestein's method, which makes the transform a convolution of a better length.
	chirp, filter []complex128
}

func newPlan(n int) *plan {
	if hasSmallFactors(n) {
		return &plan{fft: fourier.NewCmplxFFT(n), points: make([]complex128, n)}
	}
	length := 1 << bits.Len(uint(2*n-2))
	p := &plan{fourier.NewCmplxFFT(length), make([]complex128, length), make([]complex128, n), make([]complex128, length)}
	for i := range p.chirp {
		p.chirp[i] = cmplx.Rect(1, -math.Pi*float64(i*i%(2*n))/float64(n))
		p.filter[i] = cmplx.Conj(p.chirp[i]) / complex(float64(length), 0)
		p.filter[(length-i)%length] = p.filter[i]
	}
	p.fft.Coefficients(p.filter, p.filter)
	return p
}

// hasSmallFactors reports whether Gonum is fast for n: it takes time n·p for each prime factor p.
func hasSmallFactors(n int) bool {
	const greatest = 31
	for factor := 2; factor <= greatest; factor++ {
		for n%factor == 0 {
			n /= factor
		}
	}
	return n == 1
}

// transform replaces the first n points, and returns them.
func (p *plan) transform(n int) []complex128 {
	if p.chirp == nil {
		return p.fft.Coefficients(p.points, p.points)
	}
	clear(p.points[n:])
	cmplxs.Mul(p.points[:n], p.chirp)
	cmplxs.Mul(p.fft.Coefficients(p.points, p.points), p.filter)
	cmplxs.Mul(p.fft.Sequence(p.points, p.points)[:n], p.chirp)
	return p.points[:n]
}
