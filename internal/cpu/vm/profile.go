package vm

import (
	"maps"
	"sync"
	"time"
)

// Time is how often the instructions of one name ran, and for how long in all.
type Time struct {
	Calls int
	Total time.Duration
}

type profile struct {
	mu    sync.Mutex
	times map[string]Time
}

func (p *profile) add(name string, elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.times[name]
	p.times[name] = Time{t.Calls + 1, t.Total + elapsed}
}

// Times returns what has been measured so far, by instruction name. It is nil
// for a program that is not timed.
func (p *Program) Times() map[string]Time {
	if p.profile == nil {
		return nil
	}
	p.profile.mu.Lock()
	defer p.profile.mu.Unlock()
	return maps.Clone(p.profile.times)
}
