package lease

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"

	"github.com/reprise-ml/reprise/internal/raw"
)

// A Recipe identifies a copy of part of a cell in another layout or type.
type Recipe struct {
	Kind    string
	Numbers [6]int // whatever else tells copies of that kind apart
}

// derivedCopies holds the copies of one cell, for all programs.
type derivedCopies struct {
	mu     sync.Mutex
	copies map[derivedKey]*derivedCopy
	bytes  int
}

type derivedKey struct {
	Recipe
	offset uintptr
}

type derivedCopy struct {
	mu      sync.Mutex
	data    []byte
	version uint64 // of the cell that data is a copy of
}

// maxDerived bounds the copies of a cell, in multiples of its size. Parts that
// overlap could otherwise take any amount.
const maxDerived = 4

// Stable is the cells that a program reads and never assigns, sorted by address.
type Stable []*Cell

// NewStable sorts cells.
func NewStable(cells []*Cell) Stable {
	cells = slices.DeleteFunc(cells, func(c *Cell) bool { return len(c.Value.Bytes()) == 0 })
	slices.SortFunc(cells, func(a, b *Cell) int { return cmp.Compare(a.start(), b.start()) })
	return cells
}

func (c *Cell) start() uintptr { return uintptr(raw.Base(c.Value)) }

// Derived returns a copy of the data at source, of so many bytes and aligned to
// a cache line, if that data lies in one of the cells; and otherwise nil. It has
// fill make the copy unless the cell is unchanged since the last time. Call it,
// and use the copy, under a lease that reads the cells.
func (s Stable) Derived(source unsafe.Pointer, recipe Recipe, bytes int, fill func(dst []byte)) []byte {
	address := uintptr(source)
	after, _ := slices.BinarySearchFunc(s, address+1, func(c *Cell, address uintptr) int { return cmp.Compare(c.start(), address) })
	if after == 0 {
		return nil
	}
	cell := s[after-1]
	offset, size := address-cell.start(), len(cell.Value.Bytes())
	if offset >= uintptr(size) {
		return nil
	}
	d := cell.derived.find(derivedKey{recipe, offset}, bytes, maxDerived*size)
	if d == nil {
		return nil
	}
	// Whoever used an older version has left, since the commit waited for them.
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.version != cell.version {
		fill(d.data)
		d.version = cell.version
	}
	return d.data
}

func (d *derivedCopies) find(key derivedKey, bytes, limit int) *derivedCopy {
	d.mu.Lock()
	defer d.mu.Unlock()
	if found := d.copies[key]; found != nil || d.bytes+bytes > limit {
		return found
	}
	if d.copies == nil {
		d.copies = map[derivedKey]*derivedCopy{}
	}
	d.copies[key], d.bytes = &derivedCopy{data: raw.Aligned(bytes)}, d.bytes+bytes
	return d.copies[key]
}
