package order

import (
	"math/bits"
	"math/rand/v2"
)

// The functions of this file decide the order of every sweep and the members
// of every split. Saved positions depend on them, so they must never change.

// What a key is used for, so that one seed gives unrelated streams.
const (
	forChunks = iota
	forSequences
	forTransform
	forSplit
)

// hash returns the value at place i of the SplitMix64 stream with that key.
func hash(key, i uint64) uint64 {
	z := key + (i+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// keyFor hashes its arguments one after another, so that no two pairs of a
// seed and a sweep give related keys.
func keyFor(use, seed uint64, sweep int) uint64 {
	return hash(hash(hash(0, use), seed), uint64(sweep))
}

// permute returns the place of i in a seeded permutation of n items, without a
// table: a Feistel network, applied until the result is below n.
func permute(key, i, n uint64) uint64 {
	const rounds = 8
	half := max(2, (bits.Len64(n-1)+1)/2)
	mask := uint64(1)<<half - 1
	for {
		left, right := i>>half, i&mask
		for round := range uint64(rounds) {
			left, right = right, left^hash(key, right*rounds+round)&mask
		}
		if i = left<<half | right; i < n {
			return i
		}
	}
}

// Rand returns the random numbers for the transform of one sequence in one sweep.
func Rand(seed uint64, sweep int, id int64) *rand.Rand {
	key := hash(keyFor(forTransform, seed, sweep), uint64(id))
	return rand.New(rand.NewPCG(hash(key, 0), hash(key, 1)))
}

// Ranking returns the function that gives each of n ids its rank in a random split.
func Ranking(seed uint64) func(id, n int64) int64 {
	key := keyFor(forSplit, seed, 0)
	return func(id, n int64) int64 { return int64(permute(key, uint64(id), uint64(n))) }
}
