package workload

import (
	"math/rand/v2"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
)

// segmenter gives each pixel one of ten classes. It has no repeat, and skips that span most of it.
func segmenter(rng *rand.Rand) task {
	const rows, side, channels = 4, 64, 32
	classesLast := func(x *graph.Node) *graph.Node { return nodes.Transpose(x, 0, 2, 3, 1) }
	model := nn.Sequential{newUNet(rng, 3, channels, 3), nn.Func(classesLast), nn.NewLinear(rng, channels, 10)}
	return classifier(model, normals(rng, inputSets, rows, 3, side, side), integers(rng, labelSets, 0, 10, rows, side, side))
}

type uNet struct{ Down, Below, Up nn.Sequential }

func newUNet(rng *rand.Rand, in, channels, depth int) nn.Layer {
	if depth == 0 {
		return twoConvs(rng, in, channels)
	}
	widen := nn.NewConvTranspose(rng, 2*channels, channels, []int{2, 2}, nodes.ConvOptions{Stride: []int{2}})
	return &uNet{
		Down:  twoConvs(rng, in, channels),
		Below: nn.Sequential{nn.MaxPool{Size: 2}, newUNet(rng, channels, 2*channels, depth-1), widen},
		Up:    twoConvs(rng, 2*channels, channels),
	}
}

func (u *uNet) Forward(x *graph.Node) *graph.Node {
	skip := u.Down.Forward(x)
	return u.Up.Forward(nodes.Concat(1, skip, u.Below.Forward(skip)))
}

func twoConvs(rng *rand.Rand, in, out int) (layers nn.Sequential) {
	for _, channels := range []int{in, out} {
		conv := nn.NewConv(rng, channels, out, []int{3, 3}, nodes.ConvOptions{Padding: []int{1}})
		layers = append(layers, conv, nn.NewGroupNorm(8, out), nn.Func(nodes.SiLU))
	}
	return layers
}
