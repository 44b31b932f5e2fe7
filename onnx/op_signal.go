package onnx

import (
	"math"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/nodes/fft"
)

func init() {
	register("", table{
		"BlackmanWindow":  cosineWindow(0.42, 0.5, 0.08),
		"DFT":             one("input dft_length?! axis?!", "axis inverse onesided", dft),
		"HammingWindow":   cosineWindow(25.0/46, 21.0/46, 0),
		"HannWindow":      cosineWindow(0.5, 0.5, 0),
		"MelWeightMatrix": one("num_mel_bins! dft_length! sample_rate! lower_edge_hertz! upper_edge_hertz!", "output_datatype", melWeights),
		"STFT":            one("signal frame_step! window? frame_length?!", "onesided", stft),
	})
}

// cosineWindow makes the window a₀ − a₁·cos(φ) + a₂·cos(2φ).
func cosineWindow(a0, a1, a2 float64) *operator {
	return one("size!", "output_datatype periodic", func(n *Node) *graph.Node {
		size := n.constantInt(0, 0)
		period := size
		if n.Int("periodic", 1) == 0 {
			period--
		}
		return n.typed("output_datatype", array.Float32, func(array.DType) *graph.Node {
			angle := nodes.Scale(cast(along(n.Graph(), size, 0), array.Float64), 2*math.Pi/float64(period))
			return nodes.Add(affine(nodes.Cos(angle), -a1, a0), nodes.Scale(nodes.Cos(nodes.Scale(angle, 2)), a2))
		})
	})
}

// spectrum transforms a real [..., n, 1] or a complex [..., n, 2] signal.
func (n *Node) spectrum(x *graph.Node, onesided bool) *graph.Node {
	if onesided && n.expect(x.Dim(-1) == 1, "a one-sided transform needs a real signal") {
		return fft.RFFT(nodes.Squeeze(x, -1))
	}
	return fft.FFT(n.complex(x))
}

func (n *Node) complex(x *graph.Node) *graph.Node {
	n.expect(x.Dim(-1) == 1 || x.Dim(-1) == 2, "the last axis must have length 1 for a real signal, or 2 for a complex one")
	return withLength(x, -1, 2)
}

// withLength cuts an axis, which counts from the end, or extends it with zeros.
func withLength(x *graph.Node, axis, length int) *graph.Node {
	if x.Dim(axis) == length {
		return x
	}
	after := make([]int, -axis)
	after[0] = length - x.Dim(axis)
	return nodes.Pad(x, nodes.PadOptions{After: after})
}

func dft(n *Node) *graph.Node {
	x, axis := n.Input(0), n.constantInt(2, -2)
	if n.Opset() < 20 {
		axis = n.Int("axis", 1)
	}
	axis = n.axis(axis, x.Rank())
	length, inverse, onesided := x.Dim(axis), n.flag("inverse"), n.flag("onesided")
	if inverse && onesided {
		length = 2 * (length - 1)
	}
	length = n.constantInt(1, length)
	if !n.expect(axis < x.Rank()-1 && length > 0, "the length must be positive, and the axis must not be the last") || !n.hasRoom(length) {
		return nil
	}
	switch x = nodes.MoveAxis(x, axis, -2); {
	case inverse && onesided:
		x = nodes.Unsqueeze(fft.IRFFT(withLength(n.complex(x), -2, length/2+1), length), -1)
	case inverse:
		x = fft.IFFT(withLength(n.complex(x), -2, length))
	default:
		x = n.spectrum(withLength(x, -2, length), onesided)
	}
	return nodes.MoveAxis(x, -2, axis)
}

func stft(n *Node) *graph.Node {
	x, window, g := n.Input(0), n.Input(2), n.Graph()
	if x.Rank() == 2 { // as PyTorch exports a real signal
		x = nodes.Unsqueeze(x, -1)
	}
	size := x.Dim(1)
	if window != nil {
		size = window.Dim(0)
	}
	size, hop := n.constantInt(3, size), n.constantInt(1, 1)
	if !n.expect(x.Rank() == 3 && hop > 0 && size > 0 && size <= x.Dim(1), "the signal must be [batch, samples, 1 or 2] and hold a frame, and the step must be positive") {
		return nil
	}
	starts := nodes.Scale(along(g, (x.Dim(1)-size)/hop+1, 1), float64(min(hop, x.Dim(1))))
	frames := nodes.Gather(x, 1, nodes.Add(starts, along(g, size, 0)))
	if window != nil {
		frames = nodes.Mul(frames, nodes.Reshape(window, size, 1))
	}
	return n.spectrum(frames, n.Int("onesided", 1) != 0)
}

// melWeights makes triangles whose corners are whole bins of the spectrum.
func melWeights(n *Node) *graph.Node {
	bands, length, rate := n.constantInt(0, 0), n.constantInt(1, 0), n.constantInt(2, 0)
	bins := length/2 + 1
	if !n.expect(bands > 0 && length > 0 && rate > 0, "the number of bands, the length and the rate must be positive") || !n.hasRoom(bins, bands) {
		return nil
	}
	low, high := math.Log1p(n.constantFloat(3, 0)/700), math.Log1p(n.constantFloat(4, 0)/700)
	corner := func(i int) float64 {
		hertz := 700 * math.Expm1(low+float64(i)*(high-low)/float64(bands+2))
		return math.Floor(float64(length+1) * hertz / float64(rate))
	}
	if !n.expect(corner(0) >= 0 && low <= high && corner(bands+1) <= float64(bins), "the edges must rise, from 0 to half the sample rate at most") {
		return nil
	}
	weights := array.Zeros(array.Float64, bins, bands)
	for band := range bands {
		left, peak, right := int(corner(band)), int(corner(band+1)), int(corner(band+2))
		for bin := left; bin < min(max(right, peak+1), bins); bin++ {
			weight := 1.0
			if bin < peak {
				weight = float64(bin-left) / float64(peak-left)
			} else if bin > peak {
				weight = float64(right-bin) / float64(right-peak)
			}
			weights.SetFloat(bin*bands+band, weight)
		}
	}
	return n.typed("output_datatype", array.Float32, func(array.DType) *graph.Node { return n.Graph().Const(weights) })
}
