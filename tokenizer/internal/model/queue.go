package model

// A queue is a heap of ranks, each with a position. container/heap would allocate for each.
type queue []uint64

func (q *queue) push(r rank, position int32) {
	item, heap := uint64(r)<<32|uint64(position), append(*q, 0)
	at := len(heap) - 1
	for ; at > 0 && heap[(at-1)/2] > item; at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at], *q = item, heap
}

func (q *queue) pop() (r rank, position int32) {
	heap := *q
	size := len(heap) - 1
	least, item, at := heap[0], heap[size], 0
	for child := 1; child < size; at, child = child, 2*child+1 {
		if child+1 < size && heap[child+1] < heap[child] {
			child++
		}
		if item <= heap[child] {
			break
		}
		heap[at] = heap[child]
	}
	heap[at], *q = item, heap[:size]
	return rank(least >> 32), int32(uint32(least))
}
