package arch

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// Input is a batch for a [Network]: IDs or Pixels, and what else applies.
type Input struct {
	_ sealed.Growable

	// IDs, int64 [B, T], are the tokens. TypeIDs tell the parts of a pair apart; the default is 0.
	IDs, TypeIDs *graph.Node
	// Mask, bool [B, T], is true at the real tokens, which the padding follows.
	Mask *graph.Node
	// Positions, int64 [B, T], number the tokens of each text from 0. The default counts along the row.
	Positions *graph.Node
	// Segments, integers [B, T], give each text of a packed row a number of its own, and need
	// Positions. A token sees only its own text.
	Segments *graph.Node

	// Cache holds what a causal network has seen in earlier runs. It needs Positions,
	// whose first column says how much that is for each row, and takes no Mask or Segments.
	Cache *Cache

	// Pixels are float32 [B, channels, height, width].
	Pixels *graph.Node

	firstOnly bool
}

// Places returns the Positions or their default, which is [1, T].
func (in Input) Places() *graph.Node {
	if in.Positions != nil {
		return in.Positions
	}
	return nodes.Unsqueeze(countTo(in.IDs.Graph(), in.IDs.Dim(1)), 0)
}

// Wanted returns the tokens of x, [B, T, width], for which the last block has to give a
// state: all, or only the first if a classifier reads nothing else. A body may ignore this.
func (in Input) Wanted(x *graph.Node) *graph.Node {
	if !in.firstOnly {
		return x
	}
	return nodes.Unsqueeze(nodes.Index(x, 1, 0), 1)
}

func countTo(g *graph.Graph, n int) *graph.Node { return nodes.Range(g, array.Int64, 0, float64(n), 1) }

// visible returns the mask of attention, or nil.
func (in Input) visible() *graph.Node {
	var keys *graph.Node
	if in.Mask != nil {
		keys = nodes.Unsqueeze(in.Mask, 1, 2)
	}
	if in.Segments == nil {
		return keys
	}
	same := nodes.Equal(nodes.Unsqueeze(in.Segments, 1, 3), nodes.Unsqueeze(in.Segments, 1, 2))
	if keys == nil {
		return same
	}
	return nodes.And(keys, same)
}
