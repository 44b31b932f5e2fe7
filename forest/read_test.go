package forest_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
)

func readText(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }

func readTable(path string) *array.Array {
	lines := strings.Fields(string(must(os.ReadFile(path))))
	var values []float64
	for cell := range strings.SplitSeq(strings.Join(lines, ","), ",") {
		values = append(values, must(strconv.ParseFloat(cell, 64)))
	}
	return matrix(len(values)/len(lines), values...)
}

// answers are a library's own, row after row.
type answers struct {
	Leaves, Scores []float64
}

func (want answers) check(t *testing.T, f *forest.Forest, rows *array.Array) {
	t.Helper()
	x := graph.New().Const(rows)
	got := must(eval.Run([]*graph.Node{f.Leaves(x), f.Scores(x)}, nil))
	if got[0].Size() != len(want.Leaves) || got[1].Size() != len(want.Scores) {
		t.Fatalf("got %v, want %d leaves and %d scores", got, len(want.Leaves), len(want.Scores))
	}
	for i, leaf := range want.Leaves {
		if got[0].Float(i) != leaf {
			t.Fatalf("row %d, tree %d: got leaf %v, want %v", i/f.Trees(), i%f.Trees(), got[0].Float(i), leaf)
		}
	}
	for i, score := range want.Scores {
		if !(math.Abs(got[1].Float(i)-score) <= 1e-6*max(1, math.Abs(score))) { // XGBoost adds in float32
			t.Fatalf("row %d, output %d: got the score %v, want %v", i/f.Outputs(), i%f.Outputs(), got[1].Float(i), score)
		}
	}
}

func libraryAnswers(t *testing.T) map[string]answers {
	t.Helper()
	var file struct{ Models map[string]answers }
	if err := json.Unmarshal([]byte(readText("expected.json")), &file); err != nil || len(file.Models) == 0 {
		t.Fatalf("expected.json has %d models: %v", len(file.Models), err)
	}
	return file.Models
}

func TestModelsAgreeWithTheirLibraries(t *testing.T) {
	rows := readTable("testdata/rows.csv")
	for name, want := range libraryAnswers(t) {
		t.Run(name, func(t *testing.T) { want.check(t, must(forest.ReadFile(filepath.Join("testdata", name))), rows) })
	}
}

func TestOtherSpellingsOfAModel(t *testing.T) {
	rows, answers := readTable("testdata/rows.csv"), libraryAnswers(t)
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	utf16 := func(text string) string {
		return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
	}
	for _, test := range []struct {
		name string
		edit func(string) string
	}{
		{"lightgbm_none.txt", replace("\n", "\r\n")},
		{"lightgbm_none.txt", utf16},
		{"xgboost_dart.json", func(text string) string { return "\ufeff" + text }},
		// As older versions write it.
		{"xgboost_dart.json", replace("1E-45", "NaN", `"[3.48E-1]"`, `"3.48E-1"`, `"default_left":[0,0,1`, `"default_left":[false,false,true`)},
		{"xgboost_dart.json", replace(`"gradient_booster":{`, `"gradient_booster":{"name":"dart","gbtree":{"name":"gbtree",`,
			`,"weight_drop"`, `}},"weight_drop"`, `},"name":"gbtree"}`, `}`)},
	} {
		edited := test.edit(readText(test.name))
		if edited == readText(test.name) {
			t.Errorf("an edit left %s as it was", test.name)
		}
		answers[test.name].check(t, must(forest.Read(strings.NewReader(edited))), rows)
	}
}

