package parallel

import "math/bits"

// A Cut divides N items into nearly equal Parts.
type Cut struct{ N, Parts int }

// partCost is the least work, in elements of a simple loop, that is worth a task.
const partCost = 1 << 14

// CutOf cuts n items, which cost about as much as visiting the given number of
// elements each, into at most limit parts. There is always one part. Their
// number is a power of two, or n, so that threads get even shares, and does
// not depend on the threads, so that sums may be cut this way.
func CutOf(n, cost, limit int) Cut {
	worthwhile := int(max(min(float64(n)*float64(cost)/partCost, float64(limit)), 1))
	return Cut{n, min(1<<(bits.Len(uint(worthwhile))-1), max(n, 1))}
}

// Part returns the items [from, to) of part i.
func (c Cut) Part(i int) (from, to int) { return c.N * i / c.Parts, c.N * (i + 1) / c.Parts }

// Spread returns into how many parts to cut a loop whose results do not depend
// on the cut, given the most parts that are each worth a task. Threads get even
// shares, and the same ones in loops over the same data, which stays in their caches.
func Spread(w *Worker, worthwhile int) int {
	// More parts than threads let the others take over from one that is held
	// up, but are made only if they are this many times the least.
	const spareSize, maxPerThread = 16, 8
	if worthwhile < 2 {
		return 1
	}
	threads := Width(w)
	return min(worthwhile, threads*min(max(worthwhile/spareSize/threads, 1), maxPerThread))
}
