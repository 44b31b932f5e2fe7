package forest

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/lists"
)

// xgboostModel and the types below mirror what XGBoost's save_model writes.
type xgboostModel struct {
	Learner *xgboostLearner `json:"learner"`
}

type xgboostLearner struct {
	FeatureNames []string       `json:"feature_names"`
	Booster      xgboostBooster `json:"gradient_booster"`
	Attributes   struct {
		BestIteration string `json:"best_iteration"`
	} `json:"attributes"`
	Params struct {
		BaseScore string `json:"base_score"`
		Classes   int    `json:"num_class,string"`
		Features  int    `json:"num_feature,string"`
		Targets   int    `json:"num_target,string"`
	} `json:"learner_model_param"`
	Objective struct {
		Name string `json:"name"`
	} `json:"objective"`
}

type xgboostBooster struct {
	Name  string `json:"name"`
	Model struct {
		Params struct {
			Trees    int `json:"num_trees,string"`
			Parallel int `json:"num_parallel_tree,string"`
		} `json:"gbtree_model_param"`
		Outputs []int             `json:"tree_info"`
		Trees   []json.RawMessage `json:"trees"`
		Weights []number          `json:"weight_drop"`
		Rounds  []int             `json:"iteration_indptr"` // the trees before each iteration
		Frame   struct {
			Features []xgboostCategoryNames `json:"enc"`
		} `json:"cats"`
	} `json:"model"`
	// A booster named dart wraps a plain one, and gives each tree a weight.
	Inner   *xgboostBooster `json:"gbtree"`
	Weights []number        `json:"weight_drop"`
}

type xgboostTree struct {
	Params struct {
		Nodes    int `json:"num_nodes,string"`
		Deleted  int `json:"num_deleted,string"`
		LeafSize int `json:"size_leaf_vector,string"`
	} `json:"tree_param"`
	Left        []int    `json:"left_children"`
	Right       []int    `json:"right_children"`
	Features    []int64  `json:"split_indices"`
	Conditions  []number `json:"split_conditions"`
	DefaultLeft []number `json:"default_left"`
	SplitTypes  []int    `json:"split_type"`

	// A tree with several values in a leaf has them here, or in older files among those of all nodes.
	LeafValues []number `json:"leaf_weights"`
	NodeValues []number `json:"base_weights"`

	Categories       []int32 `json:"categories"`
	CategoryNodes    []int   `json:"categories_nodes"`
	CategorySegments []int   `json:"categories_segments"`
	CategorySizes    []int   `json:"categories_sizes"`
}

func parseXGBoost(content []byte) (*Forest, error) {
	replaceNonFinite(content)
	var model xgboostModel
	if err := decodeJSON(content, &model); err != nil {
		return nil, err
	}
	if model.Learner == nil {
		return nil, errors.New(`the JSON has no "learner"; write the model with save_model, not dump_model`)
	}
	f, err := model.Learner.emptyForest()
	if err != nil {
		return nil, err
	}
	if err := model.Learner.Booster.addTrees(f, model.Learner.Attributes.BestIteration); err != nil {
		return nil, errors.Wrap(err, "gradient_booster")
	}
	return f, nil
}

func (l *xgboostLearner) emptyForest() (*Forest, error) {
	f, err := newForest(l.Params.Features, max(l.Params.Classes, l.Params.Targets, 1))
	if err != nil {
		return nil, errors.Wrap(err, "learner_model_param")
	}
	if len(l.FeatureNames) > 0 {
		if f.names = l.FeatureNames; len(f.names) != f.features {
			return nil, errors.Errorf("feature_names has %d entries, and num_feature is %d", len(f.names), f.features)
		}
	}
	toMargin, link, err := xgboostObjective(l.Objective.Name)
	if err != nil {
		return nil, err
	}
	f.prediction.link = link
	scores := strings.Split(strings.Trim(l.Params.BaseScore, "[]"), ",")
	if len(scores) != 1 && len(scores) != f.Outputs() {
		return nil, errors.Errorf("base_score has %d entries for %d outputs", len(scores), f.Outputs())
	}
	for i := range f.bias {
		score, err := strconv.ParseFloat(strings.TrimSpace(scores[i%len(scores)]), 32)
		if f.bias[i] = toMargin(score); err != nil || math.IsNaN(f.bias[i]) || math.IsInf(f.bias[i], 0) {
			return nil, errors.Errorf("base_score %.40q is not valid for the objective %s", l.Params.BaseScore, l.Objective.Name)
		}
	}
	return f, nil
}

func (b *xgboostBooster) addTrees(f *Forest, bestIteration string) (err error) {
	weights := slices.Concat(b.Weights, b.Model.Weights)
	if b.Name == "dart" && b.Inner != nil {
		b = b.Inner
	}
	if b.Name != "gbtree" {
		return errors.Errorf("the booster %.40q is not supported, only gbtree and dart", b.Name)
	}
	count := len(b.Model.Trees)
	if len(weights) == 0 {
		weights = slices.Repeat([]number{1}, count)
	}
	if b.Model.Params.Trees != count || len(b.Model.Outputs) != count || len(weights) != count {
		return errors.Errorf("there are %d trees, but num_trees is %d, tree_info has %d entries and there are %d weights",
			count, b.Model.Params.Trees, len(b.Model.Outputs), len(weights))
	}
	for i, tree := range b.Model.Trees {
		if err := addXGBoostTree(f, tree, b.Model.Outputs[i], float64(weights[i])); err != nil {
			return errors.Wrapf(err, "tree %d", i)
		}
	}
	for feature, categories := range b.Model.Frame.Features {
		if f.named[feature], err = categories.names(); err != nil {
			return errors.Wrapf(err, "the categories of feature %d", feature)
		}
	}
	if bestIteration != "" {
		f.prediction.trees, err = b.treesThrough(bestIteration, f.Outputs())
	}
	return err
}

