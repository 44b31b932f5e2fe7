package loops

import (
	"reflect"
	"slices"
	"strconv"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/nodes"
)

// minVariants is how many attributes an op must be seen with before they count
// as changing. Fewer tell the ops of one turn apart.
const minVariants = 3

// withOperand has, for an op whose attribute is a coefficient, the op that takes
// that as an operand and gives the same bits.
var withOperand = map[*graph.Op]*graph.Op{ir.BuiltIn("scale"): ir.Mul, ir.BuiltIn("shift"): ir.Add}

// turnKinds is ir.KindsOf, except that ops whose attributes keep changing are one kind.
func turnKinds(ops []*graph.Node) []int32 {
	kinds := ir.KindsOf(ops)
	var firsts []int32 // of the kinds that could be merged
	for at, kind := range kinds {
		if int(kind) == at && mayVary(ops[at]) {
			firsts = append(firsts, kind)
		}
	}
	families := ir.FamiliesOf(lists.Map(firsts, func(at int32) *graph.Node { return ops[at] }))
	variants := make([]int, len(firsts))
	for _, family := range families {
		variants[family]++
	}
	for i, family := range families {
		if variants[family] >= minVariants {
			kinds[firsts[i]] = firsts[family]
		}
	}
	for at, kind := range kinds {
		kinds[at] = kinds[kind]
	}
	return kinds
}

// mayVary reports whether n's attributes can be chosen by an operand. Those that
// later passes read cannot, and a pointer names a thing, not a setting.
func mayVary(n *graph.Node) bool {
	switch n.Attrs().(type) {
	case nil, graph.RegionHolder, attr.Product, attr.Narrowable, attr.Slice, attr.Concat, attr.Indexing, attr.Reduction:
		return false
	}
	const maxElementwiseOperands = 3
	if n.Op().View != nil || n.Op().Elementwise != nil && len(n.Inputs()) >= maxElementwiseOperands {
		return false
	}
	return reflect.TypeOf(n.Attrs()).Kind() != reflect.Pointer
}

// generalize takes the applications of one op in all turns. If their attributes
// differ, it returns an application with one more operand that can stand for each,
// and the constant that this operand is in each turn. All are nodes of a graph of their own.
func generalize(turns []*graph.Node) (general *graph.Node, scalars []*graph.Node) {
	first := turns[0]
	if lists.Every(turns, func(n *graph.Node) bool { return n.Attrs() == first.Attrs() }) {
		return nil, nil
	}
	g, op, attrs := graph.New(), withOperand[first.Op()], graph.Attrs(nil)
	operands := make([]*graph.Node, len(first.Inputs()))
	for i, in := range first.Inputs() {
		operands[i] = g.Input(strconv.Itoa(i), in.DType(), in.Shape()...)
	}
	if op != nil {
		scalars = lists.Map(turns, func(n *graph.Node) *graph.Node {
			return nodes.Full(g, n.Attrs().(attr.Coefficient).Value(), first.DType())
		})
	} else {
		var all variants
		place := map[graph.Attrs]*graph.Node{}
		scalars = lists.Map(turns, func(n *graph.Node) *graph.Node {
			scalar := place[n.Attrs()]
			if scalar == nil {
				scalar, all = g.Const(array.Scalar(int32(len(all)))), append(all, sealed.Open(g).Copy(n, operands...))
				place[n.Attrs()] = scalar
			}
			return scalar
		})
		op, attrs = all.op(), changing{}
	}
	sealed.Open(g).BuildFor(first, func() { general = graph.ApplyN(op, len(first.Outputs()), attrs, append(operands, scalars[0])...)[0] })
	return general, scalars
}

// changing is the attribute of an op whose own attributes are chosen by its last operand.
type changing struct{}

func (changing) String() string { return "by turn" }

// variants are applications of one op to the same types, with different attributes.
type variants []*graph.Node

// op returns an op with the name and the facts of theirs, and a further operand,
// an int32, that says which of them to compute.
func (all variants) op() *graph.Op {
	first := all[0]
	op := *first.Op()
	op.Forward, op.Prepare, op.Decompose, op.Validate = nil, nil, nil, nil
	op.Backward, op.Tangent, op.Batch, op.BatchSum = nil, nil, nil, nil
	op.Commutative, op.Accumulates = false, false
	if op.Elementwise == nil {
		op.Shape = func([]graph.Type, graph.Attrs) ([]graph.Type, error) { return ir.TypesOf(first.Outputs()), nil }
		op.Prepare = all.prepare
	} else {
		op.Shape, op.Elementwise = all.broadcastType, all.row
	}
	if cost := op.Cost; cost != nil {
		op.Cost = func(n *graph.Node) float64 {
			return cost(first) * float64(n.Shape().Size()) / float64(max(first.Shape().Size(), 1))
		}
	}
	return &op
}

func (all variants) broadcastType(in []graph.Type, _ graph.Attrs) (_ []graph.Type, err error) {
	out := all[0].Type()
	for _, t := range in {
		if out.Shape, err = array.Broadcast(out.Shape, t.Shape); err != nil {
			return nil, err
		}
	}
	return []graph.Type{out}, nil
}

func (all variants) prepare(c *graph.Call) func(*graph.Call) error {
	last := len(c.In) - 1
	forwards := lists.Map(all, func(n *graph.Node) func(*graph.Call) error {
		if prepare := n.Op().Prepare; prepare != nil {
			return prepare(&graph.Call{In: c.In[:last], Out: c.Out, Attrs: n.Attrs()})
		}
		return n.Op().Forward
	})
	if slices.ContainsFunc(forwards, func(forward func(*graph.Call) error) bool { return forward == nil }) {
		return nil
	}
	return func(c *graph.Call) error {
		// A call belongs to one run, so it is lent on as it is: a copy would be allocated.
		in, attrs, which := c.In, c.Attrs, graph.Data[int32](c.In[last])[0]
		defer func() { c.In, c.Attrs = in, attrs }()
		c.In, c.Attrs = in[:last], all[which].Attrs()
		return forwards[which](c)
	}
}

// row hands each stretch of elements to the loop of its variant.
func (all variants) row(n *graph.Node) graph.Row {
	rows := make([]func(n int, dst, a, b, c unsafe.Pointer), len(all))
	for i, variant := range all {
		if rows[i] = sealed.Open(variant.Op().Elementwise(variant)).Bind(variant); rows[i] == nil {
			return graph.Row{}
		}
	}
	last := len(n.Inputs()) - 1
	dstSize, aSize, bSize := n.DType().Size(), n.Inputs()[0].DType().Size(), n.Inputs()[last-1].DType().Size()
	return sealed.Open(graph.Row{}).For(n, func(count int, dst, a, b, c unsafe.Pointer) {
		if last == 1 {
			b, c = a, b
		}
		which := unsafe.Slice((*int32)(c), count)
		for from, to := 0, 0; from < count; from = to {
			for to < count && which[to] == which[from] {
				to++
			}
			rows[which[from]](to-from, unsafe.Add(dst, from*dstSize), unsafe.Add(a, from*aSize), unsafe.Add(b, from*bSize), nil)
		}
	})
}
