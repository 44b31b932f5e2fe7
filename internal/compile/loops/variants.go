package loops

import (
	"slices"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/attr"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// variants are applications of one op to the same types, with different attributes.
type variants []*graph.Node

// variantsOf returns the distinct applications among those of all turns, on other
// operands, and the constant that picks each turn's.
func variantsOf(turns, operands []*graph.Node) (all variants, picks []*graph.Node) {
	g, known := graph.Of(operands...), map[graph.Attrs]*graph.Node{}
	for _, n := range turns {
		pick := known[n.Attrs()]
		if pick == nil {
			pick, all = g.Const(array.Scalar(int32(len(all)))), append(all, sealed.Open(g).Copy(n, operands...))
			known[n.Attrs()] = pick
		}
		picks = append(picks, pick)
	}
	return all, picks
}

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

func isByTurn(n *graph.Node) bool {
	_, ok := n.Attrs().(attr.ByTurn)
	return ok
}
