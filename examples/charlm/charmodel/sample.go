package charmodel

import (
	"context"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nodes"
)

// temperature, below 1, favours the likelier characters.
const temperature = 0.7

// Sample returns the prompt and count more ids. One program, compiled once,
// takes every step: the model's state and the random key live in variables.
func Sample(ctx context.Context, model Model, prompt []int64, count int, seed uint64) ([]int64, error) {
	if len(prompt) == 0 {
		return nil, errors.New("the prompt is empty")
	}
	g := graph.NewWithMode(graph.Evaluation)
	nodes.DrawFrom(g, nodes.NewRandomKey(seed))
	length := len(prompt) + count
	logits := model.decode(g.Input("id", array.Int64, 1, 1), g.Input("position", array.Int64), length)
	program, err := reprise.Compile([]*graph.Node{nodes.Categorical(nodes.Scale(logits, 1/temperature))}, reprise.Options{})
	if err != nil {
		return nil, err
	}
	ids := append(make([]int64, 0, length), prompt...)
	for position := 0; len(ids) < length; position++ {
		id := array.Must(array.FromSlice(ids[position:position+1], 1, 1))
		next, err := program.Run(ctx, array.Map{"id": id, "position": array.Scalar(int64(position))})
		if err != nil {
			return nil, err
		}
		if position+1 == len(ids) {
			ids = append(ids, array.Data[int64](next[0])[0])
		}
	}
	return ids, nil
}
