package mathx

// Sets partitions the numbers from 0 to its length. It is a union-find structure.
type Sets []int

// NewSets returns n sets of one number each.
func NewSets(n int) Sets { return Below(n) }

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