func TestMalformedModels(t *testing.T) {
	const xgboost, lightGBM = "xgboost_dart.json", "lightgbm_none.txt"
	for _, test := range []struct{ name, old, new, want string }{
		{xgboost, `"learner"`, `"other"`, `no "learner"`},
		{xgboost, `{"learner":`, "{\n\"learner\";", "line 2, column 10: invalid character"},
		{xgboost, `"left_children":[1,`, `"left_children":[1.5,`, "tree 0: left_children cannot hold number 1.5"},
		{xgboost, `"split_conditions":[1E-45`, `"split_conditions":["x"`, `tree 0: split_conditions cannot hold "x"`},
		{xgboost, `"left_children":[1,3`, `"left_children":[1,0`, "tree 0: node 1: child 0 is reached twice"},
		{xgboost, `"left_children":[1,3`, `"left_children":[1,-1`, "tree 0: node 1: child -1 is not among"},
		{xgboost, `"left_children":[1,`, `"left_children":[`, "tree 0: left_children has 14 entries, not 15"},
		{xgboost, `"split_indices":[4`, `"split_indices":[5`, "tree 0: node 0: feature 5 is not among"},
		{xgboost, `"split_type":[1,0`, `"split_type":[1,1`, "tree 0: node 1: split_type is 1"},
		{xgboost, `"categories_sizes":[26,3]`, `"categories_sizes":[26,4]`, "tree 0: node 3: its 4 categories"},
		{xgboost, `"tree_info":[0,0]`, `"tree_info":[0,1]`, "tree 1: there is no output 1"},
		{xgboost, `"tree_info":[0,0]`, `"tree_info":[0]`, "tree_info has 1 entries"},
		{xgboost, `"size_leaf_vector":"1"`, `"size_leaf_vector":"2"`, "tree 0: its leaves have 2 values"},
		{xgboost, `"num_class":"0"`, `"num_class":"2000000000"`, "the number of outputs"},
		{xgboost, `[3.48E-1]`, `[1.5]`, "base_score"},
		{xgboost, `binary:logistic`, `binary:new`, `"binary:new" is not supported`},
		{xgboost, `"gbtree"`, `"gblinear"`, `"gblinear" is not supported`},
		{xgboost, `{"learner"`, "binf", `ends in ".json"`},
		{"frame.ubj", "num_trees", "num_tree", "out of place"},
		{lightGBM, "tree\n", "booster[0]:", "neither"},
		{lightGBM, "end of trees", "", "cut short"},
		{lightGBM, "max_feature_idx=4\n", "", "line 1: max_feature_idx: the section that starts here lacks it"},
		{lightGBM, "Tree=1", "", `"num_leaves" was already given on line 13`},
		{lightGBM, "num_tree_per_iteration=1", "num_tree_per_iteration=3", "whole iterations"},
		{lightGBM, "num_leaves=12", "num_leaves=900000000", "tree 0: line 21: leaf_value: there are 12 entries"},
		{lightGBM, "split_feature=", "split_feature=x", `tree 0: line 15: split_feature: entry 0 is "x1"`},
		{lightGBM, "split_feature=", "split_feature=1", "tree 0: line 12: node 0: feature 11 is not among"},
		{lightGBM, "left_child=", "left_child=-9", "tree 0: line 19: left_child: entry 0 is -9"},
		{lightGBM, "decision_type=", "decision_type=9", "tree 0: line 18: decision_type: entry 0"},
		{lightGBM, "num_cat=4", "num_cat=0", "tree 0: line 17: threshold: entry 1 is 0, which is not among the 0 sets"},
		{lightGBM, "cat_boundaries=0 3", "cat_boundaries=0 5", "tree 0: line 27: cat_boundaries"},
		{lightGBM, "is_linear=0", "is_linear=1", "leaf_const: the section that starts here lacks it"},
	} {
		_, err := forest.Read(strings.NewReader(strings.Replace(readText(test.name), test.old, test.new, 1)))
		wantError(t, err, test.want)
	}
}

// fuzzModel checks that a model is refused or can be run.
func fuzzModel(f *testing.F, pattern string) {
	for _, path := range must(filepath.Glob(pattern)) {
		f.Add(must(os.ReadFile(path)), 3.0)
	}
	f.Fuzz(func(t *testing.T, content []byte, value float64) {
		model, err := forest.Read(bytes.NewReader(content))
		if err != nil || model.Features() > 1000 {
			return
		}
		x := graph.New().Const(array.Vector(slices.Repeat([]float64{value}, model.Features())...))
		if _, err := eval.Run([]*graph.Node{model.Scores(x), forest.NewDiscretizer(model, forest.PathMode).Forward(x).IDs}, nil); err != nil {
			t.Error(err)
		}
	})
}

func FuzzXGBoost(f *testing.F)  { fuzzModel(f, "testdata/xgboost_*.json") }
func FuzzUBJSON(f *testing.F)   { fuzzModel(f, "testdata/*.ubj") }
func FuzzLightGBM(f *testing.F) { fuzzModel(f, "testdata/lightgbm_*.txt") }

// Saved models hold these values. A change to one breaks them.
func TestChecksumsArePinned(t *testing.T) {
	for name, want := range map[string]int64{
		"xgboost_multiclass.json": 7862416843488403605,
		"lightgbm_multiclass.txt": -9073391639623199465,
		"lightgbm_zero.txt":       -1393096655557452223,
	} {
		layer := forest.NewDiscretizer(must(forest.ReadFile(filepath.Join("testdata", name))), forest.PathMode)
		if got := array.Data[int64](layer.Checksum.Value())[0]; got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
}
