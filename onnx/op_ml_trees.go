package onnx

import (
	"cmp"
	"math"
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	const (
		shared = "nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true nodes_modes nodes_truenodeids post_transform "
		older  = shared + "base_values base_values_as_tensor nodes_hitrates_as_tensor nodes_nodeids nodes_treeids nodes_values nodes_values_as_tensor "
	)
	register(classical, table{
		"TreeEnsemble": one("X", shared+"aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs nodes_splits nodes_trueleafs tree_roots",
			treeEnsemble).withoutGradient(),
		"TreeEnsembleClassifier": define("X", older+"class_ids class_nodeids class_treeids class_weights class_weights_as_tensor classlabels_int64s classlabels_strings",
			treeClassifier).withoutGradient(),
		"TreeEnsembleRegressor": one("X", older+"aggregate_function n_targets target_ids target_nodeids target_treeids target_weights target_weights_as_tensor",
			treeRegressor).withoutGradient(),
	})
}

// These lists are in the order in which TreeEnsemble numbers them.
var (
	branchModes  = []string{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER"}
	aggregations = []string{"AVERAGE", "SUM", "MIN", "MAX"}
)

// numbered returns a word of a list by its position.
func (n *Node) numbered(attribute string, number int, words []string) string {
	if !n.expect(number >= 0 && number < len(words), "%s must be from 0 to %d", attribute, len(words)-1) {
		return words[0]
	}
	return words[number]
}

// haveLength checks that some lists have a value for each of so many things.
func (n *Node) haveLength(count int, things string, lengths ...int) bool {
	return n.expect(slices.Min(lengths) == count && slices.Max(lengths) == count, "the attributes of the %s must have as many values each", things)
}

// branches reads what both forms say of the nodes alike. The caller sets where they lead.
func (n *Node) branches(modes []string, thresholds []float64) []treeNode {
	features, missing := n.Ints("nodes_featureids"), n.Ints("nodes_missing_value_tracks_true")
	if !n.haveLength(len(modes), "nodes", len(features), len(thresholds), cmp.Or(len(missing), len(modes))) {
		return nil
	}
	all := make([]treeNode, len(modes))
	for i, mode := range modes {
		all[i] = treeNode{mode: mode, feature: features[i], threshold: thresholds[i], missingIsTrue: len(missing) > 0 && missing[i] != 0}
	}
	return all
}

// olderEnsemble reads nodes and leaves that are named by a tree's id and their own. The first node of a tree is its root.
func (n *Node) olderEnsemble(prefix string) *ensemble {
	e := &ensemble{nodes: n.branches(n.Texts("nodes_modes"), n.numbers("nodes_values", "nodes_values_as_tensor"))}
	trees, ids, yes, no := n.Ints("nodes_treeids"), n.Ints("nodes_nodeids"), n.Ints("nodes_truenodeids"), n.Ints("nodes_falsenodeids")
	voters, leaves, targets := n.Ints(prefix+"_treeids"), n.Ints(prefix+"_nodeids"), n.Ints(prefix+"_ids")
	weights := n.numbers(prefix+"_weights", prefix+"_weights_as_tensor")
	if !n.haveLength(len(e.nodes), "nodes", len(trees), len(ids), len(yes), len(no)) || !n.haveLength(len(weights), "leaves", len(voters), len(leaves), len(targets)) {
		return e
	}
	places, rooted := make(map[[2]int]int, len(ids)), map[int]bool{}
	for i, tree := range trees {
		if places[[2]int{tree, ids[i]}] = i; !rooted[tree] {
			rooted[tree], e.roots = true, append(e.roots, i)
		}
	}
	n.expect(len(places) == len(ids), "two nodes of a tree have the same id")
	place := func(tree, id int) int {
		i, found := places[[2]int{tree, id}]
		if !found && !n.failed() {
			n.failf("tree %d has no node %d", tree, id)
		}
		return i
	}
	for i := range e.nodes {
		if b := &e.nodes[i]; b.mode != leafMode {
			b.yes, b.no = place(trees[i], yes[i]), place(trees[i], no[i])
		}
	}
	for i, weight := range weights {
		if at := place(voters[i], leaves[i]); !n.failed() {
			e.nodes[at].votes = append(e.nodes[at].votes, vote{targets[i], weight})
		}
	}
	return e
}

func (n *Node) withBaseValues(scores *graph.Node) *graph.Node {
	if base := n.numbers("base_values", "base_values_as_tensor"); len(base) > 0 {
		n.expect(len(base) == scores.Dim(1), "there are %d base values for %d scores", len(base), scores.Dim(1))
		return nodes.Add(scores, n.Graph().Const(array.Vector(base...)))
	}
	return scores
}

func treeRegressor(n *Node) *graph.Node {
	scores := n.olderEnsemble("target").scores(n, n.count("n_targets", 0), n.choice("aggregate_function", "SUM", "AVERAGE", "MIN", "MAX"))
	return cast(transformed(n.withBaseValues(scores), n.transform()), array.Float32)
}

// treeClassifier may have one score for two classes, which is written as that of class 0 and means that of class 1.
// It is a probability, unless it is to be transformed or a leaf has a negative one.
func treeClassifier(n *Node) []*graph.Node {
	e, labels := n.olderEnsemble("class"), n.required("classlabels_int64s", "classlabels_strings")
	targets := slices.Compact(n.Ints("class_ids"))
	if classes := labels.Shape().Size(); classes != 2 || len(targets) != 1 {
		scores := cast(n.withBaseValues(e.scores(n, classes, "SUM")), array.Float32)
		return n.classified(labels, scores, scores)
	}
	transform, total := n.transform(), 0.0
	if targets[0] != 0 || transform != "NONE" && transform != "LOGISTIC" {
		return []*graph.Node{n.lack("with one score for two classes in a form on which runtimes disagree")}
	}
	if transform == "NONE" && !slices.ContainsFunc(n.numbers("class_weights", "class_weights_as_tensor"), func(w float64) bool { return w < 0 }) {
		total = 1
	}
	scores := bothClasses(cast(n.withBaseValues(e.scores(n, 1, "SUM")), array.Float32), total)
	return n.classified(labels, scores, scores)
}

// treeEnsemble reads the form that lists branches and leaves apart.
func treeEnsemble(n *Node) *graph.Node {
	var modes []string
	for _, number := range n.numbers("nodes_modes") {
		modes = append(modes, n.numbered("nodes_modes", int(number), branchModes))
	}
	e := &ensemble{nodes: n.branches(modes, n.numbers("nodes_splits")), roots: n.Ints("tree_roots")}
	yes, no, yesIsLeaf, noIsLeaf := n.Ints("nodes_truenodeids"), n.Ints("nodes_falsenodeids"), n.Ints("nodes_trueleafs"), n.Ints("nodes_falseleafs")
	targets, weights, members := n.Ints("leaf_targetids"), n.numbers("leaf_weights"), n.numbers("membership_values")
	if !n.haveLength(len(modes), "nodes", len(yes), len(no), len(yesIsLeaf), len(noIsLeaf)) || !n.haveLength(len(weights), "leaves", len(targets)) {
		return nil
	}
	for i, mode := range modes {
		b := &e.nodes[i]
		b.yes, b.no = yes[i]+yesIsLeaf[i]*len(modes), no[i]+noIsLeaf[i]*len(modes)
		if end := 0; mode == "BRANCH_MEMBER" { // A NaN ends each set.
			if end = slices.IndexFunc(members, math.IsNaN); !n.expect(end >= 0, "membership_values has too few sets") {
				return nil
			}
			b.members, members = members[:end], members[end+1:]
		}
	}
	for i, weight := range weights {
		e.nodes = append(e.nodes, treeNode{mode: leafMode, votes: []vote{{targets[i], weight}}})
	}
	scores := e.scores(n, n.count("n_targets", 0), n.numbered("aggregate_function", n.Int("aggregate_function", 1), aggregations))
	return cast(transformed(scores, n.numbered("post_transform", n.Int("post_transform", 0), transforms)), n.Input(0).DType())
}
