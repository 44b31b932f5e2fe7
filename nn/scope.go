package nn

import (
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// Scope is a layer's place in its model, such as "blocks.2.attn". [Variables]
// fills it in, and errors and reports then name it. The built-in layers embed
// one; a layer of your own may, but need not.
type Scope struct {
	_ sealed.Growable

	path          atomic.Pointer[string]
	fullPrecision atomic.Bool
	fault         error // what a constructor found wrong with its arguments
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
	if !s.fullPrecision.Load() {
		return leave
	}
	leaveScope, leavePrecision := leave, g.KeepFullPrecision()
	return func() {
		leavePrecision()
		leaveScope()
	}
}

// KeepFullPrecision exempts the layer, and those that it calls, from mixed
// precision in the graphs that are built afterwards.
func (s *Scope) KeepFullPrecision() { s.fullPrecision.Store(true) }

// fail keeps the first fault of a constructor. A nil error is none.
func (s *Scope) fail(err error) {
	if s.fault == nil {
		s.fault = err
	}
}

// require is fail for a condition on a constructor's arguments.
func (s *Scope) require(ok bool, format string, args ...any) {
	if !ok {
		s.fail(errors.Errorf(format, args...))
	}
}

// readOptional returns the node for a variable that a layer may lack, or nil.
func readOptional(g *graph.Graph, v *graph.Variable) *graph.Node {
	if v == nil {
		return nil
	}
	return g.Read(v)
}

var errNoMode = errors.New("the layer differs between training and evaluation, but the graph is for neither: " +
	"make it with graph.NewWithMode, or set FuncOptions.Mode")
