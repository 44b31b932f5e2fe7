package onnx

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
)

// An ensemble is the trees of an operator. Unlike in a forest, branches may share what follows them.
type ensemble struct {
	nodes []treeNode
	roots []int
}

const leafMode = "LEAF"

type treeNode struct {
	mode          string // leafMode, or one of branchModes
	feature       int
	threshold     float64
	members       []float64
	missingIsTrue bool
	yes, no       int // positions among the nodes
	votes         []vote
}

// A vote is what a leaf gives to one score.
type vote struct {
	target int
	weight float64
}

// test returns the branch as a forest has it, and the positions of what lies to its left and right.
func (b treeNode) test() (test forest.Node, left, right int) {
	test = forest.Node{Feature: b.feature, Threshold: b.threshold, OrEqual: b.mode == "BRANCH_LEQ" || b.mode == "BRANCH_GT", MissingLeft: b.missingIsTrue}
	switch b.mode {
	case "BRANCH_GT", "BRANCH_GTE":
		test.MissingLeft = !b.missingIsTrue
		return test, b.no, b.yes
	case "BRANCH_NEQ": // NaN equals nothing.
		return forest.Node{Feature: b.feature, Among: []float64{b.threshold}}, b.no, b.yes
	case "BRANCH_EQ":
		test.Among = []float64{b.threshold}
	case "BRANCH_MEMBER":
		test.Among, test.Threshold = append([]float64{}, b.members...), 0
	}
	return test, b.yes, b.no
}

// unfold gives each path its own nodes. It also returns where each of those is from, through all the trees.
func (e *ensemble) unfold() (trees []forest.Tree, origins []int, err error) {
	budget := 8*len(e.nodes) + 1<<16
	for _, root := range e.roots {
		var tree forest.Tree
		first := len(origins)
		for origins = append(origins, root); first+len(tree) < len(origins); budget-- {
			at, test := origins[first+len(tree)], forest.Node{}
			switch {
			case at < 0 || at >= len(e.nodes):
				return nil, nil, errors.Errorf("there is no node %d", at)
			case budget < 0:
				return nil, nil, errors.New("a tree has a cycle, or shares so many nodes that its paths are 8 times as large")
			case e.nodes[at].mode == leafMode:
			case !slices.Contains(branchModes, e.nodes[at].mode):
				return nil, nil, errors.Errorf("there is no mode %.100q", e.nodes[at].mode)
			default:
				var left, right int
				test, left, right = e.nodes[at].test()
				test.Left, test.Right, budget = len(origins)-first, len(origins)-first+1, budget-len(test.Among)
				origins = append(origins, left, right)
			}
			tree = append(tree, test)
		}
		trees = append(trees, tree)
	}
	return trees, origins, nil
}

// leaves returns the position among the nodes of the leaf that each row of x reaches in each tree.
func (e *ensemble) leaves(n *Node, x *graph.Node) *graph.Node {
	trees, origins, err := e.unfold()
	if err != nil {
		return n.Fail(err)
	}
	f, err := forest.New(x.Dim(1), trees...)
	if err != nil {
		return n.Fail(err)
	}
	starts := make([]int64, len(trees))
	for i := 1; i < len(trees); i++ {
		starts[i] = starts[i-1] + int64(len(trees[i-1]))
	}
	g := n.Graph()
	return nodes.Gather(g.Const(array.Vector(mathx.As[int64](origins)...)), 0, nodes.Add(f.Leaves(x), g.Const(array.Vector(starts...))))
}

// votes returns a row of targets and one of weights for each node. Short rows are filled with a further target.
func (e *ensemble) votes(n *Node, count int) (targets, weights *graph.Node) {
	width := 1
	for _, b := range e.nodes {
		width = max(width, len(b.votes))
	}
	if !n.hasRoom(len(e.nodes), width) {
		return nil, nil
	}
	to, by := slices.Repeat([]int32{int32(count)}, len(e.nodes)*width), make([]float64, len(e.nodes)*width)
	for i, b := range e.nodes {
		for k, v := range b.votes {
			if v.target < 0 || v.target >= count {
				return n.failf("a leaf has the target %d, and there are %d", v.target, count), nil
			}
			to[i*width+k], by[i*width+k] = int32(v.target), v.weight
		}
	}
	return n.Graph().Const(array.Must(array.FromSlice(to, len(e.nodes), width))), n.Graph().Const(array.Must(array.FromSlice(by, len(e.nodes), width)))
}

// scores aggregates the votes for each row of input 0, as float64 [rows, count]. A target without votes has 0.
func (e *ensemble) scores(n *Node, count int, aggregation string) *graph.Node {
	x, g := asRows(asFloats(n.Input(0))), n.Graph()
	targets, weights := e.votes(n, count)
	if !n.expect(x.Rank() == 2 && len(e.roots) > 0, "there must be trees, and the input must be [rows, features]") {
		return x
	}
	leaves, scatter, none := e.leaves(n, x), nodes.ScatterAdd, 0.0
	switch aggregation {
	case "MIN":
		scatter, none = nodes.ScatterMin, math.Inf(1)
	case "MAX":
		scatter, none = nodes.ScatterMax, math.Inf(-1)
	}
	places := nodes.Add(nodes.Scale(along(g, x.Dim(0), 2), float64(count+1)), cast(nodes.Gather(targets, 0, leaves), array.Int64))
	all := scatter(nodes.Full(g, none, array.Float64, x.Dim(0)*(count+1)), 0, places, nodes.Gather(weights, 0, leaves))
	scores := nodes.Slice(nodes.Reshape(all, x.Dim(0), count+1), 1, 0, count)
	if aggregation == "AVERAGE" {
		return nodes.Div(scores, nodes.Like(scores, float64(len(e.roots))))
	}
	return nodes.Where(nodes.Equal(scores, nodes.Like(scores, none)), nodes.Like(scores, 0), scores)
}
