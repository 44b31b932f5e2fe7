package vision

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/resample"
	"github.com/reprise-ml/reprise/internal/room"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// ResizeOptions are the settings of Resize.
type ResizeOptions struct {
	_ sealed.Growable

	Mode Mode
	// AlignCorners matches the centres of the corner pixels, and not their outer edges.
	AlignCorners bool
	// Antialias averages over all the pixels that a smaller image merges, as Pillow does.
	Antialias bool
}

// Resize is PyTorch's interpolate: it gives the last axes of x the lengths of size.
// Linear and Cubic need floats; AlignCorners and Antialias need one of those modes.
func Resize(x *graph.Node, size []int, options ResizeOptions) *graph.Node {
	first := x.Rank() - len(size)
	switch interpolates := options.Mode >= Linear; {
	case len(size) == 0 || first < 0 || slices.Min(size) < 1 || x.Shape()[first:].Size() == 0:
		return graph.Fail("Resize", errors.Errorf("the size %v must give positive lengths for last axes that are not empty", size), x)
	case options.Mode > Cubic:
		return graph.Fail("Resize", errors.Errorf("there is no mode %d", options.Mode), x)
	case interpolates && !x.DType().IsFloat():
		return graph.Fail("Resize", errors.New("Linear and Cubic need floats; Cast the image"), x)
	case !interpolates && (options.AlignCorners || options.Antialias):
		return graph.Fail("Resize", errors.New("AlignCorners and Antialias need the mode Linear or Cubic"), x)
	case first == 0:
		return nodes.Squeeze(Resize(nodes.Unsqueeze(x, 0), size, options), 0)
	}
	x = nodes.MoveAxis(x, first-1, -1) // as convolutions keep it, and so that whole pixels move
	for i, length := range size {
		x = options.resizeAxis(x, first-1+i, length)
	}
	return nodes.MoveAxis(x, -1, first-1)
}

func (o ResizeOptions) resizeAxis(x *graph.Node, axis, length int) *graph.Node {
	if !x.Valid() || x.Dim(axis) == length {
		return x
	}
	if err := room.Check(min(length, math.MaxInt/64) * 64); err != nil {
		return graph.Fail("Resize", err, x)
	}
	all := make([][]resample.Tap, length)
	for i := range all {
		all[i] = o.taps(i, x.Dim(axis), length)
	}
	return resample.Axis(x, axis, all)
}

// taps returns the pixels that make up position i of an axis that goes from one length to another.
func (o ResizeOptions) taps(i, from, to int) (taps []resample.Tap) {
	scale := float64(from) / float64(to)
	switch { // The nearest pixel is found in float32, as in PyTorch.
	case o.Mode == Nearest:
		return []resample.Tap{{Pixel: min(int(float32(i)*float32(scale)), from-1), Weight: 1}}
	case o.Mode == NearestExact:
		return []resample.Tap{{Pixel: min(int((float32(i)+0.5)*float32(scale)), from-1), Weight: 1}}
	case o.AlignCorners && to == 1:
		scale = 0
	case o.AlignCorners:
		scale = float64(from-1) / float64(to-1)
	}
	centre := scale*(float64(i)+0.5) - 0.5
	if o.Antialias {
		return o.Mode.smoothTaps(centre, max(scale, 1), from)
	}
	if o.AlignCorners {
		centre = scale * float64(i)
	}
	for pixel := int(math.Floor(centre)) + 1 - o.Mode.radius(); len(taps) < 2*o.Mode.radius(); pixel++ {
		taps = append(taps, resample.Tap{Pixel: min(max(pixel, 0), from-1), Weight: resample.Weight(o.Mode.radius(), float64(pixel)-centre, cubicSlope)})
	}
	return taps
}

// smoothTaps stretches the kernel, and cuts it off at the ends of the axis.
func (m Mode) smoothTaps(centre, stretch float64, length int) (taps []resample.Tap) {
	reach := float64(m.radius()) * stretch
	for pixel := max(int(centre-reach+1), 0); pixel < min(int(centre+reach+1), length); pixel++ {
		taps = append(taps, resample.Tap{Pixel: pixel, Weight: resample.Weight(m.radius(), (float64(pixel)-centre)/stretch, smoothCubicSlope)})
	}
	return resample.Normalize(taps)
}

func (m Mode) radius() int {
	if m == Cubic {
		return 2
	}
	return 1
}
