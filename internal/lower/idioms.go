package lower

import (
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/kernel"
)

type rowLoop = func(n int, dst, a, b, c unsafe.Pointer)

// idiom is a few elementwise ops that one loop does with the same roundings.
// Stores bound the speed of a chain, and an idiom has only one.
type idiom struct {
	run      rowLoop
	operands []*graph.Node
	parts    []*graph.Node // the nodes that it stands for, besides its last
}

// findIdioms returns the idioms of a chain by their last nodes, and the nodes that they absorb.
func findIdioms(nodes, results []*graph.Node) (idioms map[*graph.Node]idiom, absorbed map[*graph.Node]bool) {
	if len(nodes) < 2 {
		return nil, nil
	}
	uses := map[*graph.Node]int{}
	for _, n := range nodes {
		for _, in := range n.Inputs() {
			uses[in]++
		}
	}
	is := func(n *graph.Node, op string) bool {
		return n.Op().Name == op && uses[n] == 1 && slices.Contains(nodes, n) && !slices.Contains(results, n)
	}
	idioms, absorbed = map[*graph.Node]idiom{}, map[*graph.Node]bool{}
	for _, n := range slices.Backward(nodes) {
		var found idiom
		switch {
		case absorbed[n] || len(n.Inputs()) != 2:
		case n.DType() == array.Float32:
			found = matchIdiom[float32](n, is)
		case n.DType() == array.Float64:
			found = matchIdiom[float64](n, is)
		}
		for _, part := range found.parts {
			idioms[n], absorbed[part] = found, true
		}
	}
	return idioms, absorbed
}

// matchIdiom returns the idiom that ends in n, or one without parts. The
// function is reports whether a node applies an op, and serves only its one user.
func matchIdiom[T array.Float](n *graph.Node, is func(n *graph.Node, op string) bool) idiom {
	a, b := n.Inputs()[0], n.Inputs()[1]
	switch op := n.Op().Name; {
	case op == "sub" && is(b, "mul"):
		return ternary(kernel.SubProduct[T], append([]*graph.Node{a}, b.Inputs()...), b)
	case op == "div" && is(b, "add") && is(b.Inputs()[0], "sqrt"):
		root := b.Inputs()[0]
		return ternary(kernel.DivRoot[T], []*graph.Node{a, root.Inputs()[0], b.Inputs()[1]}, b, root)
	case op != "add":
		return idiom{}
	case is(a, "scale") && is(b, "scale"):
		s, t := T(a.Attrs().(attr.Coefficient).Value()), T(b.Attrs().(attr.Coefficient).Value())
		x, y, blend, parts := a.Inputs()[0], b.Inputs()[0], kernel.Blend[T], []*graph.Node{a, b}
		if is(y, "square") {
			y, blend, parts = y.Inputs()[0], kernel.BlendSquare[T], append(parts, y)
		}
		return ternary(func(dst, x, y, _ []T) { blend(dst, x, y, s, t) }, []*graph.Node{x, y, y}, parts...)
	}
	for _, pair := range [][2]*graph.Node{{a, b}, {b, a}} {
		switch part, other := pair[0], pair[1:]; {
		case is(part, "mul"):
			return ternary(kernel.MulAdd[T], slices.Concat(part.Inputs(), other), part)
		case is(part, "add"):
			return ternary(kernel.AddThree[T], slices.Concat(part.Inputs(), other), part)
		}
	}
	return idiom{}
}

func ternary[T array.Float](loop func(dst, a, b, c []T), operands []*graph.Node, parts ...*graph.Node) idiom {
	return idiom{func(n int, dst, a, b, c unsafe.Pointer) {
		loop(unsafe.Slice((*T)(dst), n), unsafe.Slice((*T)(a), n), unsafe.Slice((*T)(b), n), unsafe.Slice((*T)(c), n))
	}, operands, parts}
}
