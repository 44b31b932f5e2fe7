package graph

import "slices"

// Ancestors returns the roots and every node that they depend on, operands
// first, in the order they were built. All outputs of an op come together. The
// roots must be of one graph; invalid ones are left out.
func Ancestors(roots ...*Node) []*Node {
	var found []*Node
	seen := map[int]uint64{} // a sparse bit set: the cost follows the result, not the graph
	visit := func(n *Node) {
		if !n.Valid() || seen[n.id/64]&(1<<(n.id%64)) != 0 {
			return
		}
		for _, out := range n.Outputs() {
			seen[out.id/64] |= 1 << (out.id % 64)
			found = append(found, out)
		}
	}
	for _, root := range roots {
		visit(root)
	}
	for i := 0; i < len(found); i++ {
		if found[i].Index() == 0 {
			for _, in := range found[i].inputs {
				visit(in)
			}
		}
	}
	return sortedByID(found)
}

// sortedByID sorts nodes with distinct IDs, in linear time if they are dense.
func sortedByID(nodes []*Node) []*Node {
	last := 0
	for _, n := range nodes {
		last = max(last, n.id)
	}
	if last > 8*len(nodes) {
		slices.SortFunc(nodes, func(a, b *Node) int { return a.id - b.id })
		return nodes
	}
	byID := make([]*Node, last+1)
	for _, n := range nodes {
		byID[n.id] = n
	}
	return slices.DeleteFunc(byID, func(n *Node) bool { return n == nil })
}
