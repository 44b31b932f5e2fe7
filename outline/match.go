package outline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Match is the intervals [s, s+Length) of a schedule, for each s in Starts.
//
// Length is positive and Starts is strictly ascending. The predicates allow the intervals to
// overlap, or to be none at all, and take time linear in the number of starts.
type Match struct {
	Length int   `json:"length"`
	Starts []int `json:"starts"`
}

// String formats the match as "3 | [0, 5, 9]". Of 20 starts or more it shows the first six, the
// last six and the count.
func (m Match) String() string {
	const long, shown = 20, 6
	n := len(m.Starts)
	if n < long {
		return fmt.Sprintf("%d | [%s]", m.Length, joinInts(m.Starts))
	}
	return fmt.Sprintf("%d | [%s, ..., %s] (%d starts)", m.Length, joinInts(m.Starts[:shown]), joinInts(m.Starts[n-shown:]), n)
}

func joinInts(numbers []int) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.Itoa(n)
	}
	return strings.Join(words, ", ")
}

// Intersects reports whether some position lies in both matches.
func (m Match) Intersects(other Match) bool {
	return hasStartWithin(m.Starts, other.Starts, 1-other.Length, m.Length-1)
}

// Crosses reports whether an interval of one match overlaps an interval of the other, and
// neither of the two holds the other.
func (m Match) Crosses(other Match) bool {
	return other.startsInsideAndEndsBeyond(m) || m.startsInsideAndEndsBeyond(other)
}

func (m Match) startsInsideAndEndsBeyond(other Match) bool {
	return hasStartWithin(other.Starts, m.Starts, max(1, other.Length-m.Length+1), other.Length-1)
}

// Contains reports whether every interval of other lies inside a single interval of m.
func (m Match) Contains(other Match) bool {
	starts := m.Starts
	for _, s := range other.Starts {
		starts = skipBelow(starts, s+other.Length-m.Length)
		if len(starts) == 0 || starts[0] > s {
			return false
		}
	}
	return true
}

// Subsumes reports whether the matches have as many intervals, and the i-th of other lies
// inside the i-th of m.
func (m Match) Subsumes(other Match) bool {
	return slices.EqualFunc(m.Starts, other.Starts, func(outer, inner int) bool {
		return outer <= inner && inner+other.Length <= outer+m.Length
	})
}

// FitsCleanly reports whether other can be a child of m: it is no longer, the two do not cross,
// and every interval of m holds other's intervals at the same offsets. Other may also occur
// outside m.
func (m Match) FitsCleanly(other Match) bool {
	if other.Length > m.Length || m.Crosses(other) {
		return false
	}
	if len(m.Starts) == 0 {
		return true
	}
	// Two intervals hold the same offsets if they agree in the count, the first offset and the
	// gaps. The gaps are compared by table, as overlapping intervals would make a scan quadratic.
	slack := m.Length - other.Length
	fromFirst := skipBelow(other.Starts, m.Starts[0])
	count := len(fromFirst) - len(skipBelow(fromFirst, m.Starts[0]+slack+1))
	sameGaps := gapsInCommon(fromFirst)
	from, beyond := fromFirst, fromFirst
	for _, s := range m.Starts[1:] {
		from, beyond = skipBelow(from, s), skipBelow(beyond, s+slack+1)
		if len(from)-len(beyond) != count {
			return false
		}
		if count > 0 && from[0]-s != fromFirst[0]-m.Starts[0] {
			return false
		}
		if count > 1 && sameGaps[len(fromFirst)-len(from)] < count-1 {
			return false
		}
	}
	return true
}

// gapsInCommon returns, for each i > 0, how many successive gaps from starts[i] on equal those
// from starts[0] on. It is the Z-algorithm.
func gapsInCommon(starts []int) []int {
	gap := func(i int) int { return starts[i+1] - starts[i] }
	common := make([]int, len(starts))
	for i, low, high := 1, 0, 0; i < len(starts); i++ {
		if i < high {
			common[i] = min(common[i-low], high-i)
		}
		for i+common[i]+1 < len(starts) && gap(common[i]) == gap(i+common[i]) {
			common[i]++
		}
		if i+common[i] > high {
			low, high = i, i+common[i]
		}
	}
	return common
}

// StartsIntersect reports whether the matches share a start.
func (m Match) StartsIntersect(other Match) bool {
	return hasStartWithin(m.Starts, other.Starts, 0, 0)
}

// ContainsStarts reports whether every start of other is a start of m.
func (m Match) ContainsStarts(other Match) bool {
	return Match{1, m.Starts}.Contains(Match{1, other.Starts})
}

// hasStartWithin reports whether low ≤ b−a ≤ high for some a of as and b of bs.
func hasStartWithin(as, bs []int, low, high int) bool {
	for _, a := range as {
		if bs = skipBelow(bs, a+low); len(bs) > 0 && bs[0] <= a+high {
			return true
		}
	}
	return false
}

func skipBelow(starts []int, least int) []int {
	for len(starts) > 0 && starts[0] < least {
		starts = starts[1:]
	}
	return starts
}
