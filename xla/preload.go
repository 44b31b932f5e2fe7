package xla

import (
	"sync"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/xla/internal/pjrt"
)

// uploads are the buffers of some arrays.
type uploads map[*array.Array]*pjrt.Buffer

func (u uploads) release() {
	for _, b := range u {
		b.Release()
	}
}

// preloaded holds the inputs that one run has uploaded for the next.
type preloaded struct {
	mu    sync.Mutex
	ready uploads
}

func (p *preloaded) swap(next uploads) (previous uploads) {
	p.mu.Lock()
	defer p.mu.Unlock()
	previous, p.ready = p.ready, next
	return previous
}

// preload starts to upload those of the upcoming inputs that p reads by the same name. One that fails is left to its own run.
func (p *program) preload(upcoming array.Map) uploads {
	started := uploads{}
	for _, leaf := range p.leaves {
		name, isInput := leaf.InputName()
		if a := upcoming[name]; isInput && a != nil && a.DType() != array.String && started[a] == nil {
			started[a], _ = p.pjrt.Upload(a)
		}
	}
	return started
}
