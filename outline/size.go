package outline

import (
	"cmp"
	"slices"
)

// Size returns the number of steps in the main program and all bodies, once the matches of a
// schedule of n ops are outlined. An op and a call are one step each. The matches may come in any
// order, but must nest as those of [Find] do.
func Size(n int, matches []Match) int {
	size := n
	for _, m := range matches {
		size += m.Length
	}
	for _, calls := range directCalls(matches) {
		for _, c := range calls {
			size -= matches[c.match].Length - 1
		}
	}
	return size
}

// An interval is one instance of a match.
type interval struct {
	start, end, match int
}

// directCalls returns the outermost intervals inside the first interval of each match, and last
// those of the whole schedule.
func directCalls(matches []Match) [][]interval {
	var intervals []interval
	for i, m := range matches {
		for _, s := range m.Starts {
			intervals = append(intervals, interval{s, s + m.Length, i})
		}
	}
	slices.SortFunc(intervals, func(a, b interval) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	calls := make([][]interval, len(matches)+1)
	var open []interval // those that hold the present one, outermost first
	for _, c := range intervals {
		for len(open) > 0 && open[len(open)-1].end <= c.start {
			open = open[:len(open)-1]
		}
		if len(open) == 0 {
			calls[len(matches)] = append(calls[len(matches)], c)
		} else if parent := open[len(open)-1]; parent.start == matches[parent.match].Starts[0] {
			calls[parent.match] = append(calls[parent.match], c)
		}
		open = append(open, c)
	}
	return calls
}
