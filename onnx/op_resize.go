package onnx

import (
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/resample"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	register("", table{
		"Resize": one("X roi?! scales?! sizes?!", "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "+
			"extrapolation_value keep_aspect_ratio_policy mode nearest_mode", resize),
		"Upsample": one("X scales?!", "mode scales", resize).from(7),
	})
}

// A resizing holds what is the same for all axes.
type resizing struct {
	radius                    int // of the kernel; 0 takes the nearest pixel
	coordinates, rounding     string
	slope                     float64
	antialias, excludeOutside bool
}

// A stretch is the change of one axis. The scale need not be the ratio of the lengths.
type stretch struct {
	axis, from, to    int
	scale, start, end float64
}

const cropAndResize = "tf_crop_and_resize"

// resizesAsUpsample tells the old form, which has scales as its second input and few settings.
func (n *Node) resizesAsUpsample() bool { return n.step.Type == "Upsample" || n.Opset() < 11 }

func (n *Node) resizing() resizing {
	r := resizing{
		radius: map[string]int{"linear": 1, "bilinear": 1, "cubic": 2}[n.choice("mode", "nearest", "linear", "bilinear", "cubic")],
		coordinates: n.choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
			"align_corners", "asymmetric", "tf_half_pixel_for_nn", cropAndResize),
		rounding: n.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
		slope:    n.Float("cubic_coeff_a", -0.75), antialias: n.flag("antialias"), excludeOutside: n.flag("exclude_outside"),
	}
	if n.resizesAsUpsample() {
		r.coordinates, r.rounding = "asymmetric", "by scale"
	}
	return r
}

func resize(n *Node) *graph.Node {
	x, r := n.Input(0), n.resizing()
	if x.DType() == array.String {
		return n.lack("of strings")
	}
	stretches := n.stretches(r)
	if n.failed() || len(stretches) == 0 {
		return x
	}
	rounds := r.radius > 0 && x.DType().IsInteger()
	if rounds {
		x = cast(x, array.Float64)
	}
	// The channels go last, as convolutions keep them, and so that whole pixels move.
	channels := x.Rank() - 1
	if x.Rank() > 2 && stretches[0].axis == 2 {
		channels = 1
	}
	x = nodes.MoveAxis(x, channels, -1)
	var inside *graph.Node
	for _, s := range stretches {
		if s.axis > channels {
			s.axis--
		}
		all, hits := make([][]resample.Tap, s.to), make([]bool, s.to)
		for i := range all {
			centre := r.source(s, i)
			hits[i] = centre >= 0 && centre <= float64(s.from-1)
			all[i] = r.taps(s, min(max(centre, -1), float64(s.from)))
		}
		x = resample.Axis(x, s.axis, all)
		if r.coordinates == cropAndResize {
			hit := nodes.Gather(n.Graph().Const(array.Vector(hits...)), 0, along(n.Graph(), s.to, x.Rank()-1-s.axis))
			inside = combine(nodes.And, []*graph.Node{inside, hit})
		}
	}
	if inside != nil {
		x = nodes.Where(inside, x, nodes.Like(x, n.Float("extrapolation_value", 0)))
	}
	if rounds {
		x = cast(nodes.Round(x), n.Input(0).DType())
	}
	return nodes.MoveAxis(x, -1, channels)
}

// stretches returns the axes that change, in their order.
func (n *Node) stretches(r resizing) []stretch {
	x := n.Input(0)
	axes := n.axes(n.Ints("axes"), x.Rank(), x.Rank())
	all := make([]stretch, len(axes))
	for i, axis := range axes {
		all[i] = stretch{axis: axis, from: x.Dim(axis), end: 1}
	}
	if r.coordinates == cropAndResize {
		roi := n.constantFloats(1)
		if !n.expect(len(roi) == 2*len(all) && !slices.ContainsFunc(roi, func(v float64) bool { return v-v != 0 }), "roi must have two finite values for each of %d axes", len(all)) {
			return nil
		}
		for i := range all {
			all[i].start, all[i].end = roi[i], roi[len(all)+i]
		}
	}
	n.setLengths(all)
	all = slices.DeleteFunc(all, func(s stretch) bool {
		return s.from == s.to && (s.scale == 1 || s.to == 0) && s.start == 0 && s.end == 1
	})
	for _, s := range all {
		if n.expect(s.from > 0 && s.scale >= 0, "axis %d cannot go from length %d to %d", s.axis, s.from, s.to) {
			n.hasRoom(s.to, 4*r.radius+5)
		}
		exact := s.scale * float64(s.from)
		if r.coordinates == "align_corners" && s.to > 1 && math.Abs(exact-float64(s.to)) > 1e-6*exact && len(n.constantInts(3)) == 0 {
			n.lack("with align_corners and a scale that gives no whole length, on which runtimes disagree: export it with sizes")
		}
	}
	slices.SortFunc(all, func(a, b stretch) int { return a.axis - b.axis })
	return all
}

