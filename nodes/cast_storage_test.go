package nodes_test

import (
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func TestCastsThroughTheStorageTypes(t *testing.T) {
	// The second and third lie halfway between two bfloat16s, and the last between two float16s.
	x := array.Vector[float32](-3, 1+0x1p-8, 1+0x3p-8, 100+0x1p-5)
	for dtype, want := range map[array.DType]*array.Array{
		array.BFloat16: array.Vector[float32](-3, 1, 1+0x1p-6, 100),
		array.Float16:  array.Vector[float32](-3, 1+0x1p-8, 1+0x3p-8, 100),
		array.Int8:     array.Vector[float32](-3, 1, 1, 100),
	} {
		optest.CheckWith(t, func(in *graph.Node) *graph.Node {
			return nodes.Cast(nodes.Cast(in, dtype), array.Float32)
		}, optest.Options{Want: []*array.Array{want}, Order: optest.NoGradient}, x)
	}
}
