package forest

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nodes"
)

// Categories returns the categories of a feature that was a category column of a data
// frame, in the order of their codes. For any other feature it returns nil.
func (f *Forest) Categories(feature int) []string { return slices.Clone(f.named[feature]) }

// Rows turns a column for each feature into the rows that the forest takes, float64
// [..., features]. It replaces the values of a category column by their codes, as the model's
// library does with a data frame. A value that was no category in training is missing.
// Numbers in a column whose categories are words are taken for codes already.
func (f *Forest) Rows(columns ...*graph.Node) *graph.Node {
	switch {
	case f == nil || len(columns) != f.features:
		return graph.Fail("Forest.Rows", errors.New("it needs a forest, and a column for each of its features"), columns...)
	case f.unplaced:
		return graph.Fail("Forest.Rows", errUnplaced, columns...)
	}
	numbers := make([]*graph.Node, len(columns))
	for i, column := range columns {
		numbers[i] = codesOf(column, f.named[i])
	}
	return nodes.Stack(-1, numbers...)
}

var errUnplaced = errors.New("the model was trained on pandas categories, and does not say for which features; " +
	"give their codes, or train with each of them unordered and as the only categorical features")

func codesOf(column *graph.Node, categories []string) *graph.Node {
	g := column.Graph()
	if column.DType() == array.String {
		vocabulary, err := nodes.NewVocabulary(categories)
		if categories == nil || err != nil {
			return graph.Fail("Forest.Rows", cmp.Or(err, errors.New("a column holds text, and its feature has no named categories")), column)
		}
		codes := nodes.Cast(nodes.Lookup(column, vocabulary, -1), array.Float64)
		return nodes.Where(nodes.Less(codes, nodes.Like(codes, 0)), nodes.Like(codes, math.NaN()), codes)
	}
	column = nodes.Cast(column, array.Float64)
	values := make([]float64, len(categories))
	for code, text := range categories {
		var err error
		if values[code], err = parseFloat(text); err != nil {
			return column
		}
	}
	if len(values) == 0 {
		return column
	}
	known := g.Const(array.Vector(values...))
	order := nodes.ArgSort(known, 0, nodes.Ascending)
	places := nodes.SearchSorted(nodes.Gather(known, 0, order), column, nodes.SideLeft)
	codes := nodes.Gather(order, 0, nodes.Minimum(places, nodes.Like(places, float64(len(values)-1))))
	return nodes.Where(nodes.Equal(nodes.Gather(known, 0, codes), column), nodes.Cast(codes, array.Float64), nodes.Like(column, math.NaN()))
}

// xgboostCategoryNames is one feature's categories: numbers, or with offsets the bytes of strings.
type xgboostCategoryNames struct {
	Offsets []int         `json:"offsets"`
	Values  []json.Number `json:"values"`
}

func (c xgboostCategoryNames) names() (names []string, _ error) {
	if len(c.Offsets) == 0 {
		return append(names, lists.Map(c.Values, json.Number.String)...), nil
	}
	if c.Offsets[0] != 0 || !slices.IsSorted(c.Offsets) || c.Offsets[len(c.Offsets)-1] > len(c.Values) {
		return nil, errors.New("the offsets do not lie among the values")
	}
	text := lists.Map(c.Values, func(n json.Number) byte {
		signed, _ := n.Int64() // What is no byte gives a name that nothing matches.
		return byte(signed)
	})
	for i, end := range c.Offsets[1:] {
		names = append(names, string(text[c.Offsets[i]:end]))
	}
	return names, nil
}

// readPandasCategories reads what LightGBM's Python package adds after the trees. That lists the
// category columns in order, but not their places: those are taken from the training's settings.
func (f *Forest) readPandasCategories(text string, ranges []string) error {
	_, listed, _ := strings.Cut(text, "\npandas_categorical:")
	var columns [][]json.RawMessage
	if err := json.NewDecoder(strings.NewReader(listed)).Decode(&columns); err != nil && listed != "" {
		return errors.Wrap(err, "pandas_categorical")
	}
	_, setting, _ := strings.Cut(text, "\n[categorical_feature: ")
	setting, _, _ = strings.Cut(setting, "]")
	var features []int
	for entry := range strings.SplitSeq(setting, ",") {
		if feature, err := strconv.Atoi(entry); err == nil && feature >= 0 && feature < len(ranges) {
			features = append(features, feature)
		}
	}
	slices.Sort(features)
	f.unplaced = len(columns) > 0 && !slices.EqualFunc(columns, features, func(column []json.RawMessage, feature int) bool {
		return lists.Every(strings.Split(ranges[feature], ":"), func(seen string) bool {
			code, _ := strconv.Atoi(seen) // An unused feature has "none".
			return code < len(column)
		})
	})
	for i := 0; i < len(columns) && !f.unplaced; i++ {
		f.named[features[i]] = lists.Map(columns[i], func(value json.RawMessage) (name string) {
			if json.Unmarshal(value, &name) != nil {
				name = strings.NewReplacer("true", "1", "false", "0").Replace(string(value))
			}
			return name
		})
	}
	return nil
}
