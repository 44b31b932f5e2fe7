// Package charmodel holds the character-level language models of the charlm
// example, and the text that they learn from. The distributed example trains them too.
//
// Like all of the examples, it is outside the API promise, and may change in any release.
package charmodel

import (
	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
)

// sequenceLength is the number of characters in a training sequence.
const sequenceLength = 64

// Model predicts the character after each one of a text.
type Model interface {
	// Forward maps ids [B, T] to logits [B, T, characters].
	Forward(ids *graph.Node) *graph.Node

	// decode maps one id [1, 1] and its position to logits [1, 1, characters].
	// It keeps what it needs of up to length earlier ids in new variables.
	decode(id, position *graph.Node, length int) *graph.Node
}

// newModel returns an untrained "lstm" or "gpt" for a vocabulary of the given size.
func newModel(kind string, characters int, seed uint64) (Model, error) {
	switch kind {
	case "lstm":
		return newLSTM(nn.NewRand(seed), characters), nil
	case "gpt":
		return newGPT(nn.NewRand(seed), characters), nil
	}
	return nil, errors.Errorf("unknown model %q: want lstm or gpt", kind)
}
