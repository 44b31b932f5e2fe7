package train_test

import (
	"context"
	"io"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

// fitTable trains a table of 5,000 rows on batches that pick few of them.
func fitTable(batch int, cfg train.Config) (array.Map, train.Result, error) {
	rng := nn.NewRand(1)
	ids := array.Zeros(array.Int64, 36, 2)
	for i := range ids.Size() {
		ids.SetFloat(i, float64(rng.IntN(40)*100))
	}
	model := nn.Sequential{nn.NewEmbedding(rng, 5000, 8), nn.NewLinear(rng, 8, 1)}
	if err := nn.Convert(model, array.Float64); err != nil {
		return nil, train.Result{}, err
	}
	loss := func(in graph.Inputs) nn.Loss { return nn.Average(nodes.Sin(model.Forward(in.Get("ids"))), nil) }
	reader := must(data.NewReader(data.FromArrays(array.Map{"ids": ids}), data.Config{BatchSize: batch}))
	cfg.Epochs, cfg.ClipNorm, cfg.Output = 2, 0.1, io.Discard
	result, err := train.Fit(context.Background(), model, loss, reader, cfg)
	return stateOf(model), result, err
}

func TestTablesStayRowsThroughAccumulationAndRanks(t *testing.T) {
	for _, optimizer := range []optim.Optimizer{optim.SGD{LR: 1}, optim.Adam{LR: 0.1}, optim.Adam{LR: 0.1, Lazy: true}} {
		want, _, err := fitTable(4, train.Config{Optimizer: optimizer})
		got, _, accumulated := fitTable(2, train.Config{Optimizer: optimizer, Accumulate: 2})
		if err != nil || accumulated != nil {
			t.Fatal(err, accumulated)
		}
		checkNear(t, got, want)

		const size = 5 // so that one rank never has a row
		var states [size]array.Map
		agreed(t, onRanks(size, func(r *rank) (result train.Result, err error) {
			r.onSum = func(a *array.Array) {
				if a.Size() > 8*8 {
					t.Errorf("the ranks sum %v for 8 ids", a.Shape())
				}
			}
			states[r.number], result, err = fitTable(4, train.Config{Optimizer: optimizer, Cluster: r})
			return result, err
		}))
		checkNear(t, states[0], want)
		if !same(states[0], states[size-1]) {
			t.Error("the ranks have drifted apart")
		}
	}
}
