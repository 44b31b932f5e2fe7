package lower

import (
	"cmp"
	"math"
	"slices"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/cpu/fuse"
	"github.com/reprise-ml/reprise/internal/ir"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
)

// unit is what becomes one instruction: a single application, or a chain of
// elementwise ones.
type unit struct {
	nodes   []*graph.Node
	results []*graph.Node // those that are used outside the unit

	product []*graph.Node // the one that feeds a chain, or the convolution, and its views
	tails   []*graph.Node // the sums and concatenations of a chain's values
}

func joinable(producer, consumer *graph.Node) bool {
	return ir.Fusable(consumer) && ir.Fusable(producer) && producer.Shape().Equal(consumer.Shape())
}

// maxSink bounds how long a node that combines arrays waits to be fused, since
// all of them stay alive meanwhile. Without it a running sum would keep its every term.
const maxSink = 2

// unitsOf cuts a region into units, operands first, and otherwise as near to
// the order of its nodes as fusion and effects allow.
func unitsOf(r *graph.Region, options Options) []unit {
	nodes := r.Nodes()
	chains := mathx.NewSets(len(nodes))
	var depth []int
	if options.Fuse {
		depth = joinChains(nodes, chains)
	}
	unitOf, open := make([]int, len(nodes)), map[int]int{}
	var units []unit
	for i, n := range nodes {
		switch u, ok := open[chains.Find(i)]; {
		case i < len(r.Params()):
			unitOf[i] = -1
		case n.Index() > 0:
			unitOf[i] = unitOf[ir.ApplicationOf(n)]
		case ok && len(units[u].nodes) < fuse.MaxSteps:
			unitOf[i], units[u].nodes = u, append(units[u].nodes, n)
		default:
			unitOf[i], units = len(units), append(units, unit{nodes: []*graph.Node{n}})
			if ir.Fusable(n) {
				open[chains.Find(i)] = unitOf[i]
			}
		}
	}
	if options.Fuse {
		attachProducts(r, units, unitOf, depth)
		attachTails(r, units, unitOf, options.FuseSums)
	}
	findResults(r, units, unitOf)
	return inOrder(units, unitOf)
}

// joinChains unites elementwise neighbours of one depth, where depth grows along
// every edge that cannot be fused. A path that leaves a chain therefore never
// comes back to it. Nodes sink as deep as their consumers allow, so that
// (x + bias) joins the sum that waits for a product.
func joinChains(nodes []*graph.Node, chains mathx.Sets) (depth []int) {
	gap := func(producer, consumer *graph.Node) int {
		if joinable(producer, consumer) {
			return 0
		}
		return 1
	}
	depth, lastEffect := make([]int, len(nodes)), 0
	for i, n := range nodes {
		depth[i] = depth[ir.ApplicationOf(n)]
		for _, in := range ir.OperandsOnce(n) {
			depth[i] = max(depth[i], depth[in.ID()]+gap(in, n))
		}
		if n.HasEffect() { // their order is one more edge
			depth[i] = max(depth[i], lastEffect)
			lastEffect = depth[i]
		}
	}
	deepest := slices.Repeat([]int{math.MaxInt}, len(nodes))
	joins := make([]bool, len(nodes)) // whether a consumer at that depth would fuse
	for i, n := range slices.Backward(nodes) {
		if joins[i] && (deepest[i] <= depth[i]+maxSink || len(ir.FullOperands(n)) <= 1) {
			depth[i] = deepest[i]
		}
		for _, in := range ir.OperandsOnce(n) {
			j, limit := in.ID(), depth[i]-gap(in, n)
			if limit < deepest[j] {
				deepest[j], joins[j] = limit, false
			}
			joins[j] = joins[j] || limit == deepest[j] && (joinable(in, n) || joinsChains(n))
		}
	}
	for i, n := range nodes {
		for _, in := range ir.OperandsOnce(n) {
			if depth[in.ID()] == depth[i] && joinable(in, n) {
				chains.Union(i, in.ID())
			}
		}
		if joinsChains(n) && lists.Every(n.Inputs(), func(part *graph.Node) bool { return depth[part.ID()] == depth[n.Inputs()[0].ID()] }) {
			for _, part := range n.Inputs() {
				chains.Union(part.ID(), n.Inputs()[0].ID())
			}
		}
	}
	return depth
}

func findResults(r *graph.Region, units []unit, unitOf []int) {
	escapes := make([]bool, len(r.Nodes()))
	for _, n := range r.Results() {
		escapes[n.ID()] = true
	}
	for i, n := range r.Nodes() {
		for _, in := range ir.OperandsOnce(n) {
			escapes[in.ID()] = escapes[in.ID()] || unitOf[in.ID()] != unitOf[i]
		}
	}
	for i, u := range units {
		for _, n := range u.nodes {
			if escapes[n.ID()] {
				units[i].results = append(units[i].results, n)
			}
		}
	}
}

// inOrder sorts units so that each effect comes as early as it can, which lets
// a collective overlap with the rest of a backward pass.
func inOrder(units []unit, unitOf []int) []unit {
	needs := make([][]int, len(units))
	for i, u := range units {
		for _, n := range slices.Concat(u.product, u.nodes) {
			for _, in := range n.Inputs() {
				if from := unitOf[in.ID()]; from >= 0 && from != i {
					needs[i] = append(needs[i], from)
				}
			}
		}
	}
	var order []unit
	placed := make([]bool, len(units))
	place := func(root int) {
		for stack := []int{root}; len(stack) > 0; {
			top := stack[len(stack)-1]
			if len(needs[top]) > 0 {
				stack, needs[top] = append(stack, needs[top][0]), needs[top][1:]
				continue
			}
			if stack = stack[:len(stack)-1]; !placed[top] {
				placed[top], order = true, append(order, units[top])
			}
		}
	}
	for _, i := range byUrgency(units, needs) {
		place(i)
	}
	return order
}

// byUrgency orders units by the first effect that needs them, then by their last node.
func byUrgency(units []unit, needs [][]int) []int {
	deadline := slices.Repeat([]int{len(units)}, len(units))
	order := make([]int, 0, len(units))
	for i, u := range units {
		if len(u.nodes) == 0 {
			continue
		}
		if order = append(order, i); !u.nodes[0].HasEffect() {
			continue
		}
		for stack := []int{i}; len(stack) > 0; {
			top := stack[len(stack)-1]
			if stack = stack[:len(stack)-1]; deadline[top] == len(units) {
				deadline[top], stack = i, append(stack, needs[top]...)
			}
		}
	}
	last := func(i int) int { return units[i].nodes[len(units[i].nodes)-1].ID() }
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(deadline[a]-deadline[b], last(a)-last(b)) })
	return order
}
