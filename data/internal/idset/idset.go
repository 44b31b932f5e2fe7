// Package idset notices the id of a sequence that comes back, in little memory.
package idset

import (
	"crypto/sha256"
	"sort"
	"strconv"
)

// Set remembers the ids of sequences. Rising numbers, the usual case, take
// one range for each gap; other ids take a hash each.
type Set struct {
	ranges [][2]uint64 // first and last
	others map[[16]byte]struct{}
}

// Add adds an id, and reports whether it is new.
func (s *Set) Add(id string) bool {
	if n, err := strconv.ParseUint(id, 10, 64); err == nil && (id[0] != '0' || id == "0") {
		return s.AddNumber(n)
	}
	return s.addOther(id)
}

// AddNumber is Add for an id that is a number.
func (s *Set) AddNumber(n uint64) bool {
	last := len(s.ranges) - 1
	switch {
	case last < 0 || n > s.ranges[last][1] && n-1 != s.ranges[last][1]:
		s.ranges = append(s.ranges, [2]uint64{n, n})
	case n > s.ranges[last][1]:
		s.ranges[last][1] = n
	default:
		i := sort.Search(last, func(i int) bool { return s.ranges[i][1] >= n })
		return n < s.ranges[i][0] && s.addOther(strconv.FormatUint(n, 10))
	}
	return true
}

func (s *Set) addOther(id string) bool {
	if s.others == nil {
		s.others = map[[16]byte]struct{}{}
	}
	sum, before := sha256.Sum256([]byte(id)), len(s.others)
	s.others[[16]byte(sum[:])] = struct{}{}
	return len(s.others) > before
}
