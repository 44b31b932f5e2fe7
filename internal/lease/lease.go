// Package lease guards the memory of variables, which many programs share.
package lease

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Cell is the storage of a variable.
type Cell struct {
	// Value never moves. Read its elements only between Fetch and End, and write
	// them only in the commit.
	Value *array.Array

	// Past is set before the variable is shared.
	Past Past

	version uint64 // raised by every commit; access guards it
	derived derivedCopies
	remotes remotes

	id     uint64       // the order in which locks are taken
	writer sync.Mutex   // held for the whole of a run that assigns
	access sync.RWMutex // shuts readers out while Value changes
}

var lastID atomic.Uint64

// NewCell returns a cell that owns value.
func NewCell(value *array.Array) *Cell { return &Cell{Value: value, version: 1, id: lastID.Add(1)} }

// Lease is a claim on variables. Between Begin and End those that it reads do
// not change, and nobody else may assign those that it writes. Other readers
// are shut out only during the commit. One Lease may serve many goroutines.
type Lease struct{ reads, writes []*Cell }

// New returns a lease on the given variables.
func New[Variable sealed.Holder[*Cell]](reads, writes []Variable) *Lease {
	return &Lease{inLockOrder(reads), inLockOrder(writes)}
}

// inLockOrder sorts cells as everyone does, which rules out deadlock.
func inLockOrder[Variable sealed.Holder[*Cell]](variables []Variable) []*Cell {
	cells := make([]*Cell, len(variables))
	for i, v := range variables {
		cells[i] = sealed.Open(v)
	}
	slices.SortFunc(cells, byID)
	return slices.Compact(cells)
}

func byID(a, b *Cell) int { return cmp.Compare(a.id, b.id) }

// OnlyRead returns the cells that l reads and does not write.
func (l *Lease) OnlyRead() []*Cell {
	return slices.DeleteFunc(slices.Clone(l.reads), func(c *Cell) bool {
		_, written := slices.BinarySearchFunc(l.writes, c, byID)
		return written
	})
}

// Begin waits for the variables.
func (l *Lease) Begin() {
	for _, c := range l.writes {
		c.writer.Lock()
	}
	for _, c := range l.reads {
		c.access.RLock()
	}
}

// End gives the variables back. If commit is not nil it runs first, and may
// read and write those that the lease writes, and no others.
func (l *Lease) End(commit func()) {
	for _, c := range l.reads {
		c.access.RUnlock()
	}
	if commit != nil {
		for _, c := range l.writes {
			c.access.Lock()
		}
		commit()
		for _, c := range l.writes {
			c.changed()
			c.access.Unlock()
		}
	}
	for _, c := range l.writes {
		c.writer.Unlock()
	}
}
