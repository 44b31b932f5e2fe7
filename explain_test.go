package reprise_test

import (
	"strings"
	"testing"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

func recurrence(scope string) *graph.Node {
	g := graph.New()
	x, w := g.Input("x", array.Float32, 50, 2, 2), g.Input("w", array.Float32, 2, 2)
	defer g.Scope(scope)()
	h := w
	for t := range 50 {
		h = nodes.Tanh(nodes.Add(nodes.MatMul(nodes.Index(x, 0, t), w), nodes.MatMul(h, w)))
	}
	return h
}

func TestReportAndDrawingShowABodyOnce(t *testing.T) {
	program := compile(t, reprise.Options{}, recurrence(`"cell"\N`))
	var report, drawing strings.Builder
	if err := program.WriteReport(&report); err != nil {
		t.Fatal(err)
	}
	if err := program.WriteDOT(&drawing); err != nil {
		t.Fatal(err)
	}
	for text, parts := range map[string][]string{
		report.String():  {"add+tanh", "loop: 50 turns of body 1", `body 1 ("cell"\N), run 50×`, "800 B  matmul float32[100 2]"},
		drawing.String(): {"add+tanh", "loop: 50 turns of body 1", `body 1 (\"cell\"\\N)`, "lhead=cluster_1"},
	} {
		for _, part := range parts {
			if strings.Count(text, part) != 1 {
				t.Errorf("%q is not there once:\n%s", part, text)
			}
		}
	}
}

func TestProfileCountsEveryTurn(t *testing.T) {
	program := compile(t, reprise.Options{Profile: true}, recurrence(""))
	run(t, program, array.Map{"x": array.Zeros(array.Float32, 50, 2, 2), "w": array.Zeros(array.Float32, 2, 2)})
	calls := map[string]int{}
	for _, op := range program.Profile() {
		calls[op.Op] = op.Calls
	}
	if calls["matmul"] != 1 || calls["pack"] != 1 || calls["packed_matmul+add+tanh"] != 50 {
		t.Errorf("the calls were %v", calls)
	}
}
