package model

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// A rank is the place of a merge in the model's list. The lowest applies first.
type rank uint32

const (
	rankBits      = 64 - 2*idBits
	noRank   rank = 1<<rankBits - 1
)

// A rule has the ids of two tokens, and below them the rank of their merge.
type rule uint64

func newRule(left, right int32, r rank) rule {
	return (rule(left)<<idBits|rule(right))<<rankBits | rule(r)
}

func (r rule) pair() uint64 { return uint64(r >> rankBits) }

// rules is a perfect hash table: a pair's bucket has a pilot, which leads each of its pairs
// to a slot of their own. A lookup has no branch, so the waits for several can overlap.
type rules struct {
	factor uint64
	pilots []uint16
	slots  []rule
}

// newRules takes the list for its own use. Of two rules for one pair, the later counts.
func newRules(list []rule) rules {
	slices.Sort(list)
	slices.Reverse(list)
	list = slices.CompactFunc(list, func(a, b rule) bool { return a.pair() == b.pair() })
	for {
		r := rules{rand.Uint64() | 1, make([]uint16, len(list)/3+1), slices.Repeat([]rule{rule(noRank)}, len(list)+len(list)/4+1)}
		if r.fill(list) {
			return r
		}
	}
}

func (r *rules) hash(of rule) uint64 {
	h := of.pair() * r.factor
	return h ^ h<<29 ^ h>>32
}

const goldenRatio = 0x9E3779B97F4A7C15

// within maps a hash to one of so many places.
func within(hash uint64, places int) uint64 {
	place, _ := bits.Mul64(hash, uint64(places))
	return place
}

func (r *rules) slot(hash uint64, pilot uint16) *rule {
	return &r.slots[within((hash^uint64(pilot))*goldenRatio, len(r.slots))]
}

// fill places the fullest buckets first, while there is most room. With an unlucky factor it fails.
func (r *rules) fill(list []rule) bool {
	buckets := make([][]rule, len(r.pilots))
	for _, one := range list {
		at := within(r.hash(one), len(r.pilots))
		buckets[at] = append(buckets[at], one)
	}
	slices.SortFunc(buckets, func(a, b []rule) int { return cmp.Compare(len(b), len(a)) })
	for _, bucket := range buckets {
		if len(bucket) == 0 {
			break
		}
		for pilot := &r.pilots[within(r.hash(bucket[0]), len(r.pilots))]; !r.place(bucket, *pilot); {
			if *pilot++; *pilot == 0 {
				return false
			}
		}
	}
	return true
}

// place gives all the rules a slot, or none.
func (r *rules) place(bucket []rule, pilot uint16) bool {
	for i, one := range bucket {
		slot := r.slot(r.hash(one), pilot)
		if *slot != rule(noRank) {
			for _, placed := range bucket[:i] {
				*r.slot(r.hash(placed), pilot) = rule(noRank)
			}
			return false
		}
		*slot = one
	}
	return true
}

func (r *rules) rankOf(left, right int32) rank {
	sought := newRule(left, right, 0)
	hash := r.hash(sought)
	// Another pair leaves high bits, and so a number past every rank.
	return rank(min(*r.slot(hash, r.pilots[within(hash, len(r.pilots))])^sought, rule(noRank)))
}
