package loops

import "slices"

// components returns the strongly connected components of a graph, each
// sorted, and each after those that it needs. It is Kosaraju's algorithm.
func components(needs [][]int) [][]int {
	neededBy := make([][]int, len(needs))
	for i, list := range needs {
		for _, need := range list {
			neededBy[need] = append(neededBy[need], i)
		}
	}
	var finished []int
	seen := make([]bool, len(needs))
	for i := range needs {
		finished = append(finished, postorder(i, neededBy, seen)...)
	}
	clear(seen)
	var parts [][]int
	for _, i := range slices.Backward(finished) {
		if part := postorder(i, needs, seen); len(part) > 0 {
			slices.Sort(part)
			parts = append(parts, part)
		}
	}
	return parts
}

// postorder returns what start reaches and is not yet seen, each after its own successors.
func postorder(start int, successors [][]int, seen []bool) (order []int) {
	if seen[start] {
		return nil
	}
	type visit struct {
		node int
		rest []int
	}
	seen[start] = true
	for stack := []visit{{start, successors[start]}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		if len(top.rest) == 0 {
			order, stack = append(order, top.node), stack[:len(stack)-1]
			continue
		}
		next := top.rest[0]
		if top.rest = top.rest[1:]; !seen[next] {
			seen[next], stack = true, append(stack, visit{next, successors[next]})
		}
	}
	return order
}
