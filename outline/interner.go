package outline

import (
	"math/bits"
	"slices"
)

// An interner numbers distinct keys in the order in which they first appear. Keys are compared
// in full, so a hash collision cannot make a wrong match. Unlike a map it allocates nothing per
// key, and emptying it costs no more than its next use.
type interner struct {
	slots  []int32 // open addressing: a key's number plus one, or 0
	words  []uint64
	bounds []int // key i is words[bounds[i]:bounds[i+1]]
}

// reset forgets all keys, and makes room for at most n new ones.
func (t *interner) reset(n int) {
	size := 1 << bits.Len(uint(n+n/2))
	t.slots = slices.Grow(t.slots[:0], size)[:size]
	clear(t.slots)
	t.words, t.bounds = t.words[:0], append(t.bounds[:0], 0)
}

// intern returns the number of the key, and whether it is new.
func (t *interner) intern(key []uint64) (id int32, isNew bool) {
	mask := uint64(len(t.slots) - 1)
	at := hash(key) & mask
	for ; t.slots[at] != 0; at = (at + 1) & mask {
		if known := t.slots[at] - 1; slices.Equal(key, t.words[t.bounds[known]:t.bounds[known+1]]) {
			return known, false
		}
	}
	t.words = append(t.words, key...)
	t.bounds = append(t.bounds, len(t.words))
	t.slots[at] = int32(len(t.bounds) - 1)
	return t.slots[at] - 1, true
}

func hash(key []uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	h := uint64(len(key))
	for _, word := range key {
		high, low := bits.Mul64(h^word, goldenRatio)
		h = high ^ low
	}
	return h
}
