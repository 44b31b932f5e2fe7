package pretrained

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/tokenizer"
)

// GenerateOptions say how tokens are picked. The zero value is greedy;
// [Model.GenerateDefaults] gives what the model's authors suggest.
type GenerateOptions struct {
	_ sealed.Growable

	// Tokens is the most new tokens for each prompt. The default is 128, or as many as the model has room for.
	Tokens int
	// Temperature divides the logits before a token is drawn. With 0, the likeliest is taken.
	Temperature float64
	// TopK draws only among so many likeliest tokens. TopP then keeps the fewest whose
	// probabilities add up to it. Zero turns each off.
	TopK int
	TopP float64
	// RepetitionPenalty, above 1, weakens the tokens that have occurred, as in transformers.
	RepetitionPenalty float64
	// Seed chooses the draws. Each row has its own.
	Seed uint64
	// NoStop goes on past the model's end tokens.
	NoStop bool
	// Chat makes each prompt of [Model.Generate] a user's message in the model's chat template.
	Chat bool
}

const defaultTokens = 128

// Token is a new token.
type Token struct {
	_ sealed.Growable

	// Row is the number of its prompt.
	Row int
	ID  int
	// Text is what the token adds to its row. It is empty for a special token, and while a character is incomplete.
	Text string
}

// Generate continues the prompts together, and yields each token as it is picked. A row
// ends with an end token of the model, which is yielded too. An error comes last. To stop
// early, leave the loop or cancel the context.
func (m *Model) Generate(ctx context.Context, prompts []string, options GenerateOptions) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		ids, err := m.encodePrompts(prompts, options.Chat)
		if err != nil {
			yield(Token{}, wrap(err))
			return
		}
		m.GenerateFromIDs(ctx, ids, options)(yield)
	}
}

// GenerateFromIDs is Generate for prompts that are tokens, such as a whole conversation's.
func (m *Model) GenerateFromIDs(ctx context.Context, prompts [][]int, options GenerateOptions) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		if err := m.generate(ctx, prompts, options, func(t Token) bool { return yield(t, nil) }); err != nil {
			yield(Token{}, wrap(err))
		}
	}
}

func (m *Model) encodePrompts(prompts []string, chat bool) (ids [][]int, err error) {
	if err := m.require(arch.PredictNext); err != nil {
		return nil, err
	}
	encodings, err := encodeAll(prompts, func(prompt string) (tokenizer.Encoding, error) {
		if !chat {
			return m.encode(prompt, 0)
		}
		text, err := m.Tokenizer.Chat([]tokenizer.Message{{Role: "user", Content: prompt}}, tokenizer.ChatOptions{})
		if err != nil {
			return tokenizer.Encoding{}, err
		}
		return m.Tokenizer.Encode(text, tokenizer.EncodeOptions{NoSpecialTokens: true}) // The template writes them.
	})
	for _, e := range encodings {
		ids = append(ids, e.IDs)
	}
	return ids, err
}

func (m *Model) generate(ctx context.Context, prompts [][]int, options GenerateOptions, yield func(Token) bool) error {
	if err := cmp.Or(m.require(arch.PredictNext), options.check()); err != nil || len(prompts) == 0 {
		return err
	}
	config, err := m.generation.get(ctx, m.readGenerationConfig)
	if err != nil {
		return err
	}
	longest, samplers, streams := 0, make([]*sampler, len(prompts)), make([]*tokenizer.Stream, len(prompts))
	for row, prompt := range prompts {
		if len(prompt) == 0 {
			return errors.Errorf("prompt %d has no tokens", row+1)
		}
		longest = max(longest, len(prompt))
		samplers[row], streams[row] = newSampler(options, row, prompt), m.Tokenizer.NewStream(tokenizer.DecodeOptions{SkipSpecialTokens: true})
	}
	room := m.Network.MaxLength - longest
	count := cmp.Or(options.Tokens, max(min(defaultTokens, room), 1))
	if count > room {
		return errors.Errorf("a prompt of %d tokens and %d new ones are more than the %d that the model takes", longest, count, m.Network.MaxLength)
	}
	d := m.takeDecoder(len(prompts), longest+count)
	defer m.putDecoder(d)
	for next := slices.Clone(prompts); count > 0; count-- {
		if err := d.feed(ctx, next); err != nil {
			return err
		}
		for row := range next {
			if next[row] == nil {
				continue
			}
			id, err := samplers[row].next(d.logits[row])
			if err != nil {
				return err
			}
			token := Token{Row: row, ID: id, Text: streams[row].Next(id)}
			if next[row] = []int{id}; count == 1 || !options.NoStop && slices.Contains(config.ends, id) {
				next[row], token.Text = nil, token.Text+streams[row].Flush()
			}
			if !yield(token) {
				return nil
			}
		}
	}
	return nil
}

func (o GenerateOptions) check() error {
	switch {
	case o.Tokens < 0 || o.TopK < 0:
		return errors.Errorf("the number of tokens and top-k cannot be negative, and are %d and %d", o.Tokens, o.TopK)
	case !(o.Temperature >= 0) || math.IsInf(o.Temperature, 1):
		return errors.Errorf("the temperature is %v: want 0 or more", o.Temperature)
	case !(o.TopP >= 0 && o.TopP <= 1):
		return errors.Errorf("top-p is %v: want 0 to 1", o.TopP)
	case !(o.RepetitionPenalty >= 0) || math.IsInf(o.RepetitionPenalty, 1):
		return errors.Errorf("the repetition penalty is %v: want 1 for none, or another positive number", o.RepetitionPenalty)
	}
	return nil
}
