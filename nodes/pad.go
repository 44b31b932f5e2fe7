package nodes

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// PadMode says what Pad puts beside an array.
type PadMode uint8

// The modes, with what they make of 1 2 3 with two positions on each side.
const (
	PadConstant PadMode = iota // 0 0 1 2 3 0 0
	PadReflect                 // 3 2 1 2 3 2 1
	PadEdge                    // 1 1 1 2 3 3 3
	PadWrap                    // 2 3 1 2 3 1 2
)

// PadOptions say how Pad extends an array.
type PadOptions struct {
	_ sealed.Growable

	// Before and After give the positions to add at each end of the last axes,
	// outermost first. Nil adds none. A negative number removes positions,
	// before any are added.
	Before, After []int
	Mode          PadMode
	// Value is the scalar that PadConstant fills with. Nil means zero.
	Value *graph.Node
}

// Pad extends the axes of x at their ends.
func Pad(x *graph.Node, options PadOptions) *graph.Node {
	if !graph.Check("Pad", x) {
		return invalid(x)
	}
	if err := options.check(x.Type()); err != nil {
		return graph.Fail("Pad", err, x)
	}
	if options.Value == nil {
		options.Value = x.Graph().Const(array.Zeros(x.DType()))
	}
	padded := Reshape(x, x.Shape()...)
	for axis := range x.Rank() {
		before, after := widthAt(options.Before, axis-x.Rank()), widthAt(options.After, axis-x.Rank())
		padded = options.extend(padded, axis, before, after)
	}
	return padded
}

// widthAt returns the width for an axis that is counted from the end.
func widthAt(widths []int, axis int) int {
	if i := len(widths) + axis; i >= 0 {
		return widths[i]
	}
	return 0
}

func (p PadOptions) check(x graph.Type) error {
	switch {
	case len(p.Before) > len(x.Shape) || len(p.After) > len(x.Shape) || len(p.Before) != len(p.After) && p.Before != nil && p.After != nil:
		return errors.Errorf("the widths %v and %v must be equally many, and at most one per axis", p.Before, p.After)
	case p.Mode > PadWrap:
		return errors.Errorf("there is no mode %d", p.Mode)
	case p.Value != nil && p.Mode != PadConstant:
		return errors.New("only PadConstant takes a value")
	case p.Value != nil && !p.Value.Type().Equal(graph.Type{DType: x.DType}):
		return errors.Errorf("the value must be a %v scalar, not %v", x.DType, p.Value.Type())
	}
	for axis, length := range x.Shape {
		before, after := widthAt(p.Before, axis-len(x.Shape)), widthAt(p.After, axis-len(x.Shape))
		left := length + min(before, 0) + min(after, 0)
		if before < -length || after < -length || left < 0 {
			return errors.Errorf("the widths %d and %d remove more than axis %d has", before, after, axis)
		}
		if left == 0 && max(before, after) > 0 && p.Mode != PadConstant {
			return errors.Errorf("axis %d is empty, and has nothing to repeat", axis)
		}
	}
	return nil
}

func (p PadOptions) extend(x *graph.Node, axis, before, after int) *graph.Node {
	if before < 0 || after < 0 {
		x = Slice(x, axis, max(-before, 0), x.Dim(axis)+min(after, 0))
	}
	parts := []*graph.Node{x}
	if before > 0 {
		parts = slices.Insert(parts, 0, p.margin(x, axis, -before, before))
	}
	if after > 0 {
		parts = append(parts, p.margin(x, axis, x.Dim(axis), after))
	}
	if len(parts) == 1 {
		return x
	}
	return Concat(axis, parts...)
}

// margin returns count positions from start, which all lie on one side of the axis.
func (p PadOptions) margin(x *graph.Node, axis, start, count int) *graph.Node {
	if !x.Valid() {
		return x
	}
	length, shape := x.Dim(axis), slices.Clone(x.Shape())
	shape[axis] = count
	switch {
	case p.Mode == PadConstant:
		return BroadcastTo(p.Value, shape...)
	case p.Mode == PadEdge || length == 1:
		edge := min(max(start, 0), length-1)
		return BroadcastTo(Slice(x, axis, edge, edge+1), shape...)
	}
	// The other modes repeat one period without end.
	period := x
	if p.Mode == PadReflect {
		if start < 0 && count < length {
			return SliceStep(x, axis, count, 0, -1)
		}
		if count < length {
			return SliceStep(x, axis, -2, -2-count, -1)
		}
		period = Concat(axis, x, SliceStep(x, axis, -2, 0, -1))
	}
	length = period.Dim(axis)
	first := (start%length + length) % length
	if count > length-first {
		repeats := slices.Repeat([]int{1}, x.Rank())
		repeats[axis] = count/length + 2
		period = Tile(period, repeats...)
	}
	return Slice(period, axis, first, first+count)
}

// Tile is NumPy's tile: it repeats x along each of its last axes. With more
// repeats than axes, x gets new first axes.
func Tile(x *graph.Node, repeats ...int) *graph.Node {
	if slices.ContainsFunc(repeats, func(n int) bool { return n < 0 }) {
		return graph.Fail("Tile", errors.Errorf("the repeats %v must not be negative", repeats), x)
	}
	rank := max(x.Rank(), len(repeats))
	leadingOnes := func(values []int) []int { return append(slices.Repeat([]int{1}, rank-len(values)), values...) }
	repeats = leadingOnes(repeats)
	var spaced, repeated, joined []int
	for axis, length := range leadingOnes(x.Shape()) {
		spaced, repeated, joined = append(spaced, 1, length), append(repeated, repeats[axis], length), append(joined, repeats[axis]*length)
	}
	return Reshape(BroadcastTo(Reshape(x, spaced...), repeated...), joined...)
}

// UpperTriangle zeroes the matrices in the last two axes below a diagonal.
// Offset 0 is the main diagonal, and a positive offset lies above it.
func UpperTriangle(x *graph.Node, offset int) *graph.Node {
	return triangle("UpperTriangle", x, offset, GreaterEqual)
}

// LowerTriangle is UpperTriangle that zeroes above the diagonal.
func LowerTriangle(x *graph.Node, offset int) *graph.Node {
	return triangle("LowerTriangle", x, offset, LessEqual)
}

func triangle(name string, x *graph.Node, offset int, keep func(a, b *graph.Node) *graph.Node) *graph.Node {
	if x.Rank() < 2 {
		return graph.Fail(name, errors.New("the operand must have two axes or more"), x)
	}
	g, rows, cols := x.Graph(), x.Dim(-2), x.Dim(-1)
	offset = min(max(offset, -rows), cols)
	diagonal := Range(g, array.Int64, float64(offset), float64(offset+rows), 1)
	return Where(keep(counting(g, cols), Unsqueeze(diagonal, 1)), x, g.Const(array.Zeros(x.DType())))
}
