package lower

import (
	"math"
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/cpu/fuse"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/kernel"
	"github.com/reprise-ml/reprise/internal/lists"
)

type rowLoop = func(n int, dst, a, b, c unsafe.Pointer)

// idiom is a few elementwise ops that one loop does with the same roundings.
// Stores bound the speed of a chain, and an idiom has one for each result.
type idiom struct {
	name     string
	run      rowLoop
	wide     fuse.WideLoop // in place of run
	operands []*graph.Node
	others   []*graph.Node // the ops before the last that a wide loop writes too
}

var (
	subOp    = ir.BuiltIn("sub")
	divOp    = ir.BuiltIn("div")
	sqrtOp   = ir.BuiltIn("sqrt")
	scaleOp  = ir.BuiltIn("scale")
	squareOp = ir.BuiltIn("square")
	reluOp   = ir.BuiltIn("relu")
	relu6Op  = ir.BuiltIn("relu6")
	clipOp   = ir.BuiltIn("clip")
)

// ceilingOf returns the Ceiling that does what n does to its first operand, or 0 if there is none.
func ceilingOf(n *graph.Node) kernel.Ceiling {
	switch n.Op() {
	case reluOp:
		return kernel.Ceiling(math.Inf(1))
	case relu6Op:
		return 6
	case clipOp:
		low, high := n.Inputs()[1].Constant(), n.Inputs()[2].Constant()
		if low != nil && high != nil && low.Size() == 1 && high.Size() == 1 && math.Float64bits(low.Float(0)) == 0 && high.Float(0) > 0 {
			return kernel.Ceiling(high.Float(0))
		}
	}
	return 0
}

// A form is the pattern of an idiom, and how to make its loop from a match.
type form struct {
	name    string
	pattern *ir.Pattern
	others  []*ir.Pattern
	loop    func(ir.Match) idiom
}

// forms has the larger idioms first.
var forms = map[array.DType][]form{array.Float32: formsOf[float32](), array.Float64: formsOf[float64]()}

func formsOf[T array.Float]() []form {
	a, b, c := ir.Any(), ir.Any(), ir.Any()
	ternary := func(name string, p *ir.Pattern, loop func(dst, a, b, c []T)) form {
		return form{name: name, pattern: p, loop: func(m ir.Match) idiom {
			return idiom{run: onRows(loop), operands: []*graph.Node{m.Node(a), m.Node(b), m.Node(c)}}
		}}
	}
	return []form{
		adamForm[T](),
		averageForm("blend_square", squared(b), b, kernel.BlendSquare[T]),
		averageForm("blend", b, b, kernel.Blend[T]),
		ternary("sub_product", ir.Op(subOp, a, ir.Op(ir.Mul, b, c)), kernel.SubProduct[T]),
		ternary("div_root", overRoot(a, b, c), kernel.DivRoot[T]),
		ternary("mul_add", ir.Op(ir.Add, ir.Op(ir.Mul, a, b), c), kernel.MulAdd[T]),
		ternary("add_three", ir.Op(ir.Add, ir.Op(ir.Add, a, b), c), kernel.AddThree[T]),
	}
}

// overRoot is a / (√b + c).
func overRoot(a, b, c *ir.Pattern) *ir.Pattern {
	return ir.Op(divOp, a, ir.Op(ir.Add, ir.Op(sqrtOp, b), c))
}

func squared(x *ir.Pattern) *ir.Pattern { return ir.OneOf(ir.Op(squareOp, x), ir.Op(ir.Mul, x, x)) }

// scaled is x times a number that is known at compile time.
type scaled struct{ pattern, constant *ir.Pattern }

func newScaled(x *ir.Pattern) scaled {
	constant := ir.Where(func(n *graph.Node) bool { return n.Constant() != nil && n.Rank() == 0 })
	return scaled{ir.OneOf(ir.Op(scaleOp, x), ir.Op(ir.Mul, x, constant)), constant}
}

func (s scaled) factor(m ir.Match) float64 {
	if constant := m.Node(s.constant); constant != nil {
		return constant.Constant().Float(0)
	}
	return m.Node(s.pattern).Attrs().(attr.Coefficient).Value()
}

