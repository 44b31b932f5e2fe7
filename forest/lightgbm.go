package forest

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// The bits of LightGBM's decision_type.
const (
	categoricalBit = 1 << 0
	defaultLeftBit = 1 << 1
	missingShift   = 2

	missingNone = 0 // NaN counts as 0
	missingZero = 1 // NaN and 0 take the default
	missingNaN  = 2 // NaN takes the default
)

func parseLightGBM(content []byte) (*Forest, error) {
	sections, err := splitSections(string(content))
	if err != nil {
		return nil, err
	}
	header, trees := sections[0], sections[1:]
	f, err := emptyLightGBM(header, len(trees))
	if err != nil {
		return nil, err
	}
	f.prediction = prediction{averaged: header.has("average_output"), link: lightGBMLink(header.fields["objective"].value)}
	if err := f.readPandasCategories(string(content), strings.Fields(header.fields["feature_infos"].value)); err != nil {
		return nil, err
	}
	for i, tree := range trees {
		drafts := lightGBMDrafts(tree, f)
		if tree.err == nil {
			tree.err = errors.Wrapf(f.addTree(drafts, i%f.Outputs(), 0), "line %d", tree.line)
		}
		if tree.err != nil {
			return nil, errors.Wrapf(tree.err, "tree %d", i)
		}
	}
	return f, nil
}

func emptyLightGBM(header *section, trees int) (*Forest, error) {
	features, outputs := header.integer("max_feature_idx")+1, header.integer("num_tree_per_iteration")
	names := readList(header, "feature_names", features, func(name string) (string, error) { return name, nil })
	if header.has("tree_sizes") {
		readList(header, "tree_sizes", trees, strconv.Atoi)
	}
	if header.err != nil {
		return nil, header.err
	}
	f, err := newForest(features, outputs)
	if err != nil {
		return nil, errors.Wrap(err, "the header")
	}
	if trees%outputs != 0 {
		return nil, errors.Errorf("%d trees do not make whole iterations of %d", trees, outputs)
	}
	for i, name := range names {
		if name != fmt.Sprint("Column_", i) { // LightGBM's own name for a nameless feature
			f.names = names
		}
	}
	return f, nil
}

// lightGBMDrafts returns the splits of a tree and then its leaves, and adds its
// sets of categories to f. It leaves any fault in the section.
func lightGBMDrafts(tree *section, f *Forest) []draft {
	leaves := tree.integer("num_leaves")
	values := readList(tree, "leaf_value", leaves, parseFloat)
	var drafts []draft
	if leaves > 1 {
		drafts = lightGBMSplits(tree, leaves-1, f)
	}
	for i := range values {
		drafts = append(drafts, draft{values: values[i : i+1], number: i})
	}
	if tree.has("is_linear") && tree.integer("is_linear") != 0 {
		for i, linear := range lightGBMLinearLeaves(tree, leaves, f.features) {
			drafts[leaves-1+i].linear = linear
		}
	}
	return drafts
}

func lightGBMSplits(tree *section, count int, f *Forest) []draft {
	features, decisions := readList(tree, "split_feature", count, strconv.Atoi), readList(tree, "decision_type", count, strconv.Atoi)
	left, right := lightGBMChildren(tree, "left_child", count), lightGBMChildren(tree, "right_child", count)
	thresholds, sets := readList(tree, "threshold", count, parseFloat), lightGBMCategories(tree)
	if tree.err != nil {
		return nil
	}
	drafts := make([]draft, count)
	for i, decision := range decisions {
		d := draft{children: []int{left[i], right[i]}, feature: features[i], threshold: thresholds[i], missingLeft: decision&defaultLeftBit != 0}
		switch missing := decision >> missingShift; {
		case missing < missingNone || missing > missingNaN:
			tree.fail("decision_type", errors.Errorf("entry %d is %d, which names no rule for missing values", i, decision))
		case decision&categoricalBit != 0:
			if !(d.threshold >= 0 && d.threshold < float64(len(sets))) {
				tree.fail("threshold", errors.Errorf("entry %d is %v, which is not among the %d sets of categories", i, d.threshold, len(sets)))
			}
			d.test, d.set, d.missingLeft = lightGBMCategory, len(f.categories)+int(d.threshold), false
		case missing == missingZero:
			d.test = lightGBMNonZero
		case missing == missingNone:
			d.test, d.missingLeft = lightGBMAtMost, 0 <= d.threshold
		default:
			d.test = lightGBMAtMost
		}
		drafts[i] = d
	}
	f.categories = append(f.categories, sets...)
	return drafts
}

// lightGBMChildren reads a child of each split, as a position among the splits and then the leaves.
func lightGBMChildren(tree *section, key string, splits int) []int {
	children := readList(tree, key, splits, strconv.Atoi)
	for i, c := range children {
		if c >= splits || ^c > splits {
			tree.fail(key, errors.Errorf("entry %d is %d, and the tree has %d splits and %d leaves", i, c, splits, splits+1))
		}
		if c < 0 {
			children[i] = splits + ^c
		}
	}
	return children
}

// lightGBMCategories reads the bit sets of a tree.
func lightGBMCategories(tree *section) [][]int32 {
	count := tree.integer("num_cat")
	if count <= 0 {
		return nil
	}
	bounds := readList(tree, "cat_boundaries", count+1, strconv.Atoi)
	if tree.err == nil && (bounds[0] != 0 || !slices.IsSorted(bounds) || bounds[count] > math.MaxInt32/32) {
		tree.fail("cat_boundaries", errors.Errorf("the entries must rise from 0 to at most %d", math.MaxInt32/32))
	}
	if tree.err != nil {
		return nil
	}
	words := readList(tree, "cat_threshold", bounds[count], func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 32) })
	if tree.err != nil {
		return nil
	}
	sets := make([][]int32, count)
	for i := range sets {
		for w, word := range words[bounds[i]:bounds[i+1]] {
			for ; word != 0; word &= word - 1 {
				sets[i] = append(sets[i], int32(32*w+bits.TrailingZeros64(word)))
			}
		}
	}
	return sets
}

func parseFloat(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
