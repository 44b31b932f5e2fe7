// Package forest runs ensembles of decision trees inside a graph: for their
// scores, or as a Discretizer that turns dense rows into sparse features for a
// SparseLinear layer or an embedding bag.
//
// A Forest is built by New, or read from a model that XGBoost or LightGBM saved,
// and then follows that library's rules for thresholds, missing values and
// categories. It is checked once and never changes, so any number of graphs may
// share it. Its nodes have ids from 0, in preorder through all the trees. No
// gradient flows through a forest.
//
// Rows are float32 or float64. LightGBM compares in float64, so give it float64 to
// match it exactly.
//
// # XGBoost
//
// A row goes left if x < threshold, in float32. Listed categories go right, and NaN
// takes the node's default. JSON and UBJSON are read, with several classes or targets,
// leaves of several values, DART's tree weights and pruned trees. Linear boosters, unknown
// objectives and the old binary format are refused. XGBoost adds scores in float32 and this package in float64,
// so they differ by that rounding.
//
// # LightGBM
//
// A row goes left if x ≤ threshold, in float64, where x within 1e-35 of 0 counts as 0.
// Each node says what is missing: NaN counts as 0, or NaN and 0 take the default, or
// NaN alone does. Listed categories go left, and NaN goes right. Several classes are
// read, linear trees, and random forests.
//
// # Both libraries
//
// [Forest.Scores] sums all trees, and [Forest.Predict] does what the library's predict does.
// In a row, a category is its integer code, as in a NumPy array. For a model that was trained
// on the category columns of a data frame, [Forest.Rows] finds those codes. A model may
// have 2²⁰ outputs, and 2³¹−1 nodes and features.
//
// The tests compare leaves and scores with those of XGBoost 3.4.2 and LightGBM 4.7.0,
// on models that testdata/generate.py trains on synthetic rows.
package forest

