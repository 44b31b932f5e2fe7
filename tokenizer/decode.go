package tokenizer

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// DecodeOptions are the options of [Tokenizer.Decode] and [Tokenizer.NewStream].
type DecodeOptions struct {
	_ sealed.Growable
	// SkipSpecialTokens leaves out such tokens as [CLS] and <|endoftext|>.
	SkipSpecialTokens bool
}

// Decode returns the text of the ids. It passes over one that has no token, since many models
// have more outputs than tokens. Bytes that are no character become U+FFFD.
func (t *Tokenizer) Decode(ids []int, options DecodeOptions) string {
	tokens := make([]string, 0, len(ids))
	for _, id := range ids {
		if token, ok := t.spelling(id, options); ok {
			tokens = append(tokens, token)
		}
	}
	return t.decoder.Decode(tokens)
}

func (t *Tokenizer) spelling(id int, options DecodeOptions) (string, bool) {
	token, ok := t.Token(id)
	if added, isAdded := t.added.tokens[int32(id)]; ok && isAdded {
		return added.spelling, !added.Special || !options.SkipSpecialTokens
	}
	return token, ok
}

// A Stream decodes ids as they come. Its results, joined, are those of [Tokenizer.Decode], and each
// is whole characters. It serves one goroutine at a time.
type Stream struct {
	tokenizer *Tokenizer
	options   DecodeOptions

	// A token's text depends on whether it is the first, so those shown last stay in front of the new.
	tokens     []string
	shownCount int
	shown      string // the text of tokens[:shownCount] alone
}

// NewStream returns a stream at the start of a text. To continue a prompt, give it the prompt's ids
// first and drop the results, since many decoders strip a space from the first token.
func (t *Tokenizer) NewStream(options DecodeOptions) *Stream {
	return &Stream{tokenizer: t, options: options}
}

// Next returns the text that the id completes, which may be none.
func (s *Stream) Next(id int) string {
	token, ok := s.tokenizer.spelling(id, s.options)
	if !ok {
		return ""
	}
	d := s.tokenizer.decoder
	if s.tokens = append(s.tokens, token); d.Awaits(token) {
		return ""
	}
	text := d.Decode(s.tokens)
	if len(text) <= len(s.shown) || strings.HasSuffix(text, string(utf8.RuneError)) {
		return ""
	}
	fresh := s.unshown(text)
	s.tokens = slices.Delete(s.tokens, 0, s.shownCount)
	s.shownCount, s.shown = len(s.tokens), d.Decode(s.tokens)
	return fresh
}

// Flush ends the text, and returns what was held back. The stream then starts a new text.
func (s *Stream) Flush() string {
	rest := s.unshown(s.tokenizer.decoder.Decode(s.tokens))
	s.tokens, s.shownCount, s.shown = nil, 0, ""
	return rest
}

// unshown returns the text from where it departs from what was shown.
func (s *Stream) unshown(text string) string {
	for at, r := range text {
		if !strings.HasPrefix(s.shown[at:], string(r)) {
			return text[at:]
		}
	}
	return ""
}
