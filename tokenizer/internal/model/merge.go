package model

import (
	"math/bits"
	"slices"
)

// A symbol is a token of a word that is being merged, and how many bytes it stands for.
type symbol struct{ id, size int32 }

// merges applies the rules by rank, and among equals from the left.
type merges struct {
	rules rules
	// made has the id that each rank makes. It is nil if they count up from firstMade, as in most
	// vocabularies, which saves a wait for memory at each merge.
	made      []int32
	firstMade int32
}

func newMerges(list []rule, made []int32) *merges {
	m := &merges{rules: newRules(list)}
	for r, id := range made {
		if m.firstMade = made[0]; id != made[0]+int32(r) {
			m.made = made
		}
	}
	return m
}

func (m *merges) madeBy(r rank) int32 {
	if m.made == nil {
		return m.firstMade + int32(r)
	}
	return m.made[r]
}

// fewSymbols is the most that are quicker to look through than to keep in a queue.
const fewSymbols = 30

// ofFew merges in place. It has no branch that depends on a rank but the one that ends it.
func (m *merges) ofFew(symbols []symbol) []symbol {
	const places = fewSymbols + 2 // with one at each end that joins nothing
	var ids, starts [places]int32
	var offers [places]rank // the rank of each place's merge with the next, and below it the place
	end := uint(len(symbols)+1) % places
	ids[0], ids[end] = noID, noID
	for i, s := range symbols {
		ids[i+1], starts[i+2] = s.id, starts[i+1]+s.size
	}
	for at := uint(1); at < end; at++ {
		offers[at] = m.rules.rankOf(ids[at], ids[at+1])*places + rank(at)
	}
	alive := uint64(1)<<(end+1) - 1
	after := func(at uint) uint { return (at + 1 + uint(bits.TrailingZeros64(alive>>(at+1)))) % places }
	for {
		best := leastOf(offers[1:end])
		if best/places >= noRank {
			break
		}
		at, id := uint(best%places), m.madeBy(best/places)
		gone := after(at)
		previous, next := uint(bits.Len64(alive&(1<<at-1))-1)%places, after(gone)
		alive, ids[at], offers[gone] = alive&^(1<<gone), id, noRank*places
		offers[previous] = m.rules.rankOf(ids[previous], id)*places + rank(previous)
		offers[at] = m.rules.rankOf(id, ids[next])*places + rank(at)
	}
	symbols = symbols[:0]
	for at := uint(1); at != end; at = after(at) {
		symbols = append(symbols, symbol{ids[at], starts[after(at)] - starts[at]})
	}
	return symbols
}

// leastOf must stay a call: inlined where its result leads to a load, it is compiled with branches.
//
//go:noinline
func leastOf(offers []rank) rank {
	least := ^rank(0)
	for _, offer := range offers {
		least = min(least, offer)
	}
	return least
}

// A chain merges any number of symbols in O(n log n).
type chain struct {
	*merges
	links []link
	queue queue
}

type link struct {
	symbol
	previous, next int32 // -1 at the ends
	rank           rank  // of its merge with the next
}

// ofMany is like ofFew.
func (c *chain) ofMany(symbols []symbol) []symbol {
	c.links = slices.Grow(c.links[:0], len(symbols))
	for at, s := range symbols {
		c.links = append(c.links, link{symbol: s, previous: int32(at - 1), next: int32(at + 1)})
	}
	c.links[len(symbols)-1].next = -1
	for at := range c.links {
		c.offer(int32(at))
	}
	for len(c.queue) > 0 {
		if r, at := c.queue.pop(); c.links[at].rank == r {
			c.merge(at)
		}
	}
	symbols = symbols[:0]
	for at := int32(0); at >= 0; at = c.links[at].next {
		symbols = append(symbols, c.links[at].symbol)
	}
	return symbols
}

func (c *chain) offer(at int32) {
	l := &c.links[at]
	if l.rank = noRank; l.next >= 0 {
		l.rank = c.rules.rankOf(l.id, c.links[l.next].id)
	}
	if l.rank != noRank {
		c.queue.push(l.rank, at)
	}
}

func (c *chain) merge(at int32) {
	l := &c.links[at]
	gone := &c.links[l.next]
	l.id, l.size, l.next, gone.rank = c.madeBy(l.rank), l.size+gone.size, gone.next, noRank
	if l.next >= 0 {
		c.links[l.next].previous = at
	}
	if l.previous >= 0 {
		c.offer(l.previous)
	}
	c.offer(at)
}
