package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// AdaptiveAvgPool is AvgPool with the windows that give the spatial axes these
// lengths, as in PyTorch. One length serves all axes, so 1 pools globally.
func AdaptiveAvgPool(x *graph.Node, lengths ...int) *graph.Node {
	return poolAdaptively("AdaptiveAvgPool", x, lengths, AvgPool)
}

// AdaptiveMaxPool is MaxPool with the windows of AdaptiveAvgPool.
func AdaptiveMaxPool(x *graph.Node, lengths ...int) *graph.Node {
	return poolAdaptively("AdaptiveMaxPool", x, lengths, MaxPool)
}

// maxUnevenWindows bounds the windows of unequal sizes along an axis, each of which takes nodes of its own.
const maxUnevenWindows = 1 << 14

// poolAdaptively pools one axis at a time, the last first, so that ties fall as they would in one step.
func poolAdaptively(name string, x *graph.Node, lengths []int, pool func(*graph.Node, PoolOptions) *graph.Node) *graph.Node {
	spatial := x.Rank() - 2
	switch err := checkImages(x); {
	case err != nil:
		return graph.Fail(name, err, x)
	case len(lengths) != 1 && len(lengths) != spatial || slices.Min(lengths) < 1 || slices.Max(lengths) > maxSetting:
		return graph.Fail(name, errors.Errorf("want one length from 1 to %d, or one for each of the %d spatial axes, not %v", maxSetting, spatial, lengths), x)
	case slices.Contains(x.Shape()[2:], 0):
		return graph.Fail(name, errors.New("a spatial axis is empty"), x)
	}
	for i := spatial - 1; i >= 0; i-- {
		in, out := x.Dim(i+2), lengths[i%len(lengths)]
		along := func(x *graph.Node, size int) *graph.Node {
			sizes := slices.Repeat([]int{1}, spatial)
			sizes[i] = size
			return pool(x, PoolOptions{Size: sizes})
		}
		if in%out == 0 {
			x = along(x, in/out)
			continue
		}
		if out > maxUnevenWindows {
			return graph.Fail(name, errors.Errorf("a length past %d must divide its axis, and %d does not divide %d", maxUnevenWindows, out, in), x)
		}
		parts := make([]*graph.Node, out)
		for j := range parts {
			from, to := j*in/out, mathx.CeilDiv((j+1)*in, out)
			parts[j] = channelsLast(along(Slice(x, i+2, from, to), to-from))
		}
		x = channelsFirst(Concat(i+1, parts...))
	}
	return x
}
