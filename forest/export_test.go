package forest_test

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/examples/shared/exporttest"
	"github.com/reprise-ml/reprise/forest"
	"github.com/reprise-ml/reprise/graph"
)

func TestForestsExportToONNX(t *testing.T) {
	rows := readTable("testdata/rows.csv")
	models := map[string]*array.Array{"frame_linear.txt": matrix(3, 0, 0.5, 1, 2, math.NaN(), -1, 3, -2, math.NaN(), 1, 1, 0.1)}
	for name := range libraryAnswers(t) {
		models[name] = rows
	}
	var cases []exporttest.Case
	for name, rows := range models {
		f := must(forest.ReadFile(filepath.Join("testdata", name)))
		paths := forest.NewDiscretizer(f, forest.PathMode)
		cases = append(cases, exporttest.Case{Name: name, Inputs: []array.Map{{"x": rows}, {"x": must(rows.Rows(1, 2))}}, Build: func(in graph.Inputs) []*graph.Node {
			visited := paths.Forward(in.Get("x"))
			return []*graph.Node{f.Scores(in.Get("x")), f.Leaves(in.Get("x")), visited.IDs, visited.Lengths}
		}})
	}
	exporttest.Check(t, cases...)
}
