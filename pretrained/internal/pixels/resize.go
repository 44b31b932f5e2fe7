package pixels

import "math"

// A Filter weighs a pixel by its distance, up to its reach.
type Filter struct {
	reach float64
	weigh func(distance float64) float64
}

// Filters are by Pillow's numbers: Lanczos, bilinear and bicubic.
var Filters = map[int]Filter{
	1: {3, func(d float64) float64 { return sinc(d) * sinc(d/3) }},
	2: {1, func(d float64) float64 { return 1 - d }},
	3: {2, func(d float64) float64 {
		if d < 1 {
			return (1.5*d-2.5)*d*d + 1
		}
		return -0.5 * (((d-5)*d+8)*d - 4)
	}},
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}

// fractionBits is the precision of Pillow's fixed-point weights.
const fractionBits = 22

// taps returns the first of the pixels that make the i-th of a resized axis, and their weights.
func (f Filter) taps(i, from, to int) (first int, weights []int) {
	scale := float64(from) / float64(to)
	widening := max(scale, 1) // It is what keeps a shrunken image from aliasing.
	centre := (float64(i) + 0.5) * scale
	first = max(int(centre-f.reach*widening+0.5), 0)
	exact, total := make([]float64, min(int(centre+f.reach*widening+0.5), from)-first), 0.0
	for j := range exact {
		if distance := math.Abs(float64(first+j)-centre+0.5) / widening; distance < f.reach {
			exact[j] = f.weigh(distance)
		}
		total += exact[j]
	}
	for _, w := range exact {
		weights = append(weights, int(math.Round(w/total*(1<<fractionBits))))
	}
	return first, weights
}

// Resize resamples the rows and then the columns, and rounds to bytes after each.
func (p RGB) Resize(width, height int, f Filter) RGB {
	if width != p.Width {
		p = RGB{width, p.Height, f.resample(p.Bytes, p.Width, width, Channels)}
	}
	if height != p.Height {
		p = RGB{width, height, f.resample(p.Bytes, p.Height, height, width*Channels)}
	}
	return p
}

// resample changes the middle axis of [any, from, inner] bytes.
func (f Filter) resample(src []byte, from, to, inner int) []byte {
	outer := len(src) / from / inner
	dst := make([]byte, outer*to*inner)
	for i := range to {
		first, weights := f.taps(i, from, to)
		for o := range outer {
			for k := range inner {
				total, at := 1<<(fractionBits-1), (o*from+first)*inner+k
				for j, w := range weights {
					total += w * int(src[at+j*inner])
				}
				dst[(o*to+i)*inner+k] = clamp(total >> fractionBits)
			}
		}
	}
	return dst
}
