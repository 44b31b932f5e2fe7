package schedule

// lists is a list of lists in two flat arrays.
type lists struct {
	bounds, items []int
}

func newLists(rows, items int) lists {
	return lists{bounds: make([]int, 1, rows+1), items: make([]int, 0, items)}
}

func (l *lists) row(i int) []int { return l.items[l.bounds[i]:l.bounds[i+1]] }
func (l *lists) endRow()         { l.bounds = append(l.bounds, len(l.items)) }

// transposed returns, for each number below n, the rows that hold it.
func (l *lists) transposed(n int) lists {
	t := lists{bounds: make([]int, n+1), items: make([]int, len(l.items))}
	for _, item := range l.items {
		t.bounds[item]++
	}
	for i := range n {
		t.bounds[i+1] += t.bounds[i]
	}
	for i := len(l.bounds) - 2; i >= 0; i-- {
		for _, item := range l.row(i) {
			t.bounds[item]--
			t.items[t.bounds[item]] = i
		}
	}
	return t
}
