// Package trace holds a list of ops from any tool, reads it from JSON, and turns it into the
// inputs of the scheduler and the matcher.
package trace

import (
	"encoding/binary"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/outline"
	"github.com/reprise-ml/reprise/schedule"
)

// A Trace is a list of ops, not necessarily in an order in which they can run. Every value that
// it names is an output of one of its ops, or comes from outside.
type Trace struct {
	Ops     []Op
	Outputs []Value // live to the end
}

// A Value is one output of an op. A negative Op names a value from outside.
type Value = outline.Value

// An Op is alike to another if their Kind, Attributes and Bytes are equal.
type Op struct {
	Kind       string
	Attributes string // whatever else decides what the op computes; never shown
	Inputs     []Value
	Bytes      []int64 // of each output
	Cost       float64
}

// Graph returns the scheduler's view of the trace, and what each of its value numbers stands for.
func (t *Trace) Graph() (schedule.Graph, []Value) {
	g := schedule.Graph{Ops: make([]schedule.Op, len(t.Ops))}
	var values []Value
	for i, op := range t.Ops {
		for output, size := range op.Bytes {
			g.Ops[i].Writes = append(g.Ops[i].Writes, len(values))
			g.Sizes, values = append(g.Sizes, size), append(values, Value{Op: i, Output: output})
		}
	}
	numbers := func(values []Value) (inside []int) {
		for _, v := range values {
			if v.Op >= 0 {
				inside = append(inside, g.Ops[v.Op].Writes[v.Output])
			}
		}
		return inside
	}
	for i, op := range t.Ops {
		g.Ops[i].Reads = numbers(op.Inputs)
	}
	g.Outputs = numbers(t.Outputs)
	return g, values
}

// Sequence returns the matcher's view of the trace.
func (t *Trace) Sequence() []outline.Op {
	ops := make([]outline.Op, len(t.Ops))
	kinds := map[[3]string]int{}
	var sizes []byte
	for i, op := range t.Ops {
		sizes = sizes[:0]
		for _, size := range op.Bytes {
			sizes = binary.AppendVarint(sizes, size)
		}
		key := [3]string{op.Kind, op.Attributes, string(sizes)}
		kind, known := kinds[key]
		if !known {
			kind = len(kinds)
			kinds[key] = kind
		}
		ops[i] = outline.Op{Kind: kind, Inputs: op.Inputs, Cost: op.Cost}
	}
	return ops
}

// CheckOrder returns an error if the ops cannot run in the order in which they are listed.
func (t *Trace) CheckOrder() error {
	for i, op := range t.Ops {
		for _, v := range op.Inputs {
			if v.Op >= i {
				return errors.Errorf("op %d reads op %d, which does not come before it", i, v.Op)
			}
		}
	}
	return nil
}

// Reordered returns the trace with its ops renumbered to follow an order of all of them.
func (t *Trace) Reordered(order []int) *Trace {
	position := make([]int, len(order))
	for at, op := range order {
		position[op] = at
	}
	renumber := func(values []Value) (moved []Value) {
		for _, v := range values {
			if v.Op >= 0 {
				v.Op = position[v.Op]
			}
			moved = append(moved, v)
		}
		return moved
	}
	reordered := &Trace{Ops: make([]Op, len(order)), Outputs: renumber(t.Outputs)}
	for at, op := range order {
		reordered.Ops[at] = t.Ops[op]
		reordered.Ops[at].Inputs = renumber(t.Ops[op].Inputs)
	}
	return reordered
}
