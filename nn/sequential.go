package nn

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
)

// Sequential applies layers in turn. As in PyTorch, each is named by its index.
type Sequential []Layer

// Forward passes x through every layer.
func (s Sequential) Forward(x *graph.Node) *graph.Node {
	for i, layer := range s {
		if layer == nil {
			return graph.Fail("sequential", errors.Errorf("layer %d is nil", i), x)
		}
		x = layer.Forward(x)
	}
	return x
}
