package loops

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/mathx"
)

const (
	// minBlockTurns is the fewest turns of a block that gain by batching.
	minBlockTurns = 4
	// maxBlocks bounds the code that one loop becomes.
	maxBlocks = 1024
)

// SplitForBatching returns the pass that splits each loop into blocks of turns
// that [Stage] can batch within limit bytes. It leaves a loop whole if they would be too short.
func SplitForBatching(limit int) ir.Pass {
	return func(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
		uses, lengths := ir.Uses(r), map[*graph.Node]int{}
		for _, n := range r.Nodes() {
			loop, ok := n.Attrs().(attr.Loop)
			if !ok || n.Index() > 0 || loop.Turns <= minBlockTurns || isUnbatched(loop) || bodyBytes(loop) <= limit/loop.Turns {
				continue
			}
			wanted := usedOutputs(n, uses)
			most := limit / max(newStaging(loop, n.Inputs(), wanted, true).stackedBytes(wanted), 1)
			if most >= minBlockTurns && most < loop.Turns && loop.Turns <= maxBlocks*most {
				lengths[n] = mathx.CeilDiv(loop.Turns, mathx.CeilDiv(loop.Turns, most))
			}
		}
		return w.RewriteOps(r, func(n *graph.Node) bool { return lengths[n] > 0 }, func(_ *ir.Builder, n *graph.Node, inputs []*graph.Node) []*graph.Node {
			return split(n, inputs, lengths[n], map[rowRange]*graph.Node{})
		})
	}
}

// stagingWithin batches a loop only if that stacks at most limit bytes.
func stagingWithin(limit int, loop attr.Loop, operands []*graph.Node, wanted []bool) *staging {
	if limit > 0 && !isUnbatched(loop) {
		if s := newStaging(loop, operands, wanted, true); s.stackedBytes(wanted) <= limit/loop.Turns {
			return s
		}
	}
	return newStaging(loop, operands, wanted, false)
}

func isUnbatched(loop attr.Loop) bool {
	return slices.ContainsFunc(loop.Body.Nodes(), func(n *graph.Node) bool { return n.Op() == ir.Unbatched })
}

// bodyBytes is a quick bound on stackedBytes.
func bodyBytes(loop attr.Loop) (bytes int) {
	for _, n := range loop.Body.Nodes() {
		bytes += n.Type().Bytes()
	}
	return bytes
}

// stackedBytes returns, per turn, the size of the values that are stacked only because of the levels.
func (s *staging) stackedBytes(wanted []bool) (bytes int) {
	stacked := make([]bool, len(s.nodes))
	for id, n := range s.nodes {
		if !s.placed(ir.ApplicationOf(n)) {
			continue
		}
		level := s.level[ir.ApplicationOf(n)]
		stacked[id] = stacked[id] || !isLoopLevel(level) && len(n.Inputs()) > 0 && n.Op().View == nil
		if n.Index() > 0 {
			continue
		}
		for _, in := range s.reads(n) {
			from := ir.ApplicationOf(s.root(in))
			if s.isVarying(in) && (isLoopLevel(s.level[from]) && s.level[from] < level || s.IsTabled(from) && !isLoopLevel(level)) {
				stacked[s.root(in).ID()] = true
			}
		}
	}
	for carry, chain := range s.sums {
		if isLoopLevel(s.level[carry]) {
			continue
		}
		for _, link := range chain {
			stacked[link.ID()] = false
		}
		for _, product := range s.summedProducts(chain) {
			stacked[product] = false
		}
	}
	for i := s.Carried; i < len(wanted); i++ {
		if wanted[i] {
			stacked[s.root(s.result(i)).ID()] = false
		}
	}
	for id, n := range s.nodes {
		if stacked[id] {
			bytes += n.Type().Bytes()
		}
	}
	return bytes
}
