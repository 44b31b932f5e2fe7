package fft

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// STFTOptions are the settings of STFT.
type STFTOptions struct {
	_ sealed.Growable

	// Hop is the distance from one frame to the next. Zero means a quarter of their size.
	Hop int
	// Window multiplies each frame. A shorter one is centred among zeros. Nil means ones.
	Window *graph.Node
	// NoCentering starts frame t at sample t·Hop. By default it is centred there, and
	// the signal is reflected at its ends.
	NoCentering bool
}

// Format implements fmt.Formatter.
func (o STFTOptions) Format(f fmt.State, verb rune) { sealed.Format(f, verb, o) }

// STFT is PyTorch's stft: the RFFT of frames of size samples of the last axis. It
// returns [..., size/2+1, frames, 2].
func STFT(x *graph.Node, size int, options STFTOptions) *graph.Node {
	hop, window := cmp.Or(options.Hop, max(size/4, 1)), options.Window
	switch {
	case size < 1 || hop < 1 || x.Rank() == 0:
		return graph.Fail("STFT", errors.Errorf("it needs a signal, and a size and a hop of 1 or more, not %d and %d", size, hop), x)
	case window != nil && (window.Rank() != 1 || window.Dim(0) > size):
		return graph.Fail("STFT", errors.Errorf("the window must be a vector of at most %d samples", size), x, window)
	case !options.NoCentering:
		x = nodes.Pad(x, nodes.PadOptions{Before: []int{size / 2}, After: []int{size / 2}, Mode: nodes.PadReflect})
	}
	if x.Dim(-1) < size {
		return graph.Fail("STFT", errors.Errorf("the signal is shorter than a frame of %d samples", size), x)
	}
	starts := nodes.Range(x.Graph(), array.Int64, 0, float64(x.Dim(-1)-size+1), float64(hop))
	frames := nodes.Gather(x, -1, nodes.Add(nodes.Unsqueeze(starts, 1), nodes.Range(x.Graph(), array.Int64, 0, float64(size), 1)))
	if window != nil {
		missing := size - window.Dim(0)
		frames = nodes.Mul(frames, nodes.Pad(window, nodes.PadOptions{Before: []int{missing / 2}, After: []int{missing - missing/2}}))
	}
	return nodes.SwapAxes(RFFT(frames), -3, -2)
}

// Hann returns the periodic Hann window of n samples.
func Hann(g *graph.Graph, dtype array.DType, n int) *graph.Node {
	if n < 2 || !dtype.IsFloat() {
		return g.Fail("Hann", errors.Errorf("it needs a type of floats and two samples or more, not %v and %d", dtype, n))
	}
	return nodes.Cast(nodes.Square(nodes.Sin(nodes.Scale(nodes.Range(g, array.Float64, 0, float64(n), 1), math.Pi/float64(n)))), dtype)
}