import (
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// Forest is an ensemble of decision trees.
type Forest struct {
	features int
	names    []string
	bias     []float64 // one per output

	named      map[int][]string // by feature, the categories from a data frame
	unplaced   bool             // whether there are such, for unknown features
	prediction prediction

	width   int // the values of a leaf: 1, or one per output
	roots   []int32
	outputs []int32 // the output that each tree adds to, or its first
	depths  int     // the sum of the trees' depths

	// By node id.
	splits  []split
	values  []float64 // width for each
	linear  map[int64]*linearLeaf
	numbers []int64 // what the model's own library calls each leaf

	categories [][]int32   // sorted sets
	sets       [][]float64 // the same, of any numbers
}

// Tree is a decision tree for New. Its root is its first node.
type Tree []Node

// Node is one node of a Tree.
type Node struct {
	_ sealed.Growable

	// Left and Right are positions in the tree, or 0 for no child. With two
	// children a row goes left if row[Feature] < Threshold, and otherwise right,
	// NaN included. A node with one child is passed without a test.
	Left, Right int
	Feature     int
	Threshold   float64
	// OrEqual also sends a row left whose value is Threshold.
	OrEqual bool
	// Among, if it is not nil, lists the values that go left, in place of Threshold.
	Among []float64
	// MissingLeft sends NaN left.
	MissingLeft bool
	// Value is what a row that ends here adds to its score.
	Value float64
}

// New returns a forest with one output, for rows of the given number of
// features. It refuses features and children that do not exist, cycles, and
// nodes that have no parent or two.
func New(features int, trees ...Tree) (*Forest, error) {
	f, err := newForest(features, 1)
	if err != nil {
		return nil, errors.Wrap(err, "forest")
	}
	for t, tree := range trees {
		drafts := make([]draft, len(tree))
		for i, n := range tree {
			drafts[i] = draft{test: below, feature: n.Feature, threshold: n.Threshold, values: []float64{n.Value}, number: i}
			drafts[i].missingLeft = n.MissingLeft
			if n.Among != nil {
				drafts[i].test, drafts[i].set = among, len(f.sets)
				f.sets = append(f.sets, slices.Sorted(slices.Values(n.Among)))
			} else if n.OrEqual {
				drafts[i].test = atMost
			}
			drafts[i].children = slices.DeleteFunc([]int{n.Left, n.Right}, func(child int) bool { return child == 0 })
		}
		if err := f.addTree(drafts, 0, 0); err != nil {
			return nil, errors.Wrapf(err, "forest: tree %d", t)
		}
	}
	return f, nil
}

// Features returns the length of a row.
func (f *Forest) Features() int { return f.features }

// FeatureNames returns the name of each feature, or nil if the model has none.
func (f *Forest) FeatureNames() []string { return slices.Clone(f.names) }

// Outputs returns the number of scores per row: the classes, or else usually 1.
func (f *Forest) Outputs() int { return len(f.bias) }

// Trees returns the number of trees.
func (f *Forest) Trees() int { return len(f.roots) }

// Nodes returns the number of nodes in all the trees.
func (f *Forest) Nodes() int { return len(f.splits) }

// maxOutputs bounds what a few bytes of a model file can make us allocate.
const maxOutputs = 1 << 20

func newForest(features, outputs int) (*Forest, error) {
	if features < 0 || features > math.MaxInt32 {
		return nil, errors.Errorf("the number of features, %d, is not in [0, %d]", features, math.MaxInt32)
	}
	if outputs < 1 || outputs > maxOutputs {
		return nil, errors.Errorf("the number of outputs, %d, is not in [1, %d]", outputs, maxOutputs)
	}
	return &Forest{features: features, bias: make([]float64, outputs), width: 1, named: map[int][]string{}, linear: map[int64]*linearLeaf{}}, nil
}

// draft is a node as its source gives it, before it is checked and numbered.
type draft struct {
	children     []int // positions in the tree, left first
	test         test
	missingLeft  bool
	feature, set int
	threshold    float64
	values       []float64 // nil means zeros
	linear       *linearLeaf
	number       int
}

// addTree checks a tree and appends its nodes in preorder. At most unused of
// the drafts may be out of the root's reach.
func (f *Forest) addTree(drafts []draft, output, unused int) error {
	switch {
	case len(drafts) == 0:
		return errors.New("there are no nodes")
	case output < 0 || output > f.Outputs()-f.width:
		return errors.Errorf("there is no output %d among the model's %d", output, f.Outputs())
	case len(drafts) > math.MaxInt32-f.Nodes():
		return errors.Errorf("the forest is past the limit of %d nodes", math.MaxInt32)
	}
	type visit struct{ position, depth, rightOf int }
	root, depth, seen := f.Nodes(), 0, make([]bool, len(drafts))
	seen[0] = true
	for stack := []visit{{rightOf: -1}}; len(stack) > 0; {
		v, id := stack[len(stack)-1], f.Nodes()
		stack, depth = stack[:len(stack)-1], max(depth, v.depth)
		d := drafts[v.position]
		if err := f.checkNode(d, seen); err != nil {
			return errors.Wrapf(err, "node %d", v.position)
		}
		if v.rightOf >= 0 {
			f.splits[v.rightOf].right = int32(id)
		}
		f.appendNode(d)
		if len(d.children) == 2 {
			stack = append(stack, visit{d.children[1], v.depth + 1, id})
		}
		if len(d.children) > 0 {
			stack = append(stack, visit{d.children[0], v.depth + 1, -1})
		}
	}
	if lost := len(drafts) - (f.Nodes() - root); lost > unused {
		return errors.Errorf("node %d cannot be reached from the root", slices.Index(seen, false))
	}
	f.roots, f.outputs, f.depths = append(f.roots, int32(root)), append(f.outputs, int32(output)), f.depths+depth
	return nil
}

// checkNode marks the children of d as seen.
func (f *Forest) checkNode(d draft, seen []bool) error {
	for _, child := range d.children {
		if child < 0 || child >= len(seen) {
			return errors.Errorf("child %d is not among the tree's %d nodes", child, len(seen))
		}
		if seen[child] {
			return errors.Errorf("child %d is reached twice, through a cycle or a second parent", child)
		}
		seen[child] = true
	}
	switch {
	case len(d.children) < 2:
	case d.feature < 0 || d.feature >= f.features:
		return errors.Errorf("feature %d is not among the model's %d", d.feature, f.features)
	case math.IsNaN(d.threshold):
		return errors.New("the threshold is NaN")
	}
	return nil
}

func (f *Forest) appendNode(d draft) {
	s := split{test: leaf}
	switch len(d.children) {
	case 1:
		s.test = pass
	case 2:
		s = split{threshold: d.threshold, feature: int32(d.feature), set: int32(d.set), test: d.test, missingLeft: d.missingLeft}
	}
	if d.linear != nil {
		f.linear[int64(f.Nodes())] = d.linear
	}
	f.values = append(append(f.values, d.values...), make([]float64, f.width-len(d.values))...)
	f.splits, f.numbers = append(f.splits, s), append(f.numbers, int64(d.number))
}
