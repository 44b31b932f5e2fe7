package simplify

import (
	"fmt"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

const (
	// A table is multiplied in place of its rows when each is picked this often
	// on average, and rows are long enough for a product to cost more than a copy.
	minPicksPerRow = 4
	minRowLength   = 16
	// maxTableDepth bounds the ops that are looked through between a table and a product.
	maxTableDepth = 12
)

// MultiplyTables moves products across lookups in small tables, such as the
// embeddings of characters. Picking rows is a product with a one-hot matrix P,
// so (P·E)·W = P·(E·W), and likewise for the gradients of W and of E.
func MultiplyTables(w *ir.Rewriter, r *graph.Region) (*graph.Region, error) {
	if !slices.ContainsFunc(r.Nodes(), func(n *graph.Node) bool { return indexesTable(n) && worthMultiplying(n, n.Inputs()[1]) }) {
		return r, nil
	}
	t := tables{totals: map[string]*graph.Node{}}
	return w.Rewrite(r, func(_ *ir.Builder, n *graph.Node, in []*graph.Node) []*graph.Node {
		var replacement *graph.Node
		switch {
		case n.Op() == ir.MatMul && n.Rank() == 2:
			replacement = t.product(in[0], in[1])
		case n.Op() == ir.ScatterAdd && indexesTable(n):
			if sum, gained := t.scatter(n, in[0], in[1], in[2], maxTableDepth); gained {
				replacement = sum
			}
		}
		if replacement == nil {
			return nil
		}
		return []*graph.Node{replacement}
	})
}

// indexesTable reports whether n picks rows of a matrix of floats, or adds to them.
func indexesTable(n *graph.Node) bool {
	if n.Op() != ir.Gather && n.Op() != ir.ScatterAdd {
		return false
	}
	return n.Attrs().(attr.Indexing).PicksRows() && n.Inputs()[0].Rank() == 2 && n.DType().IsFloat()
}

func worthMultiplying(indexer, ids *graph.Node) bool {
	table := indexer.Inputs()[0]
	return ids.Shape().Size() >= minPicksPerRow*table.Dim(0) && table.Dim(1) >= minRowLength
}

// tables remembers the sums by row, which both gradients of a product need.
type tables struct{ totals map[string]*graph.Node }

// product returns a·b computed on a table, or nil.
func (t tables) product(a, b *graph.Node) *graph.Node {
	if gather, ids := lookedUp(a, maxTableDepth); gather != nil && worthMultiplying(gather, ids) {
		// The first lookup stays, since it reports a bad id by its place in the user's array.
		return graph.Apply(ir.Gather, gather.Attrs(), nodes.MatMul(gather.Inputs()[0], b), nodes.After(ids, gather))
	}
	if gather, ids := lookedUp(b, maxTableDepth); gather != nil && worthMultiplying(gather, ids) {
		table, rows := t.onlyPicked(gather, ids, gather.Inputs()[0]), nodes.Transpose(a)
		return graph.Apply(infiniteTermsOp, rowsByTable, nodes.MatMul(nodes.Transpose(t.totalByRow(gather, ids, rows)), table), table, ids, rows)
	}
	if order, ok := a.Attrs().(attr.Transpose); ok && order.Order == graph.IntsOf(1, 0) {
		if gather, ids := lookedUp(a.Inputs()[0], maxTableDepth); gather != nil && worthMultiplying(gather, ids) {
			table := t.onlyPicked(gather, ids, gather.Inputs()[0])
			return graph.Apply(infiniteTermsOp, tableByRows, nodes.MatMul(nodes.Transpose(table), t.totalByRow(gather, ids, b)), table, ids, b)
		}
	}
	return nil
}

// onlyPicked takes a row for each of the table that indexer reaches, and puts zeros
// in those that no id picks. They have no part in the result, and zero times a NaN
// or an infinity would give them one.
func (t tables) onlyPicked(indexer, ids, rows *graph.Node) *graph.Node {
	picks := t.totalByRow(indexer, ids, nodes.Full(ids.Graph(), 1, rows.DType(), ids.Dim(0), 1))
	return nodes.Where(nodes.Greater(picks, nodes.Like(picks, 0)), rows, nodes.Like(rows, 0))
}

// lookedUp returns the gather whose rows lie along the last axis of n, and
// their ids in the shape of its other axes; or nil.
func lookedUp(n *graph.Node, depth int) (gather, ids *graph.Node) {
	if n.Op() == ir.Gather && indexesTable(n) {
		return n, n.Inputs()[1]
	}
	if depth == 0 || !ir.IsView(n) {
		return nil, nil
	}
	if _, ok := n.Attrs().(attr.Transpose); ok {
		source, order := netTranspose(n, depth)
		last := len(order) - 1
		if gather, ids = lookedUp(source, depth-1); gather == nil || order[last] != last {
			return nil, nil
		}
		return gather, nodes.Transpose(ids, order[:last]...)
	}
	if gather, ids = lookedUp(n.Inputs()[0], depth-1); gather == nil || !keepsRows(n) {
		return nil, nil
	}
	if attrs, ok := n.Attrs().(attr.Slice); ok {
		return gather, graph.Apply(n.Op(), attrs, ids, n.Inputs()[1])
	}
	return gather, nodes.Reshape(ids, n.Shape()[:n.Rank()-1]...)
}

// netTranspose returns the one transposition that equals up to limit of them
// that end in n. Gradients often move the last axis away and back again.
func netTranspose(n *graph.Node, limit int) (source *graph.Node, order []int) {
	order = n.Attrs().(attr.Transpose).Order.Values()
	for source = n.Inputs()[0]; limit > 1; source, limit = source.Inputs()[0], limit-1 {
		earlier, ok := source.Attrs().(attr.Transpose)
		if !ok {
			break
		}
		axes := earlier.Order.Values()
		order = lists.Map(order, func(axis int) int { return axes[axis] })
	}
	return source, order
}

// keepsRows reports whether n is a view that leaves its operand's last axis alone.
func keepsRows(n *graph.Node) bool {
	switch attrs := n.Attrs().(type) {
	case attr.Slice:
		return ir.IsView(n) && attrs.Axis < n.Inputs()[0].Rank()-1
	case attr.Transpose:
		return n.Rank() > 0 && attrs.Order.Values()[n.Rank()-1] == n.Rank()-1
	case attr.Reshape:
		return n.Rank() > 0 && n.Inputs()[0].Rank() > 0 && n.Dim(-1) == n.Inputs()[0].Dim(-1)
	default:
		return false
	}
}

// scatter adds rows to sum at ids, as like does. It takes the rows apart to
// find products, and reports whether it moved one past the addition.
func (t tables) scatter(like, sum, ids, rows *graph.Node, depth int) (total *graph.Node, gained bool) {
	from := rows.Inputs()
	switch attrs := rows.Attrs().(type) {
	case attr.MatMul:
		if rows.Rank() == 2 && worthMultiplying(like, ids) {
			product := graph.Apply(infiniteTermsOp, rowsByWeight, nodes.MatMul(t.totalByRow(like, ids, from[0]), from[1]), from[1], ids, from[0])
			return nodes.Add(sum, t.onlyPicked(like, ids, product)), true
		}
	case attr.Reshape, attr.Transpose, attr.Slice:
		if source := idsOfOperand(rows, ids); source != nil && depth > 0 {
			total, gained = t.scatter(like, sum, source, from[0], depth-1)
		}
	case attr.Concat:
		if attrs.NewAxis || attrs.Axis == rows.Rank()-1 || depth == 0 {
			break
		}
		total = sum
		for i, part := range nodes.Split(ids, attrs.Axis, lists.Map(from, func(n *graph.Node) int { return n.Dim(attrs.Axis) })...) {
			var moved bool
			total, moved = t.scatter(like, total, part, from[i], depth/2)
			gained = gained || moved
		}
	}
	if gained {
		return total, true
	}
	return graph.Apply(ir.ScatterAdd, like.Attrs(), sum, ids, rows), false
}

// idsOfOperand undoes a view of rows on their ids, if the view has every row once.
func idsOfOperand(view, ids *graph.Node) *graph.Node {
	if !keepsRows(view) {
		return nil
	}
	source := view.Inputs()[0]
	switch attrs := view.Attrs().(type) {
	case attr.Reshape:
		return nodes.Reshape(ids, source.Shape()[:source.Rank()-1]...)
	case attr.Transpose:
		inverse := make([]int, ids.Rank())
		for i, axis := range attrs.Order.Values()[:ids.Rank()] {
			inverse[axis] = i
		}
		return nodes.Transpose(ids, inverse...)
	case attr.Slice:
		if attrs.Step == -1 && ir.SameType(view, source) {
			return nodes.Flip(ids, attrs.Axis)
		}
	}
	return nil
}

// totalByRow returns, for each row of the table that indexer reaches, the sum of the rows that have its id.
func (t tables) totalByRow(indexer, ids, rows *graph.Node) *graph.Node {
	table := indexer.Inputs()[0]
	key := fmt.Sprint(indexer.Attrs(), table.Dim(0), elementsOf(ids), elementsOf(rows))
	if t.totals[key] == nil {
		zeros := nodes.Zeros(ids.Graph(), rows.DType(), table.Dim(0), rows.Dim(1))
		t.totals[key] = graph.Apply(ir.ScatterAdd, indexer.Attrs().(attr.Indexing).InRuns(), zeros, ids, rows)
	}
	return t.totals[key]
}

// elementsOf returns a text that is equal only for nodes that hold the same
// elements in the same order, however their views are spelled.
func elementsOf(n *graph.Node) string {
	var views []*graph.Node
	root := n
	for ; ir.IsView(root); root = root.Inputs()[0] {
		views = append(views, root)
	}
	text, layout := fmt.Sprint(root.ID()), graph.Layout{Strides: root.Shape().Strides()}
	for _, view := range slices.Backward(views) {
		next, ok := view.Op().View(view, layout)
		if !ok { // what follows is a view of a copy
			text += fmt.Sprintf("%v%v%s%#v%v", view.Inputs()[0].Shape(), layout, view.Op().Name, view.Attrs(), lists.Map(view.Inputs()[1:], (*graph.Node).ID))
			next = graph.Layout{Strides: view.Shape().Strides()}
		}
		layout = next
	}
	return fmt.Sprint(text, n.Shape(), layout, ";")
}
