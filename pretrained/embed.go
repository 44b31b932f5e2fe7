package pretrained

import (
	"cmp"
	"context"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/tokenizer"
)

// EmbedOptions are the settings of [Model.Embed].
type EmbedOptions struct {
	_ sealed.Growable

	// Prefix goes before each text, such as "query: ". The default is the model's default prompt, if it has one.
	Prefix string
}

// Embed returns a vector for each text: truncated, pooled and normalized as the
// model's sentence-transformers files say, and without those the mean over the tokens.
// Many texts in one call are faster than one by one.
func (m *Model) Embed(ctx context.Context, texts []string, options EmbedOptions) ([][]float32, error) {
	vectors, err := m.embed(ctx, texts, options)
	return vectors, wrap(err)
}

func (m *Model) embed(ctx context.Context, texts []string, options EmbedOptions) ([][]float32, error) {
	if m.Tokenizer == nil {
		return nil, errTakesImages
	}
	steps, err := m.sentences.get(ctx, m.readSentenceSteps)
	if err != nil {
		return nil, err
	}
	prefix := cmp.Or(options.Prefix, steps.prompt)
	if prefix != "" && !steps.poolsPrompt {
		return nil, errors.New("the pooling has include_prompt set to false, which is not supported with a prompt")
	}
	encodings, err := encodeAll(texts, func(text string) (tokenizer.Encoding, error) {
		if text = prefix + text; steps.lowerCase {
			text = strings.ToLower(text)
		}
		return m.encode(text, steps.maxLength)
	})
	if err != nil {
		return nil, err
	}
	vectors := make([][]float32, len(texts))
	return vectors, m.hiddenStates(ctx, encodings, func(i int, states *array.Array) (err error) {
		vectors[i], err = steps.apply(states)
		return err
	})
}

func encodeAll[T any](texts []T, encode func(T) (tokenizer.Encoding, error)) (encodings []tokenizer.Encoding, err error) {
	encodings = make([]tokenizer.Encoding, len(texts))
	for i, text := range texts {
		if encodings[i], err = encode(text); err != nil {
			return nil, errors.Wrapf(origin.Drop(err), "text %d", i+1)
		}
	}
	return encodings, nil
}

// encode gives a text at least one token.
func (m *Model) encode(text string, maxLength int) (tokenizer.Encoding, error) {
	e, err := m.Tokenizer.Encode(text, tokenizer.EncodeOptions{MaxLength: maxLength})
	if err != nil {
		return e, err
	}
	return m.orStart(e)
}

// orStart has the model's start token stand for a text without tokens, as generation does in transformers.
func (m *Model) orStart(e tokenizer.Encoding) (tokenizer.Encoding, error) {
	if len(e.IDs) > 0 {
		return e, nil
	}
	start, known := m.Tokenizer.BeginID()
	if !known {
		start = arch.NoToken
	}
	if start = arch.Get(m.Network.Config, "bos_token_id", start); start < 0 {
		return e, errors.New("it has no tokens, and the model has no bos_token_id to stand for it")
	}
	return tokenizer.Encoding{IDs: []int{start}, TypeIDs: []int{0}, Offsets: make([][2]int, 1)}, nil
}
