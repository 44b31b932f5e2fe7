package nn

import (
	"math/rand/v2"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// Embedding looks up a vector for each integer id.
type Embedding struct {
	Scope
	Weight *graph.Variable // count × width
}

// NewEmbedding returns a table of count vectors, drawn from the standard normal.
func NewEmbedding(rng *rand.Rand, count, width int) *Embedding {
	e := &Embedding{}
	e.require(count > 0 && width > 0, "NewEmbedding needs positive sizes, not %d and %d", count, width)
	e.Weight = e.parameter(rng, Normal(0, 1), count, width)
	return e
}

// Forward maps ids of any shape to [..., width]. An id outside the table fails the run.
func (e *Embedding) Forward(ids *graph.Node) *graph.Node {
	g := ids.Graph()
	defer e.Enter(g)()
	return nodes.Embedding(g.Read(e.Weight), ids)
}
