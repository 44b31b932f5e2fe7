package nn

import (
	"strings"
	"sync/atomic"

	"github.com/reprise-ml/reprise/graph"
)

// Scope is a layer's place in its model, such as "blocks.2.attn". [Variables]
// fills it in, and errors and reports then name it. The built-in layers embed
// one; a layer of your own may, but need not.
type Scope struct {
	path  atomic.Pointer[string]
	fault error // what a constructor found wrong with its arguments
}

// Enter labels the nodes that are built in g with the layer's path, until the
// returned function is called:
//
//	defer cell.Enter(x.Graph())()
func (s *Scope) Enter(g *graph.Graph) (leave func()) {
	var path string
	if p := s.path.Load(); p != nil {
		path = *p
	}
	// The graph appends to the open scope, which an enclosing layer may have set.
	if open := g.OpenScope(); open == path {
		path = ""
	} else {
		path = strings.TrimPrefix(path, open+".")
	}
	leave = g.Scope(path)
	if s.fault != nil {
		g.Fail("layer", s.fault)
	}
	return leave
}