// average is old·keep + term·take.
type average struct {
	pattern, old *ir.Pattern
	keep, take   scaled
}

func newAverage(term *ir.Pattern) average {
	old := ir.Any()
	keep, take := newScaled(old), newScaled(term)
	return average{ir.Op(ir.Add, keep.pattern, take.pattern), old, keep, take}
}

// averageForm is an average of a term that blend computes from a sample.
func averageForm[T array.Float](name string, term, sample *ir.Pattern, blend func(dst, old, sample []T, keep, take T)) form {
	a := newAverage(term)
	return form{name: name, pattern: a.pattern, loop: func(m ir.Match) idiom {
		keep, take := T(a.keep.factor(m)), T(a.take.factor(m))
		loop := func(dst, old, sample, _ []T) { blend(dst, old, sample, keep, take) }
		return idiom{run: onRows(loop), operands: []*graph.Node{m.Node(a.old), m.Node(sample), m.Node(sample)}}
	}}
}

// adamForm is value − mean / (√square + eps) · size, where the two are moving
// averages of one gradient and of its square.
func adamForm[T array.Float]() form {
	value, grad, eps, size := ir.Any(), ir.Any(), ir.Any(), ir.Any()
	mean, square := newAverage(grad), newAverage(squared(grad))
	step := ir.Op(subOp, value, ir.Op(ir.Mul, overRoot(mean.pattern, square.pattern, eps), size))
	return form{"adam", step, []*ir.Pattern{mean.pattern, square.pattern}, func(m ir.Match) idiom {
		factors := [4]T{T(mean.keep.factor(m)), T(mean.take.factor(m)), T(square.keep.factor(m)), T(square.take.factor(m))}
		return idiom{
			operands: lists.Map([]*ir.Pattern{value, mean.old, square.old, grad, eps, size}, m.Node),
			wide: func(n int, dst [fuse.MaxResults]unsafe.Pointer, in [fuse.MaxOperands]unsafe.Pointer) {
				at := func(p unsafe.Pointer) []T { return unsafe.Slice((*T)(p), n) }
				kernel.Adam(kernel.AdamState[T]{Value: at(dst[0]), Mean: at(dst[1]), Square: at(dst[2])},
					kernel.AdamState[T]{Value: at(in[0]), Mean: at(in[1]), Square: at(in[2])}, at(in[3]), at(in[4]), at(in[5]), factors)
			},
		}
	}}
}

func onRows[T array.Float](loop func(dst, a, b, c []T)) rowLoop {
	return func(n int, dst, a, b, c unsafe.Pointer) {
		loop(unsafe.Slice((*T)(dst), n), unsafe.Slice((*T)(a), n), unsafe.Slice((*T)(b), n), unsafe.Slice((*T)(c), n))
	}
}

// findIdioms returns the idioms of a chain by their last nodes, and the nodes that they absorb.
func findIdioms(nodes, results []*graph.Node) (idioms map[*graph.Node]idiom, absorbed map[*graph.Node]bool) {
	if len(nodes) < 2 {
		return nil, nil
	}
	readers := map[*graph.Node]int{}
	for _, n := range nodes {
		for _, in := range n.Inputs() {
			readers[in]++
		}
	}
	idioms, absorbed = map[*graph.Node]idiom{}, map[*graph.Node]bool{}
	for _, n := range slices.Backward(nodes) {
		for _, f := range forms[n.DType()] {
			if absorbed[n] {
				break
			}
			// An op is absorbed if it serves only its one reader, or is written too.
			m := f.pattern.Match(n, func(m ir.Match) bool {
				return lists.Every(m.Ops()[1:], func(part *graph.Node) bool {
					isWritten := slices.Contains(lists.Map(f.others, m.Node), part)
					return readers[part] == 1 && slices.Contains(nodes, part) && (isWritten || !slices.Contains(results, part))
				})
			})
			if m == nil {
				continue
			}
			found := f.loop(m)
			found.name, found.others = f.name, lists.Map(f.others, m.Node)
			idioms[n] = found
			for _, part := range m.Ops()[1:] {
				absorbed[part] = true
			}
			break
		}
	}
	return idioms, absorbed
}
