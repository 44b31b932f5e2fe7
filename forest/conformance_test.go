package forest_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/eval"
)

func conformancePath(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("REPRISE_CONFORMANCE")
	if dir == "" {
		t.Skip("REPRISE_CONFORMANCE is not set")
	}
	return filepath.Join(dir, "forest", name)
}

func TestModelConformance(t *testing.T) {
	table := func(name string) *array.Array { return readTable(conformancePath(t, name)) }
	for _, files := range [][3]string{{"xgb_model.json", "xgb_leaves.csv", "xgb_margin.csv"}, {"lgb_model.txt", "lgb_leaves.csv", "lgb_raw.csv"}} {
		want := answers{table(files[1]).Float64s(), table(files[2]).Float64s()}
		want.check(t, must(forest.ReadFile(conformancePath(t, files[0]))), table("inputs.csv"))
	}
}

// flatForest lists the nodes of all trees. Ids and features count from 1.
type flatForest struct {
	Roots, Left, Right, Feature []int
	Threshold                   []float64
}

func (f flatForest) trees() (trees []forest.Tree) {
	for i := range f.Left {
		if slices.Contains(f.Roots, i+1) {
			trees = append(trees, nil)
		}
		last := len(trees) - 1
		node := forest.Node{Left: max(f.Left[i]-f.Roots[last], 0), Right: max(f.Right[i]-f.Roots[last], 0), Feature: f.Feature[i] - 1, Threshold: f.Threshold[i]}
		trees[last] = append(trees[last], node)
	}
	return trees
}

func TestPathConformance(t *testing.T) {
	var file struct {
		Forest flatForest
		Cases  []struct {
			Input    []json.RawMessage
			PathKeys []int64 `json:"path_keys"`
			LeafKeys []int64 `json:"leaf_keys"`
		}
	}
	if err := json.Unmarshal(must(os.ReadFile(conformancePath(t, "paths.json"))), &file); err != nil || len(file.Cases) == 0 {
		t.Fatalf("paths.json has %d cases: %v", len(file.Cases), err)
	}
	for _, c := range file.Cases {
		var row []float64
		for _, cell := range c.Input {
			row = append(row, must(strconv.ParseFloat(strings.Trim(string(cell), `"`), 64)))
		}
		f := must(forest.New(len(row), file.Forest.trees()...))
		for mode, want := range map[forest.Mode][]int64{forest.PathMode: c.PathKeys, forest.LeafMode: c.LeafKeys} {
			sparse := forest.NewDiscretizer(f, mode).Forward(graph.New().Const(array.Vector(row...)))
			out := must(eval.Run([]*graph.Node{sparse.IDs, sparse.Lengths}, nil))
			got := array.Data[int64](out[0])[:int(out[1].Float(0))]
			if !slices.EqualFunc(got, want, func(id, key int64) bool { return id+1 == key }) {
				t.Errorf("row %v in mode %d: got the ids %v, want the keys %v", row, mode, got, want)
			}
		}
	}
}
