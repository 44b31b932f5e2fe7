// Package schedule orders the ops of a graph so that few bytes are live at once, and lays their
// values out in one arena. It knows only which values an op reads and writes, so it serves any
// tool's graphs.
//
// A value is live from the op that writes it through its last reader, inclusive, or to the end
// if it is an output. The peak of an order is the largest sum of live sizes at any op.
//
// Every function is deterministic, leaves its arguments unchanged, and takes near-linear time.
package schedule

import (
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// A Graph is a list of ops over values, which are numbered from 0. A value has at most one
// writer. One that has none comes from outside, and takes no space.
type Graph struct {
	_ sealed.Growable

	Ops     []Op
	Sizes   []int64 // of each value, in bytes
	Outputs []int   // values that stay live to the end
}

// An Op runs after the writers of the values that it reads.
type Op struct {
	_ sealed.Growable

	Reads, Writes []int // values
	After         []int // other ops that must run first, such as the readers of what this op assigns

	// Only OrderByStructure reads these.
	Kind        int  // equal for ops that compute the same function of their reads
	Commutative bool // the order of the reads means nothing
}

// ErrCycle is the cause of the error for a graph whose ops wait for each other.
var ErrCycle = errors.New("ops form a cycle")

// none stands for no op, buffer or position.
const none = -1

// writers checks the graph, and returns the op that writes each value, or none.
func (g Graph) writers() ([]int, error) {
	var total int64
	writer := make([]int, len(g.Sizes))
	for v, size := range g.Sizes {
		if size < 0 {
			return nil, errors.Errorf("schedule: value %d has the negative size %d", v, size)
		}
		if size > math.MaxInt64-total {
			return nil, errors.Errorf("schedule: the sizes up to value %d overflow 63 bits", v)
		}
		total += size
		writer[v] = none
	}
	if v, found := outOfRange(g.Outputs, len(g.Sizes)); found {
		return nil, errors.Errorf("schedule: value %d is an output, but there are sizes for %d values", v, len(g.Sizes))
	}
	for i, op := range g.Ops {
		for _, values := range [...][]int{op.Reads, op.Writes} {
			if v, found := outOfRange(values, len(g.Sizes)); found {
				return nil, errors.Errorf("schedule: op %d uses value %d, but there are sizes for %d values", i, v, len(g.Sizes))
			}
		}
		if j, found := outOfRange(op.After, len(g.Ops)); found {
			return nil, errors.Errorf("schedule: op %d must follow op %d, but there are %d ops", i, j, len(g.Ops))
		}
		for _, v := range op.Writes {
			if writer[v] != none {
				return nil, errors.Errorf("schedule: value %d is written by op %d and again by op %d; give each result its own value", v, writer[v], i)
			}
			writer[v] = i
		}
	}
	return writer, nil
}

// outOfRange returns the first index that is not in [0, n).
func outOfRange(indices []int, n int) (index int, found bool) {
	for _, i := range indices {
		if i < 0 || i >= n {
			return i, true
		}
	}
	return 0, false
}
