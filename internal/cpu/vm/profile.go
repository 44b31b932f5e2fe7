package vm

import (
	"maps"
	"sync"
	"time"

	"github.com/reprise-ml/reprise/internal/compile"
)

type profile struct {
	mu    sync.Mutex
	times map[string]compile.Time
}

func (p *profile) add(name string, elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.times[name]
	p.times[name] = compile.Time{Calls: t.Calls + 1, Total: t.Total + elapsed}
}

// Times returns what has been measured so far, by instruction name. It is nil
// for a program that is not timed.
func (p *Program) Times() map[string]compile.Time {
	if p.profile == nil {
		return nil
	}
	p.profile.mu.Lock()
	defer p.profile.mu.Unlock()
	return maps.Clone(p.profile.times)
}
