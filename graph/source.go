package graph

import (
	"runtime"
	"strings"
)

// source is where a node was built. Program counters are cheap to take, and
// are turned into a file and line only when somebody asks.
type source struct {
	stack         [14]uintptr
	scope         string
	statement     string
	fullPrecision bool
}

type provenance struct {
	source *source
	origin *Op // the forward op, in a node of a backward pass
	part   *part
}

func (g *Graph) provenance() provenance {
	if g.inherited != nil {
		return *g.inherited
	}
	here := source{scope: g.scope, statement: g.statement, fullPrecision: g.fullPrecision}
	if !g.withoutLines {
		runtime.Callers(4, here.stack[:])
	}
	shared := g.sources[here]
	if shared == nil {
		shared = new(here)
		g.sources[here] = shared
	}
	return provenance{source: shared, part: g.part}
}

// ForgoLines has later nodes keep only their scope. Finding the line is most of what a node costs to build.
func (w rewriter) ForgoLines() { w.graph.withoutLines = true }

// Statement is Scope for an interpreter, whose one loop builds all the statements of a program. It tells their sites apart.
func (w rewriter) Statement(name string) (leave func()) {
	g := w.graph
	outer, leaveScope := g.statement, g.Scope(name)
	g.statement = name
	return func() {
		g.statement = outer
		leaveScope()
	}
}

// Origin returns the forward op whose backward pass n is part of, or nil.
func (n *Node) Origin() *Op { return n.orInvalid().origin }

// Scope returns the path that was open when n was built.
func (n *Node) Scope() string {
	if s := n.orInvalid().source; s != nil {
		return s.scope
	}
	return ""
}

// FullPrecision reports whether n, or the op whose gradient it is part of, was built under [Graph.KeepFullPrecision].
func (n *Node) FullPrecision() bool {
	s := n.orInvalid().source
	return s != nil && s.fullPrecision
}

// Source returns the line of the user's code that built n, or "" and 0.
func (n *Node) Source() (file string, line int) {
	if s := n.orInvalid().source; s != nil {
		return userLine(s.stack[:])
	}
	return "", 0
}

// Site tells apart the places that build nodes by their calls, with no need to look up lines.
func (rewriter) Site(n *Node) (stack [14]uintptr, statement string) {
	if s := n.source; s != nil {
		return s.stack, s.statement
	}
	return stack, ""
}

// userLine returns the innermost frame outside this library, or failing that
// the outermost one that was kept.
func userLine(stack []uintptr) (file string, line int) {
	depth := 0
	for depth < len(stack) && stack[depth] != 0 {
		depth++
	}
	frames := runtime.CallersFrames(stack[:depth])
	for more := depth > 0; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasPrefix(frame.Function, "runtime.") {
			continue
		}
		file, line = frame.File, frame.Line
		if !inLibrary(frame) {
			break
		}
	}
	return file, line
}

func inLibrary(frame runtime.Frame) bool {
	rest, ok := strings.CutPrefix(frame.Function, "github.com/reprise-ml/reprise")
	if !ok || strings.IndexAny(rest, "./") != 0 || strings.HasSuffix(frame.File, "_test.go") {
		return false
	}
	return !strings.HasPrefix(rest, "/examples/") && !strings.HasPrefix(rest, "/bench")
}
