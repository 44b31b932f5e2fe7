package translate

import (
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/xla/internal/hlo"
)

// Checks are what can fail in a program. XLA cannot stop a run, and moves a bad index
// into range. So a status goes through the program, and notes the first check that
// fails: its number from 1, the position of the first bad element, and that element.
type Checks []check

type check struct {
	n       *graph.Node
	explain func(position int, value int64) error
}

// StatusLength is how many int64 a status has.
const StatusLength = 3

var statusType = hlo.Type{Elem: hlo.I64, Shape: array.Shape{StatusLength}}

// Err returns the error that a status stands for, or nil.
func (c Checks) Err(status []int64) error {
	if len(c) == 0 || status[0] == 0 {
		return nil
	}
	failed := c[status[0]-1]
	return failed.n.Wrap(failed.explain(int(status[1]), status[2]))
}

func (s *scope) passed() hlo.Value { return s.status.Index(0, 0).Eq(s.status.Like(0)) }

// checked is a value, and the range that it has been checked to lie in.
type checked struct {
	name      string
	low, high int
}

// refuse fails the run if any element of bad is true. The values have its shape.
func (a application) refuse(bad, values hlo.Value, explain func(position int, value int64) error) {
	size := bad.Shape.Size()
	if size == 0 {
		return
	}
	a.checks = append(a.checks, check{a.n, explain})
	end := a.Integer(hlo.I64, int64(size))
	first := bad.Reshape(size).Select(a.Iota(hlo.Type{Elem: hlo.I64, Shape: array.Shape{size}}, 0), end).Reduce(hlo.Least, 0)
	noted := hlo.Stack(0, a.Integer(hlo.I64, int64(len(a.checks))), first, values.Reshape(size).IndexAt(0, first).Convert(hlo.I64))
	a.status = a.passed().And(first.Lt(end)).Select(noted, a.status)
}

// inRange returns an integer operand as int64, and fails the run unless it lies in [low, high).
func (a application) inRange(operand, low, high int, explain func(position int, value int64) error) hlo.Value {
	v, key := a.in[operand].Convert(hlo.I64), checked{a.in[operand].Name(), low, high}
	if !a.checked[key] && !constantIn(a.n.Inputs()[operand], low, high) {
		a.checked[key] = true
		a.refuse(v.Lt(a.Integer(hlo.I64, int64(low))).Or(a.Integer(hlo.I64, int64(high)).Le(v)), v, explain)
	}
	return v
}

func constantIn(n *graph.Node, low, high int) bool {
	c := n.Constant()
	for i := 0; c != nil && i < c.Size(); i++ {
		if v := c.Float(i); v < float64(low) || v >= float64(high) {
			return false
		}
	}
	return c != nil
}
