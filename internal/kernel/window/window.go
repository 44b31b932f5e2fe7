// Package window computes convolution and pooling, and their gradients, over
// any number of spatial axes. Arrays are contiguous [images, spatial..., channels],
// so that every vector loop runs along the channels. Work and sums are cut by
// shape alone, so results do not depend on the number of threads.
package window

import (
	"slices"

	"github.com/reprise-ml/reprise/internal/mathx"
)

// An Axis says how a window slides along one spatial axis: tap t of output
// position o reads input position o·Stride + t·Dilation − Pad, if that exists.
type Axis struct{ In, Out, Size, Stride, Dilation, Pad int }

// within returns the range of i in [0, n) for which start + i·step is in [low, high).
func within(start, step, n, low, high int) (from, to int) {
	from = min(mathx.CeilDiv(max(low-start, 0), step), n)
	return from, max(min(mathx.CeilDiv(max(high-start, 0), step), n), from)
}

// TapsWithin returns how many taps of an output position lie in the input positions [low, high).
func (a Axis) TapsWithin(out, low, high int) int {
	from, to := within(out*a.Stride-a.Pad, a.Dilation, a.Size, low, high)
	return to - from
}

// A Window is the geometry of a convolution or a pooling. Positions and taps
// are counted in row-major order, and a line is the positions along the last axis.
type Window struct {
	axes          []Axis
	last          Axis
	in, out, taps int  // in one image
	padded        bool // whether any tap falls outside the input

	// lines has, for each output line and each tap of the outer axes, the input line, or -1.
	lines []int
	// spans has one element for each tap of the last axis. joined covers the same with fewer, wider ones.
	spans, joined []span
	// stretches divide a line where its taps change. Some may have none.
	stretches []span
}

// A span is the outputs [from, to) of a line, for which the taps from tap on all exist.
type span struct{ tap, taps, from, to int }

// New returns the window with these axes, of which there is one at least.
func New(axes []Axis) *Window {
	w := &Window{axes: axes, last: axes[len(axes)-1], in: 1, out: 1, taps: 1, lines: []int{0}}
	for i, a := range axes {
		if i < len(axes)-1 {
			w.lines = extendLines(w.lines, w.taps, a)
		}
		w.in, w.out, w.taps = w.in*a.In, w.out*a.Out, w.taps*a.Size
		w.padded = w.padded || a.Pad > 0 || a.TapsWithin(a.Out-1, 0, a.In) < a.Size
	}
	for t := range w.last.Size {
		from, to := within(t*w.last.Dilation-w.last.Pad, w.last.Stride, w.last.Out, 0, w.last.In)
		w.spans = append(w.spans, span{t, 1, from, to})
	}
	if w.joined, w.stretches = w.spans, stretchesOf(w.last); w.last.Dilation == 1 {
		w.joined = slices.DeleteFunc(slices.Clone(w.stretches), func(s span) bool { return s.taps == 0 })
	}
	return w
}

func stretchesOf(a Axis) (spans []span) {
	for out := range a.Out {
		first, end := within(out*a.Stride-a.Pad, a.Dilation, a.Size, 0, a.In)
		if last := len(spans) - 1; last >= 0 && spans[last] == (span{first, end - first, spans[last].from, out}) {
			spans[last].to++
		} else {
			spans = append(spans, span{first, end - first, out, out + 1})
		}
	}
	return spans
}

// extendLines adds an inner axis to a table of lines that has the given taps.
func extendLines(lines []int, taps int, a Axis) []int {
	longer := make([]int, 0, len(lines)*a.Out*a.Size)
	for outer := range slices.Chunk(lines, taps) {
		for out := range a.Out {
			for _, line := range outer {
				for t := range a.Size {
					if in := out*a.Stride + t*a.Dilation - a.Pad; line >= 0 && in >= 0 && in < a.In {
						longer = append(longer, line*a.In+in)
					} else {
						longer = append(longer, -1)
					}
				}
			}
		}
	}
	return longer
}

// pointwise reports whether each output position reads just the same input position.
func (w *Window) pointwise() bool {
	return !slices.ContainsFunc(w.axes, func(a Axis) bool { return a.Size != 1 || a.Stride != 1 || a.Pad != 0 || a.In != a.Out })
}

// A run is count neighbouring output positions of a line, which at one tap read
// input positions that are the last axis's stride apart. It may stand for
// several neighbouring taps, which then read neighbouring positions.
type run struct{ tap, taps, out, in, count int }

// walk visits the runs of the output positions [from, to), each position's taps
// in order. Positions are counted across images, and a run's out from from.
func (w *Window) walk(from, to int, visit func(run)) { w.walkSpans(w.spans, from, to, visit) }

// sourcesOf returns the image of an output line, and its part of the table of lines.
func (w *Window) sourcesOf(line int) (image int, sources []int) {
	outerTaps, linesPerImage := w.taps/w.last.Size, w.out/w.last.Out
	return line / linesPerImage, w.lines[line%linesPerImage*outerTaps:][:outerTaps]
}

func (w *Window) walkSpans(spans []span, from, to int, visit func(run)) {
	a := w.last
	for line := from / a.Out; line*a.Out < to; line++ {
		start := line * a.Out
		image, sources := w.sourcesOf(line)
		for outer, source := range sources {
			if source < 0 {
				continue
			}
			for _, s := range spans {
				if first, end := max(s.from, from-start), min(s.to, to-start); first < end {
					in := image*w.in + source*a.In + first*a.Stride + s.tap*a.Dilation - a.Pad
					visit(run{outer*a.Size + s.tap, s.taps, start + first - from, in, end - first})
				}
			}
		}
	}
}
