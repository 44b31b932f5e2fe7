package train_test

import (
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/train"
)

func words() data.Source {
	return data.FromSequences([]array.Map{
		{"x": array.Vector(1.0), "name": array.Scalar("a")},
		{"x": array.Vector(2.0, 3, 4), "name": array.Scalar("b")},
		{"x": array.Vector(5.0, 6), "name": array.Scalar("c")},
	}, "x")
}

func TestPredictFollowsTheSource(t *testing.T) {
	want := must(array.FromSlice([]float64{2, 0, 0, 4, 6, 8, 10, 12, 0}, 3, 3))
	for seed := range uint64(6) {
		reader := must(data.NewReader(words(), data.Config{BatchSize: 1 + int(seed%2), Seed: seed}))
		got := must(train.Predict(t.Context(), func(in graph.Inputs) []*graph.Node {
			return []*graph.Node{nodes.Scale(in.Get("x"), 2), in.Get("name")}
		}, reader, train.PredictOptions{}))
		if !got[0].Equal(want) || !got[1].Equal(array.Vector("a", "b", "c")) {
			t.Errorf("seed %d: got %v", seed, got)
		}
	}
}

func TestPredictRefusesToLoseRows(t *testing.T) {
	identity := func(x *graph.Node) *graph.Node { return x }
	for _, c := range []struct {
		want    string
		cfg     data.Config
		forward func(x *graph.Node) *graph.Node
	}{
		{"DropLast", data.Config{BatchSize: 2, DropLast: true}, identity},
		{"Padded", data.Config{Layout: data.Packed, Steps: 3}, identity},
		{"a row for each", data.Config{}, func(x *graph.Node) *graph.Node { return nodes.Sum(x) }},
		{"does not fit", data.Config{BatchSize: 1}, func(x *graph.Node) *graph.Node { return nodes.Unsqueeze(x, 1) }},
	} {
		_, err := train.Predict(t.Context(), func(in graph.Inputs) []*graph.Node {
			return []*graph.Node{c.forward(in.Get("x"))}
		}, must(data.NewReader(words(), c.cfg)), train.PredictOptions{})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
