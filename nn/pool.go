package nn

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// MaxPool takes the greatest value in each window of [B, channels, spatial...].
// For windows that differ between axes, use [nodes.MaxPool] in a [Func].
type MaxPool struct {
	_ sealed.Growable

	Size    int
	Stride  int // default Size
	Padding int
}

// Forward pools x.
func (p MaxPool) Forward(x *graph.Node) *graph.Node { return nodes.MaxPool(x, p.perAxis()) }

func (p MaxPool) perAxis() nodes.PoolOptions {
	return nodes.PoolOptions{Size: []int{p.Size}, Stride: unlessZero(p.Stride), Padding: unlessZero(p.Padding)}
}

// AvgPool takes the mean of each window of [B, channels, spatial...].
type AvgPool struct {
	_ sealed.Growable

	Size    int
	Stride  int // default Size
	Padding int // counts as zeros
}

// Forward pools x.
func (p AvgPool) Forward(x *graph.Node) *graph.Node { return nodes.AvgPool(x, MaxPool(p).perAxis()) }

// AdaptiveAvgPool averages each spatial axis down to a Size, whatever its
// length. A Size of 1 is global pooling.
type AdaptiveAvgPool struct {
	_ sealed.Growable

	Size int
}

// Forward pools x.
func (p AdaptiveAvgPool) Forward(x *graph.Node) *graph.Node { return nodes.AdaptiveAvgPool(x, p.Size) }

// unlessZero returns one value for all axes, or nil for the op's default.
func unlessZero(value int) []int {
	if value == 0 {
		return nil
	}
	return []int{value}
}
