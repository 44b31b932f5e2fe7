package outline

import "slices"

// A pair is two symbols, wired in one way, that were seen side by side more than once.
type pair struct {
	start, end int32 // its sites in pairQueue.sites, ascending; some may be gone
	live       int32 // how many of those are left
	links      int32 // how many links join its halves
	behind     int32 // the next pair in its bucket
}

// A pairQueue hands out pairs by falling count, first in first out. A pair stays in the bucket
// of the count that it was pushed with, and whoever pops it pushes it again if that is stale.
type pairQueue struct {
	pairs   []pair
	sites   []int32
	buckets []bucket // by count
	top     int32    // no higher bucket holds a pair
}

// A bucket is a linked list of pairs. Its tail means nothing while its head is none.
type bucket struct {
	head, tail int32
}

func newPairQueue(ops int) pairQueue {
	return pairQueue{sites: make([]int32, 0, 2*ops), buckets: slices.Repeat([]bucket{{head: none}}, ops)}
}

// add queues a new pair, with room for count calls of addSite.
func (q *pairQueue) add(count, links int32) int32 {
	p, start := int32(len(q.pairs)), int32(len(q.sites))
	q.pairs = append(q.pairs, pair{start: start, end: start, live: count, links: links})
	q.sites = slices.Grow(q.sites, int(count))[:start+count]
	q.push(p, count)
	return p
}

func (q *pairQueue) addSite(p, at int32) {
	q.sites[q.pairs[p].end] = at
	q.pairs[p].end++
}

func (q *pairQueue) sitesOf(p int32) []int32 { return q.sites[q.pairs[p].start:q.pairs[p].end] }

// push queues a pair, unless it no longer repeats.
func (q *pairQueue) push(p, count int32) {
	if count < 2 {
		return
	}
	b := &q.buckets[count]
	if b.head == none {
		b.head = p
	} else {
		q.pairs[b.tail].behind = p
	}
	b.tail, q.pairs[p].behind = p, none
	q.top = max(q.top, count)
}

// pop returns a pair and the count that it was pushed with, or none.
func (q *pairQueue) pop() (p, count int32) {
	for ; q.top >= 2; q.top-- {
		if b := &q.buckets[q.top]; b.head != none {
			p, b.head = b.head, q.pairs[b.head].behind
			return p, q.top
		}
	}
	return none, 0
}
