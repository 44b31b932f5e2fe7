package compile

import (
	"slices"

	"github.com/reprise-ml/reprise/graph"
)

// applicationOf returns the ID of the first output of the op that made n.
func applicationOf(n *graph.Node) int { return n.ID() - n.Index() }

func typesOf(nodes []*graph.Node) []graph.Type {
	return mapped(nodes, (*graph.Node).Type)
}

// lookUp returns the entries of a table that is indexed by node ID.
func lookUp[T any](table []T, nodes []*graph.Node) []T {
	return mapped(nodes, func(n *graph.Node) T { return table[n.ID()] })
}

func mapped[T, U any](values []T, f func(T) U) []U {
	results := make([]U, len(values))
	for i, v := range values {
		results[i] = f(v)
	}
	return results
}

func every[T any](values []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !holds(v) })
}