// setLengths completes stretches from the sizes or the scales.
func (n *Node) setLengths(all []stretch) {
	scales, sizes := n.constantFloats(2), n.constantInts(3)
	if n.resizesAsUpsample() {
		scales = append(n.Floats("scales"), n.constantFloats(1)...)
	}
	if len(all) == 0 || !n.expect(len(scales)+len(sizes) == len(all) && len(scales)*len(sizes) == 0, "either scales or sizes must have a value for each of %d axes", len(all)) {
		return
	}
	for i, scale := range scales {
		// The product is rounded to float32, so that 10 · 0.7 is 7.
		all[i].scale, all[i].to = scale, int(min(float32(scale)*float32(all[i].from), math.MaxInt32))
	}
	var ratios []float64
	for i, size := range sizes {
		all[i].scale, all[i].to = float64(size)/float64(all[i].from), size
		ratios = append(ratios, all[i].scale)
	}
	if policy := n.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"); policy != "stretch" && ratios != nil {
		scale := slices.Min(ratios)
		if policy == "not_smaller" {
			scale = slices.Max(ratios)
		}
		for i, s := range all {
			all[i].scale, all[i].to = scale, int(min(scale*float64(s.from)+0.5, math.MaxInt32))
		}
	}
}

// source returns where position i of the result lies in the input. The nearest pixel is
// found in float32, as in ONNX Runtime, since rounding decides between two that are as near.
func (r resizing) source(s stretch, i int) float64 {
	if r.radius == 0 {
		return float64(sourceIn(r.coordinates, s, float32(i)))
	}
	return sourceIn(r.coordinates, s, float64(i))
}

func sourceIn[T array.Float](coordinates string, s stretch, i T) T {
	scale, from, to := T(s.scale), T(s.from), T(s.to)
	switch {
	case coordinates == "asymmetric":
		return i / scale
	case coordinates == "tf_half_pixel_for_nn":
		return (i + 0.5) / scale
	case coordinates == "half_pixel_symmetric":
		return T(from/2*(1-to/(scale*from))) + (i+0.5)/scale - 0.5 //nolint:unconvert // The conversion forbids a fused multiply-add.
	case coordinates == "half_pixel", coordinates == "pytorch_half_pixel" && to > 1:
		return (i+0.5)/scale - 0.5
	case coordinates == cropAndResize && to == 1:
		return T(s.start+s.end) / 2 * (from - 1)
	case to == 1:
		return 0
	}
	return T(T(s.start)*(from-1)) + i*T(s.end-s.start)*(from-1)/(to-1) //nolint:unconvert // as above
}

// taps returns the pixels that make up the value at a place of the input.
func (r resizing) taps(s stretch, centre float64) (taps []resample.Tap) {
	within := func(pixel int) int { return min(max(pixel, 0), s.from-1) }
	if r.radius == 0 {
		return []resample.Tap{{Pixel: within(int(r.nearest(s, centre))), Weight: 1}}
	}
	width := 1.0
	if r.antialias {
		width = max(1/s.scale, 1)
	}
	reach := float64(r.radius) * width
	for pixel := int(math.Floor(centre-reach)) + 1; float64(pixel) < centre+reach; pixel++ {
		// Leaving out weights of 0 keeps an infinite neighbour from making a NaN.
		if weight := resample.Weight(r.radius, (float64(pixel)-centre)/width, r.slope); weight != 0 && (pixel == within(pixel) || !r.excludeOutside) {
			taps = append(taps, resample.Tap{Pixel: within(pixel), Weight: weight})
		}
	}
	if taps == nil {
		return []resample.Tap{{Pixel: within(int(centre)), Weight: 1}}
	}
	return resample.Normalize(taps)
}

func (r resizing) nearest(s stretch, centre float64) float64 {
	switch {
	case r.rounding == "round_prefer_floor":
		return math.Ceil(centre - 0.5)
	case r.rounding == "round_prefer_ceil":
		return math.Floor(centre + 0.5)
	case r.rounding == "ceil", r.rounding == "by scale" && s.scale < 1:
		return math.Ceil(centre)
	}
	return math.Floor(centre)
}
