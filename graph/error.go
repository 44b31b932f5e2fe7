package graph

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Error is a fault of one op, found while a graph was built or while it ran.
type Error struct {
	_ sealed.Growable

	Op     string
	Inputs []Type
	Origin string // the forward op, if the fault is in its backward pass
	Scope  string
	File   string // the user's code that built the node
	Line   int
	Err    error
}

// shownInputs bounds the operand types in a message.
const shownInputs = 6

// Error formats the fault as "file:line: op(types) in scope: cause".
func (e *Error) Error() string {
	var b strings.Builder
	if e.File != "" {
		fmt.Fprintf(&b, "%s:%d: ", e.File, e.Line)
	}
	b.WriteString(e.Op)
	if len(e.Inputs) > 0 {
		var types []string
		for _, t := range e.Inputs[:min(len(e.Inputs), shownInputs)] {
			types = append(types, t.String())
		}
		if len(e.Inputs) > shownInputs {
			types = append(types, "…")
		}
		fmt.Fprintf(&b, "(%s)", strings.Join(types, ", "))
	}
	if e.Origin != "" {
		fmt.Fprintf(&b, " in the gradient of %s", e.Origin)
	}
	if e.Scope != "" {
		b.WriteString(" in ")
		if e.Scope[0] >= '0' && e.Scope[0] <= '9' {
			b.WriteString("layer ")
		}
		b.WriteString(e.Scope)
	}
	if e.Op != "" || e.Scope != "" {
		b.WriteString(": ")
	}
	fmt.Fprint(&b, e.Err)
	return b.String()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Wrap returns an *Error that blames err on n.
func (n *Node) Wrap(err error) error {
	if !n.Valid() {
		return &Error{Err: err}
	}
	return newError(n.op.Name, err, n.inputs, n.provenance)
}

func (g *Graph) fail(op string, err error, inputs ...*Node) {
	if g.fault != nil {
		return
	}
	fault := newError(op, err, inputs, g.provenance())
	if g.inherited == nil { // A graph fails once, and so can afford a deeper stack than a node.
		var stack [64]uintptr
		runtime.Callers(2, stack[:])
		fault.File, fault.Line = userLine(stack[:])
	}
	g.fault = fault
}

func newError(op string, err error, inputs []*Node, from provenance) *Error {
	e := &Error{Op: op, Err: err}
	for _, in := range inputs {
		e.Inputs = append(e.Inputs, in.Type())
	}
	if from.origin != nil {
		e.Origin = from.origin.Name
	}
	if from.source != nil {
		e.Scope = from.source.scope
		e.File, e.Line = userLine(from.source.stack[:])
	}
	return e
}
