package graph

import (
	"cmp"
	"slices"
)

// Lease is how an executor reaches the memory of variables. Between Begin and
// End the variables that it reads do not change, and nobody else may assign
// those that it writes. Other readers are shut out only during the commit.
// One Lease may serve many goroutines.
type Lease struct{ reads, writes []*Variable }

// NewLease returns a lease on the given variables.
func NewLease(reads, writes []*Variable) *Lease {
	return &Lease{inLockOrder(reads), inLockOrder(writes)}
}

// inLockOrder sorts variables as everyone does, which rules out deadlock.
func inLockOrder(variables []*Variable) []*Variable {
	byID := func(a, b *Variable) int { return cmp.Compare(a.id, b.id) }
	return slices.Compact(slices.SortedFunc(slices.Values(variables), byID))
}

// View returns the memory of v, which never moves. Read it only between Begin
// and End, and write it only in the commit.
func (l *Lease) View(v *Variable) View { return ViewOf(v.value) }

// Begin waits for the variables.
func (l *Lease) Begin() {
	for _, v := range l.writes {
		v.writer.Lock()
	}
	for _, v := range l.reads {
		v.access.RLock()
	}
}

// End gives the variables back. If commit is not nil it runs first, and may
// read and write those that the lease writes, and no others.
func (l *Lease) End(commit func()) {
	for _, v := range l.reads {
		v.access.RUnlock()
	}
	if commit != nil {
		for _, v := range l.writes {
			v.access.Lock()
		}
		commit()
		for _, v := range l.writes {
			v.access.Unlock()
		}
	}
	for _, v := range l.writes {
		v.writer.Unlock()
	}
}
