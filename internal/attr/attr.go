// Package attr holds the attributes of the built-in ops that give a graph its
// structure. Package nodes defines those ops; the transformations and the
// executors recognize them by these types.
package attr

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
)

// Loop runs Body Turns times.
//
// Its operands are, in order: the first values of the Carried parameters; one
// array per Sliced parameter, of which turn t sees row t; Turns operands per
// Tabled parameter, of which turn t sees the t-th; and one operand for each
// remaining parameter, the same in every turn.
//
// The body's first Carried results feed the next turn, and the loop outputs
// their last values. Every further result is stacked: turn t fills row t.
// With Reverse, t counts down.
type Loop struct {
	Body                           *graph.Region
	Turns, Carried, Sliced, Tabled int
	Reverse                        bool
}

// Regions returns the body.
func (l Loop) Regions() []*graph.Region { return []*graph.Region{l.Body} }

// Operands returns the range of the loop's operands that feed a parameter.
func (l Loop) Operands(param int) (from, to int) {
	tables := min(max(param-l.Carried-l.Sliced, 0), l.Tabled)
	from = param + tables*(l.Turns-1)
	if l.IsTabled(param) {
		return from, from + l.Turns
	}
	return from, from + 1
}

// IsSliced reports whether a parameter sees one row of its operand per turn.
func (l Loop) IsSliced(param int) bool { return param >= l.Carried && param < l.Carried+l.Sliced }

// IsTabled reports whether a parameter has an operand per turn.
func (l Loop) IsTabled(param int) bool {
	return param >= l.Carried+l.Sliced && param < l.Carried+l.Sliced+l.Tabled
}

// Cond runs Then if operand 0, a bool scalar, is true, and otherwise Else.
// Both take all the other operands as their parameters.
type Cond struct{ Then, Else *graph.Region }

// Regions returns the two branches.
func (c Cond) Regions() []*graph.Region { return []*graph.Region{c.Then, c.Else} }

// While runs Body for as long as its first parameter, a bool scalar, is true. Each
// result is the next value of a parameter, and the remaining parameters stay the same.
type While struct{ Body *graph.Region }

// Regions returns the body.
func (w While) Regions() []*graph.Region { return []*graph.Region{w.Body} }

// Call runs Body once, with the operands as its parameters.
type Call struct{ Body *graph.Region }

// Regions returns the body.
func (c Call) Regions() []*graph.Region { return []*graph.Region{c.Body} }

// ByTurn is the attribute of an op whose own attributes change between the turns of a loop.
// Its last operand, an int32, picks one of All, which apply the op to the other operands.
type ByTurn struct{ All *[]*graph.Node }

func (ByTurn) String() string { return "by turn" }

// Slice takes Length positions of an axis, Step apart. The first position is
// the op's last operand, an int64 scalar. With Drop, Length is 1 and the axis
// is removed.
type Slice struct {
	Axis, Length, Step int
	Drop               bool
}

// Check returns an error unless the part from start lies inside an array of shape whole.
func (s Slice) Check(whole array.Shape, start int64) error {
	length := int64(whole[s.Axis])
	last := start + int64((s.Length-1)*s.Step)
	if start < 0 || start > length || s.Length > 0 && (start == length || last < 0 || last >= length) {
		return errors.Errorf("%d positions from %d do not lie inside axis %d, of length %d", s.Length, start, s.Axis, length)
	}
	return nil
}

// Concat joins the operands along Axis, which with NewAxis none of them has.
type Concat struct {
	Axis    int
	NewAxis bool
}

// Reshape gives the elements another shape.
type Reshape struct{ Shape graph.Ints }

// Transpose makes axis Order[i] of the operand axis i of the output.
type Transpose struct{ Order graph.Ints }

// Broadcast repeats the operand to fill Shape.
type Broadcast struct{ Shape graph.Ints }

// IsReal reports whether a type holds floats, with or without arithmetic. Gradients flow through those.
func IsReal(dtype array.DType) bool {
	return dtype.IsFloat() || dtype == array.BFloat16 || dtype == array.Float16
}

// IsZeros reports whether n is a scalar constant zero, or a broadcast of one.
func IsZeros(n *graph.Node) bool {
	if _, ok := n.Attrs().(Broadcast); ok {
		n = n.Inputs()[0]
	}
	c := n.Constant()
	return c != nil && c.Rank() == 0 && c.DType().IsNumber() && c.Float(0) == 0
}

// ConstantIndex returns the value of n if it is a constant int64 scalar.
func ConstantIndex(n *graph.Node) (int, bool) {
	c := n.Constant()
	if c == nil || c.Rank() != 0 || c.DType() != array.Int64 {
		return 0, false
	}
	return int(array.Data[int64](c)[0]), true
}

// Indexing is implemented by the attributes of gathers and scatters.
type Indexing interface {
	// PicksRows reports whether the indices run along the first axis, and each stands for its row.
	PicksRows() bool
	// InRuns returns the attributes of a scatter that adds the terms of a row in short
	// runs, so that its error does not grow with their number. It needs scratch for the whole.
	InRuns() graph.Attrs
}

// Reduction is implemented by the attributes of the ops that reduce neighbouring axes.
type Reduction interface {
	// Split returns the sizes before, inside and after those axes.
	Split(shape array.Shape) (outer, length, inner int)
}
