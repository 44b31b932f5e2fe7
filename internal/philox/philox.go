// Package philox is the Philox4x64-10 generator of Salmon, Moraes, Dror and Shaw, "Parallel random
// numbers: as easy as 1, 2, 3" (2011), and the constants that every back end must draw by.
package philox

import "math/bits"

// The constants of the generator.
const (
	Rounds      = 10
	Multiplier0 = 0xD2E7470EE14C6C93
	Multiplier1 = 0xCA5A826395121157
	Increment0  = 0x9E3779B97F4A7C15
	Increment1  = 0xBB67AE8584CAA73B
)

// Changing either of these changes the numbers.
const (
	// Part is how many numbers one part of a draw has. Each part has its own range of counters.
	Part = 1 << 13
	// SparePairs is how many more points an attempt at normal numbers draws than it needs.
	SparePairs = 4
)

// Source gives random words. Its key is the seed and the step, and its counter is (block, part, stream, attempt).
type Source struct{ Seed, Step, Part, Stream, Attempt uint64 }

// Block returns the i-th four random words.
func (s Source) Block(i int) (a, b, c, d uint64) {
	a, b, c, d = uint64(i), s.Part, s.Stream, s.Attempt
	key0, key1 := s.Seed, s.Step
	for range Rounds {
		high0, low0 := bits.Mul64(Multiplier0, a)
		high1, low1 := bits.Mul64(Multiplier1, c)
		a, b, c, d = high1^b^key0, low1, high0^d^key1, low0
		key0, key1 = key0+Increment0, key1+Increment1
	}
	return a, b, c, d
}
