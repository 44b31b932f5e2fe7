package lower

import (
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/cpu/fuse"
	"github.com/reprise-ml/reprise/internal/kernel"
)

// matchAdam returns the idiom for value − mean / (√square + eps) · size, where
// the two are moving averages of one gradient and of its square, or one without parts.
func matchAdam[T array.Float](n *graph.Node, c *chainUses) idiom {
	if n.Op().Name != "sub" || !c.isPart(n.Inputs()[1], "mul") {
		return idiom{}
	}
	change := n.Inputs()[1]
	direction, size := change.Inputs()[0], change.Inputs()[1]
	if !c.isPart(direction, "div") || !c.isPart(direction.Inputs()[1], "add") {
		return idiom{}
	}
	mean, divisor := direction.Inputs()[0], direction.Inputs()[1]
	root, eps := divisor.Inputs()[0], divisor.Inputs()[1]
	if !c.isPart(root, "sqrt") {
		return idiom{}
	}
	square := root.Inputs()[0]
	if !c.usedOnce(mean) || !c.usedOnce(square) {
		return idiom{}
	}
	first, second := matchAverage[T](mean, c), matchAverage[T](square, c)
	if first.parts == nil || first.squared || !second.squared || first.sample != second.sample {
		return idiom{}
	}
	factors := [4]T{first.keep, first.take, second.keep, second.take}
	return idiom{
		wide: func(n int, dst [fuse.MaxResults]unsafe.Pointer, in [fuse.MaxOperands]unsafe.Pointer) {
			at := func(p unsafe.Pointer) []T { return unsafe.Slice((*T)(p), n) }
			kernel.Adam(kernel.AdamState[T]{Value: at(dst[0]), Mean: at(dst[1]), Square: at(dst[2])},
				kernel.AdamState[T]{Value: at(in[0]), Mean: at(in[1]), Square: at(in[2])}, at(in[3]), at(in[4]), at(in[5]), factors)
		},
		operands: []*graph.Node{n.Inputs()[0], first.old, second.old, first.sample, eps, size},
		others:   []*graph.Node{mean, square},
		parts:    append(append(first.parts, second.parts...), mean, square, root, divisor, direction, change),
	}
}
