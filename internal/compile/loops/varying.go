package loops

import (
	"reflect"
	"strconv"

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

// turnKinds is ir.KindsOf, except that ops whose attributes or bodies keep changing, but only in scalars, are one kind.
func turnKinds(ops []*graph.Node) []int32 {
	kinds := ir.KindsOf(ops)
	var firsts []int32 // of the kinds that could be merged
	for at, kind := range kinds {
		if int(kind) == at && (mayVary(ops[at]) || ir.HoldsRegions(ops[at])) {
			firsts = append(firsts, kind)
		}
	}
	families := ir.Classify(lists.Map(firsts, func(at int32) *graph.Node { return ops[at] }), looseHash, differInScalars)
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
// differ, it returns an application with more operands that can stand for each, and
// for every new operand the scalar constant that it is in each turn. Those are nodes of other graphs.
func generalize(turns []*graph.Node) (general *graph.Node, columns [][]*graph.Node) {
	first := turns[0]
	if lists.Every(turns, func(n *graph.Node) bool { return n.Attrs() == first.Attrs() }) {
		return nil, nil
	}
	g, op, attrs := graph.New(), withOperand[first.Op()], graph.Attrs(nil)
	operands := make([]*graph.Node, len(first.Inputs()))
	for i, in := range first.Inputs() {
		operands[i] = g.Input(strconv.Itoa(i), in.DType(), in.Shape()...)
	}
	switch {
	case op != nil:
		columns = append(columns, lists.Map(turns, func(n *graph.Node) *graph.Node {
			return nodes.Full(g, n.Attrs().(attr.Coefficient).Value(), first.DType())
		}))
	case ir.HoldsRegions(first):
		op = first.Op()
		attrs, columns = generalizeBodies(turns)
	default:
		all, picks := variantsOf(turns, operands)
		op, attrs, columns = all.op(), attr.ByTurn{All: (*[]*graph.Node)(&all)}, append(columns, picks)
	}
	for _, column := range columns {
		operands = append(operands, sealed.Open(g).Copy(column[0]))
	}
	sealed.Open(g).BuildFor(first, func() { general = graph.ApplyN(op, len(first.Outputs()), attrs, operands...)[0] })
	return general, columns
}
