package pretrained

import (
	"context"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/tokenizer"
	"github.com/reprise-ml/reprise/train"
)

// An objective is the examples that a table makes for a task, and their loss.
type objective struct {
	examples data.Source
	loss     train.LossFunc
}

func (m *Model) objectiveFor(ctx context.Context, rows []row, maxLength int) (objective, error) {
	switch {
	case m.Tokenizer == nil:
		return m.imageClasses(ctx, rows)
	case m.Network.Task == arch.Classify:
		return m.textClasses(rows, maxLength)
	case m.Network.Task == arch.PredictNext:
		return m.nextTokens(rows, maxLength)
	}
	return m.maskedTokens(rows, maxLength)
}

func idArray(ids []int) *array.Array {
	return array.Vector(lists.Map(ids, func(id int) int64 { return int64(id) })...)
}

func (m *Model) classOf(r row) int64 { return int64(slices.Index(m.Network.Labels, r.label)) }

// scored returns the loss of logits, with their accuracy. The mask may be nil.
func scored(logits, labels, mask *graph.Node) nn.Loss {
	return nn.CrossEntropy(logits, labels, nn.CrossEntropyOptions{Mask: mask}).WithMetric("accuracy", nn.Accuracy(logits, labels, mask))
}

func (m *Model) textClasses(rows []row, maxLength int) (objective, error) {
	encodings, err := encodeAll(rows, func(r row) (tokenizer.Encoding, error) { return m.encode(r.input, maxLength) })
	examples := make([]array.Map, len(encodings))
	for i, e := range encodings {
		examples[i] = array.Map{"ids": idArray(e.IDs), "types": idArray(e.TypeIDs), "label": array.Scalar(m.classOf(rows[i]))}
	}
	return objective{data.FromSequences(examples, "ids", "types"), func(in graph.Inputs) nn.Loss {
		logits := m.Network.Logits(arch.Input{IDs: in.Get("ids"), TypeIDs: in.Get("types"), Mask: in.Get("ids.mask")})
		return scored(logits, in.Get("label"), nil)
	}}, err
}

// nextTokens ends each text with the model's end token, and cuts a long one into pieces.
func (m *Model) nextTokens(rows []row, maxLength int) (objective, error) {
	end, hasEnd := m.Tokenizer.EndID()
	encodings, err := encodeAll(rows, func(r row) (tokenizer.Encoding, error) { return m.encode(r.input, 0) })
	if err != nil {
		return objective{}, err
	}
	var examples []array.Map
	for _, e := range encodings {
		ids := e.IDs
		if hasEnd && ids[len(ids)-1] != end {
			ids = append(ids, end)
		}
		for from := 0; from < len(ids)-1; from += maxLength {
			to := min(from+maxLength, len(ids)-1)
			examples = append(examples, array.Map{"ids": idArray(ids[from:to]), "next": idArray(ids[from+1 : to+1])})
		}
	}
	return objective{data.FromSequences(examples, "ids", "next"), func(in graph.Inputs) nn.Loss {
		// No token sees the padding, which comes after it.
		return nn.CrossEntropy(m.Network.Logits(arch.Input{IDs: in.Get("ids")}), in.Get("next"), nn.CrossEntropyOptions{Mask: in.Get("ids.mask")})
	}}, nil
}

// maskedTokens is BERT's objective: 15% of the tokens are to be guessed, and of those 80% are
// hidden, 10% replaced at random, and 10% left.
func (m *Model) maskedTokens(rows []row, maxLength int) (objective, error) {
	const chosen, hidden, replaced = 0.15, 0.8, 0.1
	maskID, ok := m.Tokenizer.ID("[MASK]")
	if !ok {
		if maskID, ok = m.Tokenizer.ID("<mask>"); !ok {
			return objective{}, errors.New("the tokenizer has no token [MASK] or <mask>, which masked language modeling needs")
		}
	}
	encodings, err := encodeAll(rows, func(r row) (tokenizer.Encoding, error) { return m.encode(r.input, maxLength) })
	examples := lists.Map(encodings, func(e tokenizer.Encoding) array.Map {
		return array.Map{"ids": idArray(e.IDs), "of_text": array.Vector(lists.Map(e.Offsets, isOfText)...)}
	})
	vocabulary := float64(arch.Get(m.Network.Config, "vocab_size", maskID+1))
	return objective{data.FromSequences(examples, "ids", "of_text"), func(in graph.Inputs) nn.Loss {
		ids := in.Get("ids")
		lot, random := nodes.Uniform(in.Graph(), array.Float32, ids.Shape()...), nodes.Uniform(in.Graph(), array.Float64, ids.Shape()...)
		below := func(share float64) *graph.Node {
			return nodes.And(in.Get("of_text"), nodes.Less(lot, nodes.Like(lot, chosen*share)))
		}
		shown := nodes.Where(below(hidden+replaced), nodes.Cast(nodes.Scale(random, vocabulary), array.Int64), ids)
		shown = nodes.Where(below(hidden), nodes.Like(ids, float64(maskID)), shown)
		return scored(m.Network.Logits(arch.Input{IDs: shown, Mask: in.Get("ids.mask")}), ids, below(1))
	}}, err
}
