package pretrained

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/tokenizer"
)

// Prediction is what a classifier makes of one input.
type Prediction struct {
	_ sealed.Growable

	// Label is the class with the highest score.
	Label string
	// Scores are in the order of the network's Labels. They are a softmax; but a
	// sigmoid each if there is one class, or if config.json's problem_type says that
	// several may hold at once; and the logits themselves if it says regression.
	Scores []float32
}

// TokenPrediction is the class of one token.
type TokenPrediction struct {
	_ sealed.Growable

	Prediction Prediction
	// Start and End are the token's bytes in its text.
	Start, End int
}

// Classify returns the class of each text, which is truncated to [Model.MaxLength].
func (m *Model) Classify(ctx context.Context, texts []string) ([]Prediction, error) {
	predictions, err := classify(ctx, m, texts, func(text string) (tokenizer.Encoding, error) { return m.encode(text, m.MaxLength()) })
	return predictions, wrap(err)
}

// ClassifyPairs is Classify for two texts at once, such as a query and a passage to rank.
func (m *Model) ClassifyPairs(ctx context.Context, pairs [][2]string) ([]Prediction, error) {
	predictions, err := classify(ctx, m, pairs, func(pair [2]string) (tokenizer.Encoding, error) {
		e, err := m.Tokenizer.EncodePair(pair[0], pair[1], tokenizer.EncodeOptions{MaxLength: m.MaxLength()})
		if err != nil {
			return e, err
		}
		return m.orStart(e)
	})
	return predictions, wrap(err)
}

func classify[T any](ctx context.Context, m *Model, texts []T, encode func(T) (tokenizer.Encoding, error)) ([]Prediction, error) {
	if m.Tokenizer == nil {
		return nil, errTakesImages
	}
	if err := m.require(arch.Classify); err != nil || len(texts) == 0 {
		return nil, err
	}
	encodings, err := encodeAll(texts, encode)
	if err != nil {
		return nil, err
	}
	var summaries *array.Array
	err = m.hiddenStates(ctx, encodings, func(i int, states *array.Array) error {
		if summaries == nil {
			summaries = array.Zeros(array.Float32, len(texts), states.Shape()[1])
		}
		token := m.Network.Summary(encodings[i].IDs)
		return array.Must(summaries.Rows(i, i+1)).CopyFrom(array.Must(states.Rows(token, token+1)))
	})
	if err != nil {
		return nil, err
	}
	return m.applyHead(ctx, summaries)
}

// ClassifyTokens returns the class of each token of each text, as for named
// entities. The tokens that the tokenizer adds are left out.
func (m *Model) ClassifyTokens(ctx context.Context, texts []string) ([][]TokenPrediction, error) {
	if err := m.require(arch.ClassifyTokens); err != nil {
		return nil, wrap(err)
	}
	encodings, err := encodeAll(texts, func(text string) (tokenizer.Encoding, error) { return m.encode(text, m.MaxLength()) })
	if err != nil {
		return nil, wrap(err)
	}
	results := make([][]TokenPrediction, len(texts))
	return results, wrap(m.hiddenStates(ctx, encodings, func(i int, states *array.Array) error {
		predictions, err := m.applyHead(ctx, states)
		for token, p := range predictions {
			if span := encodings[i].Offsets[token]; isOfText(span) {
				results[i] = append(results[i], TokenPrediction{Prediction: p, Start: span[0], End: span[1]})
			}
		}
		return err
	}))
}

// isOfText tells a token of a text from one that the tokenizer has added.
func isOfText(span [2]int) bool { return span[1] > 0 }

// applyHead classifies each row of states.
func (m *Model) applyHead(ctx context.Context, states *array.Array) (predictions []Prediction, err error) {
	const atOnce = 32
	rows, width := states.Shape()[0], states.Shape()[1]
	for from := 0; from < rows; from += atOnce {
		count := min(atOnce, rows-from)
		hidden := array.Zeros(array.Float32, paddedLength(count), width)
		copy(array.Data[float32](hidden), array.Data[float32](states)[from*width:])
		logits, err := m.head.Run(ctx, array.Map{"hidden": hidden})
		if err != nil {
			return nil, err
		}
		if predictions, err = m.appendPredictions(predictions, array.Must(logits[0].Rows(0, count))); err != nil {
			return nil, err
		}
	}
	return predictions, nil
}

// appendPredictions turns each row of logits into scores, in place.
func (m *Model) appendPredictions(predictions []Prediction, logits *array.Array) ([]Prediction, error) {
	labels := m.Network.Labels
	for scores := range slices.Chunk(array.Data[float32](logits), len(labels)) {
		best, err := greatest(scores)
		if err != nil {
			return nil, err
		}
		switch problem := arch.Get(m.Network.Config, "problem_type", ""); {
		case problem == "regression":
		case problem == "multi_label_classification" || len(labels) == 1:
			for i, logit := range scores {
				scores[i] = float32(1 / (1 + math.Exp(-float64(logit))))
			}
		default:
			softmax(scores, scores[best])
		}
		predictions = append(predictions, Prediction{Label: labels[best], Scores: scores})
	}
	return predictions, nil
}

// greatest returns the place of the first greatest logit.
func greatest(logits []float32) (best int, err error) {
	for i, logit := range logits {
		if !(logit <= math.MaxFloat32) {
			return 0, errors.Errorf("the model gives a logit of %v: are its weights damaged?", logit)
		}
		if logit > logits[best] {
			best = i
		}
	}
	return best, nil
}

func softmax(logits []float32, greatest float32) {
	total := 0.0
	for i, logit := range logits {
		logits[i] = float32(math.Exp(float64(logit - greatest)))
		total += float64(logits[i])
	}
	for i := range logits {
		logits[i] /= float32(total)
	}
}
