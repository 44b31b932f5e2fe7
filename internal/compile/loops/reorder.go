package loops

import (
	"hash/crc32"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/schedule"
)

// A task is what the scheduler places: an application, one term of a sum, or the end of a sum.
type task struct {
	node *graph.Node
	sum  *sum
	term *addend
}

// reorder builds a sequence again in an order that depends on its structure alone.
// With anyOrderOfSums, that holds for the terms of sums too, which changes rounding.
func reorder(w *ir.Rewriter, s plan, anyOrderOfSums bool) (*graph.Region, error) {
	sums := make([]*sum, len(s.Position))
	if anyOrderOfSums {
		sums = sumsOf(s.Region, 2)
	}
	tasks, g := tasksOf(s, sums)
	order, err := schedule.OrderByStructure(g)
	if err != nil {
		return nil, err
	}
	return w.Rebuild(s.Region, func(b *ir.Builder, params []*graph.Node) []*graph.Node {
		made, totals := withLeaves(b, s.Region, params), map[*sum]*graph.Node{}
		for _, i := range order {
			switch t := tasks[i]; {
			case t.term != nil:
				totals[t.sum] = t.term.addTo(b.Graph, totals[t.sum], ir.LookUp(made, t.term.reads()))
			case t.sum != nil:
				made[t.node.ID()] = totals[t.sum]
			default:
				copy(made[t.node.ID():], copyInOrder(b.Graph, t.node, ir.LookUp(made, t.node.Inputs())).Outputs())
			}
		}
		return ir.LookUp(made, s.Region.Results())
	})
}

// withLeaves returns a table, by the IDs of r, of the new parameters and constants.
func withLeaves(b *ir.Builder, r *graph.Region, params []*graph.Node) []*graph.Node {
	made := make([]*graph.Node, len(r.Nodes()))
	for id := copy(made, params); id < len(made); id++ {
		if n := r.Nodes()[id]; n.Constant() != nil {
			made[id] = b.Copy(n)
		}
	}
	return made
}

// copyInOrder copies n without merging it. A commutative op gets the later of its operands first.
func copyInOrder(g *graph.Graph, n *graph.Node, inputs []*graph.Node) (copied *graph.Node) {
	if !n.Op().Commutative || len(inputs) != 2 || len(n.Outputs()) != 1 || inputs[0].ID() >= inputs[1].ID() {
		return sealed.Open(g).Copy(n, inputs...)
	}
	sealed.Open(g).BuildFor(n, func() { copied = graph.Apply(n.Op(), n.Attrs(), inputs[1], inputs[0]) })
	return copied
}

// tasksOf describes a sequence to package schedule. Values are numbered as the nodes are, and then come the terms.
func tasksOf(s plan, sums []*sum) ([]task, schedule.Graph) {
	ids := func(nodes []*graph.Node) []int { return lists.Map(nodes, (*graph.Node).ID) }
	tasks, g := make([]task, 0, len(s.Ops)), schedule.Graph{Ops: make([]schedule.Op, 0, len(s.Ops)), Outputs: ids(s.Region.Results())}
	values, kinds := len(s.Position), structuralKinds(s.Ops, s.kinds)
	var lastEffect []int
	for at, n := range s.Ops {
		op := schedule.Op{Kind: kinds[at], Commutative: n.Op().Commutative, Writes: ids(n.Outputs())}
		switch total := sums[n.ID()]; {
		case total == nil:
			if op.Reads = ids(n.Inputs()); n.HasEffect() {
				op.After, lastEffect = lastEffect, []int{len(g.Ops)}
			}
		case total.last != n:
			continue
		default:
			op.Kind, op.Commutative = 0, true
			for i, term := range total.terms {
				tasks = append(tasks, task{sum: total, term: &total.terms[i]})
				g.Ops = append(g.Ops, schedule.Op{Reads: ids(term.reads()), Writes: []int{values}})
				op.Reads, values = append(op.Reads, values), values+1
			}
		}
		tasks, g.Ops = append(tasks, task{node: n, sum: sums[n.ID()]}), append(g.Ops, op)
	}
	g.Sizes = make([]int64, values)
	return tasks, g
}

// structuralKinds gives each op a number that does not depend on where it stands.
// It only breaks ties, so kinds that share one do no harm.
func structuralKinds(ops []*graph.Node, loose []int32) []int {
	strict := ir.KindsOf(ops)
	changes := make([]bool, len(ops))
	for at, kind := range loose {
		changes[kind] = changes[kind] || kind != strict[at]
	}
	kinds := make([]int, len(ops))
	for at, n := range ops {
		if first := int(loose[at]); first < at {
			kinds[at] = kinds[first]
			continue
		}
		text := n.String()
		if !changes[at] {
			text += ir.AttrsText(n)
		}
		kinds[at] = int(crc32.ChecksumIEEE([]byte(text)) >> 1)
	}
	return kinds
}
