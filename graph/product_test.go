package graph_test

import (
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/parallel"
)

func TestProductInsideATask(t *testing.T) {
	a := graph.Matrix[float64]{Data: []float64{1, 2, 3, 4}, Rows: 2, Cols: 2, RowStride: 2, ColStride: 1}
	transposed := graph.Matrix[float64]{Data: a.Data, Rows: 2, Cols: 2, RowStride: 1, ColStride: 2}
	got := slices.Repeat([]float64{100}, 8)
	graph.Parallel(parallel.NewWorker(), 2, graph.TaskFunc(func(w *graph.Worker, part int) {
		c := graph.Matrix[float64]{Data: got[4*part:][:4], Rows: 2, Cols: 2, RowStride: 2, ColStride: 1}
		graph.Product(w, c, a, transposed, part == 1)
	}))
	if want := []float64{5, 11, 11, 25, 105, 111, 111, 125}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
