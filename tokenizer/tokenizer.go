// Package tokenizer turns text into the ids of a pretrained model, and ids back into text.
//
// It reads the model's own files, and gives the ids of Hugging Face's tokenizers. A part of those
// files that it lacks is an error that names the part. Time is near-linear in the length of the text.
package tokenizer

import (
	"sync"

	"github.com/reprise-ml/reprise/tokenizer/internal/decoder"
	"github.com/reprise-ml/reprise/tokenizer/internal/model"
	"github.com/reprise-ml/reprise/tokenizer/internal/text"
)

// A Tokenizer is made by [Load]. It never changes, and is safe for concurrent use.
type Tokenizer struct {
	added        *addedVocabulary
	normalizer   text.Normalizer
	preTokenizer text.PreTokenizer
	model        *model.Model
	processor    processor
	decoder      *decoder.Decoder

	roles        map[string]string // "pad_token" and the like
	maxLength    int
	truncateLeft bool
	chatTemplate string

	encoders sync.Pool
}

// ID returns the id of a token, spelled as in the vocabulary.
func (t *Tokenizer) ID(token string) (int, bool) {
	id, ok := t.added.ids[token]
	if !ok {
		id, ok = t.model.ID(token)
	}
	if !ok {
		return 0, false
	}
	return int(id), true
}

// Token returns the token that has the id, spelled as in the vocabulary.
func (t *Tokenizer) Token(id int) (string, bool) {
	if id < 0 || id >= t.Size() {
		return "", false
	}
	if added, ok := t.added.tokens[int32(id)]; ok {
		return added.Content, true
	}
	if id >= len(t.model.Tokens) {
		return "", false
	}
	return t.model.Tokens[id], t.model.Tokens[id] != ""
}

// Size returns one more than the largest id.
func (t *Tokenizer) Size() int { return max(len(t.model.Tokens), int(t.added.nextID)) }

// MaxLength returns the most tokens that the model takes, by tokenizer_config.json, or 0 if that does not say.
func (t *Tokenizer) MaxLength() int { return t.maxLength }

// PadID returns the id with which to fill the short texts of a batch. GPT-2, for one, has none.
func (t *Tokenizer) PadID() (int, bool) { return t.ID(t.roles["pad_token"]) }

// BeginID returns the id of the token that begins a text, the bos_token.
func (t *Tokenizer) BeginID() (int, bool) { return t.ID(t.roles["bos_token"]) }

// EndID returns the id of the token that ends a text, the eos_token.
func (t *Tokenizer) EndID() (int, bool) { return t.ID(t.roles["eos_token"]) }
