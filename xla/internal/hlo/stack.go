package hlo

import (
	"slices"

	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// A place is one position of an axis of a value.
type place struct {
	whole    Value
	axis, at int
}

func (p *place) follows(q *place) bool {
	return p != nil && q != nil && p.whole.name == q.whole.name && p.axis == q.axis && p.at == q.at+1
}

// Runs divides values into the longest runs that Index has taken from neighbouring places.
func Runs(parts []Value) (runs [][]Value) {
	for start, end := 0, 1; start < len(parts); end++ {
		if end == len(parts) || !parts[end].from.follows(parts[end-1].from) {
			runs, start = append(runs, parts[start:end]), end
		}
	}
	return runs
}

// Stack joins values along a new axis. It takes each run as one slice, since XLA is slow to compile a long concatenation.
func Stack(axis int, parts ...Value) Value {
	whole := Concat(axis, lists.Map(Runs(parts), func(run []Value) Value {
		if len(run) == 1 {
			return run[0].Unsqueeze(axis)
		}
		first := run[0].from
		others := slices.Delete(mathx.Below(first.whole.Rank()), first.axis, first.axis+1)
		return first.whole.Slice(first.axis, first.at, len(run), 1).Transpose(slices.Insert(others, axis, first.axis)...)
	})...)
	if axis == 0 {
		whole.rows = slices.Clone(parts)
	}
	return whole
}
