// Package disjoint is a union-find structure.
package disjoint

import "github.com/reprise-ml/reprise/internal/numbers"

// Sets partitions the numbers from 0 to its length.
type Sets []int

// New returns n sets of one number each.
func New(n int) Sets { return numbers.Below(n) }

// Find returns the number that stands for the set of i.
func (s Sets) Find(i int) int {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

// Union merges the set of i into that of j.
func (s Sets) Union(i, j int) { s[s.Find(i)] = s.Find(j) }
