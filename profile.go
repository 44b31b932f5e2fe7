package reprise

import (
	"cmp"
	"slices"
	"time"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// OpTime is the time that the instructions of one name have taken. A fused
// instruction is named after all its ops, as in "add+tanh".
type OpTime struct {
	_ sealed.Growable

	Op    string
	Calls int
	Time  time.Duration
}

// Profile returns the times of all runs so far, longest first. It is empty
// unless the program was compiled with Options.Profile.
func (p *Program) Profile() []OpTime {
	var times []OpTime
	for op, t := range p.code.Times() {
		times = append(times, OpTime{Op: op, Calls: t.Calls, Time: t.Total})
	}
	slices.SortFunc(times, func(a, b OpTime) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Op, b.Op)) })
	return times
}
