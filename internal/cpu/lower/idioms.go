package lower

import (
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/cpu/fuse"
	"github.com/reprise-ml/reprise/internal/kernel"
)

type rowLoop = func(n int, dst, a, b, c unsafe.Pointer)

// idiom is a few elementwise ops that one loop does with the same roundings.
// Stores bound the speed of a chain, and an idiom has one for each result.
type idiom struct {
	run      rowLoop
	wide     fuse.WideLoop // in place of run
	operands []*graph.Node
	parts    []*graph.Node // the nodes that it stands for, besides its last
	others   []*graph.Node // the parts that a wide loop writes too
}

// chainUses tells how the nodes of a chain are used.
type chainUses struct {
	nodes, results []*graph.Node
	readers        map[*graph.Node]int
}

// usedOnce reports whether n is in the chain, and has one reader there.
func (c *chainUses) usedOnce(n *graph.Node) bool {
	return c.readers[n] == 1 && slices.Contains(c.nodes, n)
}

// isPart reports whether n applies an op, and serves only its one reader.
func (c *chainUses) isPart(n *graph.Node, op string) bool {
	return n.Op().Name == op && c.usedOnce(n) && !slices.Contains(c.results, n)
}

// findIdioms returns the idioms of a chain by their last nodes, and the nodes that they absorb.
func findIdioms(nodes, results []*graph.Node) (idioms map[*graph.Node]idiom, absorbed map[*graph.Node]bool) {
	if len(nodes) < 2 {
		return nil, nil
	}
	uses := &chainUses{nodes, results, map[*graph.Node]int{}}
	for _, n := range nodes {
		for _, in := range n.Inputs() {
			uses.readers[in]++
		}
	}
	idioms, absorbed = map[*graph.Node]idiom{}, map[*graph.Node]bool{}
	for _, n := range slices.Backward(nodes) {
		var found idiom
		switch {
		case absorbed[n] || len(n.Inputs()) != 2:
		case n.DType() == array.Float32:
			found = matchIdiom[float32](n, uses)
		case n.DType() == array.Float64:
			found = matchIdiom[float64](n, uses)
		}
		for _, part := range found.parts {
			idioms[n], absorbed[part] = found, true
		}
	}
	return idioms, absorbed
}

// matchIdiom returns the idiom that ends in n, or one without parts.
func matchIdiom[T array.Float](n *graph.Node, c *chainUses) idiom {
	if adam := matchAdam[T](n, c); adam.parts != nil {
		return adam
	}
	if average := matchAverage[T](n, c); average.parts != nil {
		return average.idiom()
	}
	a, b := n.Inputs()[0], n.Inputs()[1]
	switch op := n.Op().Name; {
	case op == "sub" && c.isPart(b, "mul"):
		return ternary(kernel.SubProduct[T], append([]*graph.Node{a}, b.Inputs()...), b)
	case op == "div" && c.isPart(b, "add") && c.isPart(b.Inputs()[0], "sqrt"):
		root := b.Inputs()[0]
		return ternary(kernel.DivRoot[T], []*graph.Node{a, root.Inputs()[0], b.Inputs()[1]}, b, root)
	case op != "add":
		return idiom{}
	}
	for _, pair := range [][2]*graph.Node{{a, b}, {b, a}} {
		switch part, other := pair[0], pair[1:]; {
		case c.isPart(part, "mul"):
			return ternary(kernel.MulAdd[T], slices.Concat(part.Inputs(), other), part)
		case c.isPart(part, "add"):
			return ternary(kernel.AddThree[T], slices.Concat(part.Inputs(), other), part)
		}
	}
	return idiom{}
}

// average is old·keep + sample·take, with the sample squared or not.
type average[T array.Float] struct {
	old, sample *graph.Node
	keep, take  T
	squared     bool
	parts       []*graph.Node
}

// matchAverage returns the average that n is, or one without parts.
func matchAverage[T array.Float](n *graph.Node, c *chainUses) average[T] {
	terms := n.Inputs()
	if n.Op().Name != "add" || !c.isPart(terms[0], "scale") || !c.isPart(terms[1], "scale") {
		return average[T]{}
	}
	factor := func(term *graph.Node) T { return T(term.Attrs().(attr.Coefficient).Value()) }
	a := average[T]{terms[0].Inputs()[0], terms[1].Inputs()[0], factor(terms[0]), factor(terms[1]), false, slices.Clone(terms)}
	if c.isPart(a.sample, "square") {
		a.sample, a.squared, a.parts = a.sample.Inputs()[0], true, append(a.parts, a.sample)
	}
	return a
}

func (a average[T]) idiom() idiom {
	blend, keep, take := kernel.Blend[T], a.keep, a.take
	if a.squared {
		blend = kernel.BlendSquare[T]
	}
	loop := func(dst, old, sample, _ []T) { blend(dst, old, sample, keep, take) }
	return ternary(loop, []*graph.Node{a.old, a.sample, a.sample}, a.parts...)
}

func ternary[T array.Float](loop func(dst, a, b, c []T), operands []*graph.Node, parts ...*graph.Node) idiom {
	run := func(n int, dst, a, b, c unsafe.Pointer) {
		loop(unsafe.Slice((*T)(dst), n), unsafe.Slice((*T)(a), n), unsafe.Slice((*T)(b), n), unsafe.Slice((*T)(c), n))
	}
	return idiom{run: run, operands: operands, parts: parts}
}
