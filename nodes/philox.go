package nodes

import "math/bits"

// philox is the Philox4x64-10 generator of Salmon, Moraes, Dror and Shaw,
// "Parallel random numbers: as easy as 1, 2, 3" (2011). Its key is the seed and
// the step, and its counter is (block, part, stream, attempt).
type philox struct{ seed, step, part, stream, attempt uint64 }

const (
	philoxRounds      = 10
	philoxMultiplier0 = 0xD2E7470EE14C6C93
	philoxMultiplier1 = 0xCA5A826395121157
	philoxIncrement0  = 0x9E3779B97F4A7C15
	philoxIncrement1  = 0xBB67AE8584CAA73B
)

// block returns the i-th four random words.
func (p philox) block(i int) (a, b, c, d uint64) {
	a, b, c, d = uint64(i), p.part, p.stream, p.attempt
	key0, key1 := p.seed, p.step
	for range philoxRounds {
		high0, low0 := bits.Mul64(philoxMultiplier0, a)
		high1, low1 := bits.Mul64(philoxMultiplier1, c)
		a, b, c, d = high1^b^key0, low1, high0^d^key1, low0
		key0, key1 = key0+philoxIncrement0, key1+philoxIncrement1
	}
	return a, b, c, d
}
