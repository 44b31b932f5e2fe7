package lower

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
)

// maxJoinedParts bounds the parts of a concatenation that are written in place.
const maxJoinedParts = 8

// joinsChains reports whether n is a concatenation whose parts one kernel could write in their places.
func joinsChains(n *graph.Node) bool {
	parts := n.Inputs()
	if n.Op() != ir.Concat || len(parts) > maxJoinedParts || n.Shape().Size() == 0 {
		return false
	}
	for i, part := range parts {
		if !ir.Fusable(part) || !ir.SameType(part, parts[0]) || slices.Contains(parts[:i], part) {
			return false
		}
	}
	return true
}

// move makes n part of another unit. The one that it leaves has no nodes.
func move(units []unit, unitOf []int, n *graph.Node, to int) {
	units[unitOf[n.ID()]].nodes, unitOf[n.ID()] = nil, to
}

// attachProducts moves into each chain a product or a convolution that feeds it alone.
func attachProducts(r *graph.Region, units []unit, unitOf, depth []int) {
	const none, several = -1, -2
	reader := slices.Repeat([]int{none}, len(r.Nodes())) // the unit that reads each node
	for i, n := range r.Nodes() {
		for _, in := range ir.OperandsOnce(n) {
			if reader[in.ID()] == none {
				reader[in.ID()] = unitOf[i]
			} else if reader[in.ID()] != unitOf[i] {
				reader[in.ID()] = several
			}
		}
	}
	for _, n := range r.Results() {
		reader[n.ID()] = several
	}
	// Backward, so that of two products a chain takes the one that it would wait for.
	for _, n := range slices.Backward(r.Nodes()) {
		if n.Shape().Size() == 0 || n.Op() != ir.Conv && (!ir.IsProduct(n) || n.Rank() != 2 || !n.DType().IsFloat() || n.Dim(1) < 2) {
			continue
		}
		path := []*graph.Node{n}
		for to := reader[n.ID()]; to >= 0 && len(units[to].nodes) > 0; to = reader[path[len(path)-1].ID()] {
			next := units[to].nodes[0]
			follows, isView := followsProduct(n, next)
			if !follows {
				break
			}
			if isView {
				path = append(path, next)
				continue
			}
			waits := depth[next.ID()] > depth[path[len(path)-1].ID()]+1+maxSink
			if ir.Fusable(next) && units[to].product == nil && (!waits || heldBytes(n) <= n.Type().Bytes()) {
				units[to].product = path
				for _, member := range path {
					move(units, unitOf, member, to)
				}
			}
			break
		}
	}
}

// followsProduct reports whether next has a shape in which a chain can follow n piece by piece, and
// whether it is a view on the way there. A product's rows must stay rows; a convolution's axes may be in any order.
func followsProduct(n, next *graph.Node) (follows, isView bool) {
	if n.Op() == ir.Conv {
		_, isView = next.Attrs().(attr.Transpose)
		return next.Rank() == n.Rank() && next.Shape().Size() == n.Shape().Size(), isView
	}
	_, isView = next.Attrs().(attr.Reshape)
	return next.Rank() > 0 && next.Dim(-1) == n.Dim(1) && next.Shape().Size() == n.Shape().Size(), isView
}

// heldBytes returns the working memory that stays taken while a product waits for its chain.
func heldBytes(product *graph.Node) (bytes int) {
	for _, in := range product.Inputs() {
		for ir.IsView(in) {
			in = in.Inputs()[0]
		}
		if len(in.Inputs()) > 0 {
			bytes += in.Type().Bytes()
		}
	}
	return bytes
}

// attachTails moves into each chain the concatenations of its values, and their sums if asked to.
func attachTails(r *graph.Region, units []unit, unitOf []int, sums bool) {
	joined := map[*graph.Node]bool{}
	for _, n := range r.Nodes() {
		if n.Op() != ir.Sum && n.Op() != ir.Concat || !ir.Fusable(n.Inputs()[0]) {
			continue
		}
		to, fits := unitOf[n.Inputs()[0].ID()], false
		if n.Op() == ir.Sum {
			_, fits = sumOf(n)
			fits = fits && sums && units[to].product == nil
		} else if fits = joinsChains(n) && lists.Every(n.Inputs(), func(part *graph.Node) bool { return unitOf[part.ID()] == to && !joined[part] }); fits {
			for _, part := range n.Inputs() {
				joined[part] = true
			}
		}
		if fits {
			units[to].tails = append(units[to].tails, n)
			move(units, unitOf, n, to)
		}
	}
}
