package schedule

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// A Buffer is Size bytes that are live from position First through position Last of an order.
type Buffer struct {
	Size        int64
	First, Last int
}

// Usage is what is live at one position of an order.
type Usage struct {
	_ sealed.Growable

	Bytes    int64
	Position int   // in the order
	Live     []int // the values that take space there, ascending
}

// Lifetimes returns the buffer of each value when the ops run in the given order, ready for
// [Plan]. An outside value gets the zero Buffer. It is an error if the order is not valid.
func Lifetimes(g Graph, order []int) ([]Buffer, error) {
	writer, err := g.writers()
	if err != nil {
		return nil, err
	}
	position, err := positions(order, len(g.Ops))
	if err != nil {
		return nil, err
	}
	buffers := make([]Buffer, len(g.Sizes))
	for at, i := range order {
		for _, v := range g.Ops[i].Reads {
			if writer[v] == none {
				continue
			}
			if position[writer[v]] >= at {
				return nil, errors.Errorf("schedule: in this order op %d reads value %d before op %d has written it", i, v, writer[v])
			}
			buffers[v].Last = at
		}
		for _, pred := range g.Ops[i].After {
			if position[pred] >= at {
				return nil, errors.Errorf("schedule: op %d must follow op %d, but does not in this order", i, pred)
			}
		}
		for _, v := range g.Ops[i].Writes {
			buffers[v] = Buffer{Size: g.Sizes[v], First: at, Last: at}
		}
	}
	for _, v := range g.Outputs {
		if writer[v] != none {
			buffers[v].Last = len(order) - 1
		}
	}
	return buffers, nil
}

// positions inverts an order of n ops.
func positions(order []int, n int) ([]int, error) {
	if len(order) != n {
		return nil, errors.Errorf("schedule: the order has %d ops, but the graph has %d", len(order), n)
	}
	if op, found := outOfRange(order, n); found {
		return nil, errors.Errorf("schedule: the order names op %d, but there are %d ops", op, n)
	}
	position := slices.Repeat([]int{none}, n)
	for at, op := range order {
		if position[op] != none {
			return nil, errors.Errorf("schedule: the order has op %d at both %d and %d", op, position[op], at)
		}
		position[op] = at
	}
	return position, nil
}

// Peak returns the usage at the first position of the order where the most bytes are live.
// It is an error if the order is not valid.
func Peak(g Graph, order []int) (Usage, error) {
	buffers, err := Lifetimes(g, order)
	if err != nil || len(order) == 0 {
		return Usage{}, err
	}
	change := make([]int64, len(order)+1)
	for _, b := range buffers {
		change[b.First] += b.Size
		change[b.Last+1] -= b.Size
	}
	var peak Usage
	var live int64
	for at, bytes := range change {
		if live += bytes; live > peak.Bytes {
			peak.Bytes, peak.Position = live, at
		}
	}
	for v, b := range buffers {
		if b.Size > 0 && b.First <= peak.Position && peak.Position <= b.Last {
			peak.Live = append(peak.Live, v)
		}
	}
	return peak, nil
}
