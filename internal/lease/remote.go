package lease

import (
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
)

// A Device has memory of its own. It must be comparable.
type Device interface {
	Upload(value *array.Array) (Remote, error)
}

// A Remote is an array on a Device.
type Remote interface {
	Fetch(into *array.Array) error
	Release()
}

// remotes holds the copies of a cell on devices. All are current.
type remotes struct {
	mu     sync.Mutex // among those who read the cell
	copies map[Device]Remote
	ahead  atomic.Bool // a device has assigned the cell, has the only copy, and Value is out of date
}

// Fetch brings the Value of each cell that l reads up to date. Call it after Begin.
func (l *Lease) Fetch() error {
	for _, c := range l.reads {
		if err := c.Fetch(); err != nil {
			return err
		}
	}
	return nil
}

// Fetch brings Value up to date. Call it under a lease that reads c.
func (c *Cell) Fetch() error {
	if !c.remotes.ahead.Load() {
		return nil
	}
	c.remotes.mu.Lock()
	defer c.remotes.mu.Unlock()
	return c.fetch()
}

func (c *Cell) fetch() error {
	if c.remotes.ahead.Load() {
		for _, only := range c.remotes.copies {
			if err := only.Fetch(c.Value); err != nil {
				return errors.Wrap(err, "a variable's value is lost on its device; restore it from a checkpoint")
			}
		}
		c.remotes.ahead.Store(false)
	}
	return nil
}

// On returns the copy of c on a device, which it makes if need be. Call it, and use the copy, under a lease that reads c.
func (c *Cell) On(d Device) (Remote, error) {
	c.remotes.mu.Lock()
	defer c.remotes.mu.Unlock()
	if remote := c.remotes.copies[d]; remote != nil {
		return remote, nil
	}
	if err := c.fetch(); err != nil {
		return nil, err
	}
	remote, err := d.Upload(c.Value)
	if err == nil {
		c.keep(d, remote)
	}
	return remote, err
}

func (c *Cell) keep(d Device, remote Remote) {
	if c.remotes.copies == nil {
		c.remotes.copies = map[Device]Remote{}
	}
	c.remotes.copies[d] = remote
}

// Hold is Begin for a run that takes the memory of the variables that it assigns, and so shuts
// their readers out from the start. It changes them by Replace and Overwrite, and ends with Release.
func (l *Lease) Hold() {
	for _, c := range l.writes {
		c.writer.Lock()
	}
	l.each((*sync.RWMutex).RLock, (*sync.RWMutex).Lock)
}

// Release ends Hold.
func (l *Lease) Release() {
	l.each((*sync.RWMutex).RUnlock, (*sync.RWMutex).Unlock)
	for _, c := range l.writes {
		c.writer.Unlock()
	}
}

// each goes through the cells in lock order. Those that l writes must be among those that it reads.
func (l *Lease) each(read, written func(*sync.RWMutex)) {
	writes := l.writes
	for _, c := range l.reads {
		if len(writes) > 0 && writes[0] == c {
			writes = writes[1:]
			written(&c.access)
		} else {
			read(&c.access)
		}
	}
}

// Replace makes an array on a device the value of c, and takes it over.
func (c *Cell) Replace(d Device, next Remote) {
	c.changed()
	c.keep(d, next)
	c.remotes.ahead.Store(true)
}

// Overwrite makes a copy of an array of its type the value of c.
func (c *Cell) Overwrite(next *array.Array) {
	_ = c.Value.CopyFrom(next)
	c.changed()
}

// Distrust drops the copies on devices, unless the value is nowhere else.
func (c *Cell) Distrust() {
	if !c.remotes.ahead.Load() {
		c.dropRemotes()
	}
}

// changed outdates all that was made of the old value.
func (c *Cell) changed() {
	if c.version++; len(c.remotes.copies) > 0 {
		c.dropRemotes()
	}
}

func (c *Cell) dropRemotes() {
	for _, remote := range c.remotes.copies {
		remote.Release()
	}
	clear(c.remotes.copies)
	c.remotes.ahead.Store(false)
}