// treesThrough counts the trees up to the end of an iteration, which is numbered from 0.
func (b *xgboostBooster) treesThrough(iteration string, outputs int) (int, error) {
	count := len(b.Model.Trees)
	last, err := strconv.ParseUint(iteration, 10, 20)
	if err != nil {
		return 0, errors.Errorf("best_iteration is %.40q", iteration)
	}
	trees := (int(last) + 1) * outputs * min(max(b.Model.Params.Parallel, 1), 1<<20) // Before XGBoost 2, there were no Rounds.
	if rounds := b.Model.Rounds; len(rounds) > 0 {
		trees = rounds[min(int(last)+1, len(rounds)-1)]
	}
	return min(max(trees, 0), count), nil
}

func addXGBoostTree(f *Forest, text json.RawMessage, output int, weight float64) error {
	var tree xgboostTree
	if err := decodeJSON(text, &tree); err != nil {
		return err
	}
	drafts, err := tree.drafts(f, weight)
	if err != nil {
		return err
	}
	return f.addTree(drafts, output, tree.Params.Deleted)
}

// drafts returns the nodes of the tree, and adds its sets of categories to f.
func (t *xgboostTree) drafts(f *Forest, weight float64) ([]draft, error) {
	if width := max(t.Params.LeafSize, 1); f.Trees() == 0 && width == f.Outputs() {
		f.width = width
	} else if width != f.width {
		return nil, errors.Errorf("its leaves have %d values, which does not fit the model's outputs and other trees", width)
	}
	if t.SplitTypes == nil { // before XGBoost had categories
		t.SplitTypes = make([]int, len(t.Left))
	}
	err := checkLengths(t.Params.Nodes, []namedLength{
		{"left_children", len(t.Left)}, {"right_children", len(t.Right)}, {"split_indices", len(t.Features)},
		{"split_conditions", len(t.Conditions)}, {"default_left", len(t.DefaultLeft)}, {"split_type", len(t.SplitTypes)},
	})
	if err != nil {
		return nil, err
	}
	sets, err := t.addCategories(f)
	if err != nil {
		return nil, err
	}
	drafts := make([]draft, len(t.Left))
	for i := range drafts {
		if t.Left[i] == -1 && (t.Right[i] == -1 || f.width > 1) {
			values, err := t.valuesOf(i, f.width)
			if err != nil {
				return nil, err
			}
			drafts[i] = draft{values: lists.Map(values, func(v number) float64 { return weight * float64(v) }), number: i}
			continue
		}
		d := draft{children: []int{t.Left[i], t.Right[i]}, feature: int(min(t.Features[i], math.MaxInt32)), missingLeft: t.DefaultLeft[i] != 0}
		switch set, listed := sets[i]; {
		case t.SplitTypes[i] == 0:
			d.test, d.threshold = xgboostBelow, float64(t.Conditions[i])
		case t.SplitTypes[i] == 1 && listed:
			d.test, d.set = xgboostCategory, set
		default:
			return nil, errors.Errorf("node %d: split_type is %d; it must be 0, or 1 for a node in categories_nodes", i, t.SplitTypes[i])
		}
		drafts[i] = d
	}
	return drafts, nil
}

func (t *xgboostTree) valuesOf(leaf, width int) ([]number, error) {
	all, row, rows := t.NodeValues, leaf, len(t.Left)
	switch {
	case width == 1:
		return t.Conditions[leaf:][:1], nil
	case t.LeafValues != nil:
		all, row, rows = t.LeafValues, t.Right[leaf], (len(t.Left)+1)/2
	}
	if len(all) != rows*width || row < 0 || row >= rows {
		return nil, errors.Errorf("node %d: the tree lacks its %d values", leaf, width)
	}
	return all[row*width:][:width], nil
}

// addCategories returns, for each categorical node, the position of its set in f.
func (t *xgboostTree) addCategories(f *Forest) (map[int]int, error) {
	err := checkLengths(len(t.CategoryNodes), []namedLength{{"categories_segments", len(t.CategorySegments)}, {"categories_sizes", len(t.CategorySizes)}})
	if err != nil {
		return nil, err
	}
	sets, end := map[int]int{}, 0
	for i, node := range t.CategoryNodes {
		from, size := t.CategorySegments[i], t.CategorySizes[i]
		if from < end || size < 0 || size > len(t.Categories)-from {
			return nil, errors.Errorf("node %d: its %d categories from %d do not lie in [%d, %d) of categories", node, size, from, end, len(t.Categories))
		}
		end = from + size
		slices.Sort(t.Categories[from:end])
		sets[node], f.categories = len(f.categories), append(f.categories, t.Categories[from:end])
	}
	return sets, nil
}

type namedLength struct {
	name   string
	length int
}

func checkLengths(want int, lists []namedLength) error {
	for _, list := range lists {
		if list.length != want {
			return errors.Errorf("%s has %d entries, not %d", list.name, list.length, want)
		}
	}
	return nil
}
