package model

import "math/bits"

// A rule is what a merge makes. Ranks start at 1, so the zero rule is none.
type rule struct{ rank, id int32 }

// rules is a hash table from two ids to their rule. Most pairs that are looked up have none, and
// a filter that fits the cache says so without a trip to the table.
type rules struct {
	slots  []ruleSlot
	filter []uint8 // for each slot, a bit for each of the eight hashes that start there
	shift  int
}

type ruleSlot struct {
	pair [2]int32
	rule
}

func newRules(count int) rules {
	size := bits.Len(uint(count + count/2))
	return rules{make([]ruleSlot, 1<<size), make([]uint8, 1<<size), 64 - size - 3}
}

func (r *rules) hash(pair [2]int32) (slot uint64, bit uint8) {
	const goldenRatio = 0x9E3779B97F4A7C15
	h := (uint64(pair[0])<<32 | uint64(pair[1])) * goldenRatio >> r.shift
	return h >> 3, 1 << (h & 7)
}

// find returns the slot that has the pair, or the free one that it would take.
func (r *rules) find(pair [2]int32, at uint64) *ruleSlot {
	for r.slots[at].rank != 0 && r.slots[at].pair != pair {
		at = (at + 1) & uint64(len(r.slots)-1)
	}
	return &r.slots[at]
}

func (r *rules) set(pair [2]int32, to rule) {
	at, bit := r.hash(pair)
	r.filter[at] |= bit
	*r.find(pair, at) = ruleSlot{pair, to}
}

func (r *rules) get(pair [2]int32) rule {
	at, bit := r.hash(pair)
	if r.filter[at]&bit == 0 {
		return rule{}
	}
	return r.find(pair, at).rule
}
