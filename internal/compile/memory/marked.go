package memory

import (
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// RecomputeMarked computes again the parts that nodes.Checkpoint has marked. It
// takes outer parts first, so that those inside are cut again in their replay.
func RecomputeMarked(w *ir.Rewriter, r *graph.Region) (_ *graph.Region, err error) {
	for depth := 0; err == nil; depth++ {
		partOf := func(n *graph.Node) (int, bool) { return sealed.Open(n.Graph()).PartOf(n, depth) }
		blocks := markedBlocks(r, partOf)
		if len(blocks) == 0 {
			break
		}
		r, err = recompute(w, ir.NewSequence(r), blocks, func(n *graph.Node) bool {
			_, backward := partOf(n)
			return backward
		})
	}
	return r, err
}

func markedBlocks(r *graph.Region, partOf func(*graph.Node) (id int, backward bool)) (blocks []*block) {
	byID := map[int]*block{}
	for _, n := range r.Nodes() {
		id, backward := partOf(n)
		if id == 0 || backward || n.Index() > 0 || len(n.Inputs()) == 0 {
			continue
		}
		if byID[id] == nil {
			byID[id] = &block{unbatched: true}
			blocks = append(blocks, byID[id])
		}
		byID[id].ops = append(byID[id].ops, n)
	}
	return blocks
}
