package ir

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
)

// ProductFLOPs returns the multiplications and additions that the matrix products,
// convolutions and attention of r take in one run. Of two branches the costlier counts,
// and of a While one turn.
func ProductFLOPs(r *graph.Region) float64 { return flopsByRegion{}.of(r) }

type flopsByRegion map[*graph.Region]float64

func (known flopsByRegion) of(r *graph.Region) float64 {
	flops, ok := known[r]
	if ok {
		return flops
	}
	for _, n := range r.Nodes() {
		if n.Index() > 0 {
			continue
		}
		switch attrs := n.Attrs().(type) {
		case attr.Loop:
			flops += float64(attrs.Turns) * known.of(attrs.Body)
		case attr.Call:
			flops += known.of(attrs.Body)
		case attr.While:
			flops += known.of(attrs.Body)
		case attr.Cond:
			flops += max(known.of(attrs.Then), known.of(attrs.Else))
		case attr.Product, attr.Narrowable:
			if cost := n.Op().Cost; cost != nil { // Pools have the attributes of convolutions, but no cost.
				flops += cost(n)
			}
		}
	}
	known[r] = flops
	return flops
}
