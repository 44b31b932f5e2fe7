// Package repeats finds where a string of symbols repeats back to back.
package repeats

import (
	"cmp"
	"math"
	"slices"
)

// A Run is a maximal tandem repeat: symbols[Start:Start+Length] has Period as its least
// period, Length is at least 2·Period, and the period does not extend to either side.
// Length need not be a multiple of Period.
type Run struct {
	Start, Length, Period int
}

// Runs returns every run of symbols, sorted by start and then by period. There are fewer runs
// than symbols, and finding them takes linear time. There must be fewer than 2³¹−2 symbols.
//
// Under one of the two orders of the alphabet, a run holds a position whose next smaller
// suffix lies exactly one period later (Bannai et al., "The Runs Theorem"). So it is enough to
// extend each position and its next smaller suffix both ways (Ellert and Fischer, "Linear Time
// Runs over General Ordered Alphabets").
func Runs(symbols []int32) []Run {
	s := newScan(len(symbols))
	var runs []Run
	for _, sign := range [...]int64{1, -1} {
		for i, symbol := range symbols {
			s.text[i+1] = sign * int64(symbol)
		}
		s.findSmallerSuffixes()
		s.extendLeft()
		for i := 1; i <= len(symbols); i++ {
			period, left, right := int(s.next[i])-i, int(s.left[i]), int(s.nextCommon[i])
			if left+right < period || left >= period { // too short, or not the run's first root
				continue
			}
			run := Run{Start: i - 1 - left, Length: left + period + right, Period: period}
			// A run that ends the text shows under both orders.
			if sign == 1 || run.Start+run.Length < len(symbols) {
				runs = append(runs, run)
			}
		}
	}
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Period, b.Period))
	})
	return runs
}

// A scan holds facts about each suffix of a text.
type scan struct {
	text                   []int64 // the symbols, between two sentinels smaller than all of them
	prev, next             []int32 // the nearest smaller suffix on each side
	prevCommon, nextCommon []int32 // the length of the prefix shared with those
	left                   []int32 // how far the texts before i and before next[i] agree

	// The comparison that reached furthest right ended at reach, between suffixes shift apart.
	reach, shift int32
}

func newScan(symbols int) *scan {
	n := symbols + 2
	s := &scan{text: make([]int64, n)}
	for _, column := range []*[]int32{&s.prev, &s.next, &s.prevCommon, &s.nextCommon, &s.left} {
		*column = make([]int32, n)
	}
	s.text[0], s.text[n-1] = math.MinInt64, math.MinInt64+1
	return s
}

// findSmallerSuffixes fills prev, next and their common lengths.
func (s *scan) findSmallerSuffixes() {
	clear(s.next)
	s.reach, s.shift = 0, 0
	for r := int32(1); int(r) < len(s.text); r++ {
		l := r - 1
		common := s.commonPrefix(l, r, 0)
		for s.text[l+common] > s.text[r+common] {
			s.next[l], s.nextCommon[l] = r, common
			if common == s.prevCommon[l] {
				common = s.commonPrefix(s.prev[l], r, common)
			} else {
				common = min(common, s.prevCommon[l])
			}
			l = s.prev[l]
		}
		s.prev[r], s.prevCommon[r] = l, common
	}
}

// commonPrefix returns how many symbols the suffixes l < r share, given a lower bound. Left of
// reach the text repeats what came shift earlier, so the answer there is looked up.
func (s *scan) commonPrefix(l, r, common int32) int32 {
	if r+common < s.reach {
		if s.next[l-s.shift] == r-s.shift {
			common = s.nextCommon[l-s.shift]
		} else {
			common = s.prevCommon[r-s.shift]
		}
		if r+common < s.reach {
			return common
		}
		common = s.reach - r
	}
	for s.text[l+common] == s.text[r+common] {
		common++
	}
	s.reach, s.shift = r+common, r-l
	return common
}

// extendLeft fills left, from right to left, with the mirror image of commonPrefix's shortcut.
func (s *scan) extendLeft() {
	// text[low:high] recurs shift later.
	low, high, shift := int32(len(s.text)), int32(0), int32(0)
	for i := int32(len(s.text)) - 2; i > 0; i-- {
		j, common := s.next[i], int32(0)
		if low < i && j <= high && s.next[i+shift] == j+shift {
			common = min(s.left[i+shift], i-low)
		}
		for s.text[i-1-common] == s.text[j-1-common] {
			common++
		}
		s.left[i] = common
		if i-common < low {
			low, high, shift = i-common, i, j-i
		}
	}
}
