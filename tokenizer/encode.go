package tokenizer

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/sealed"
)

// EncodeOptions are the options of [Tokenizer.Encode] and [Tokenizer.EncodePair].
type EncodeOptions struct {
	_ sealed.Growable
	// MaxLength is the most tokens to return, special ones included, or 0 for all. Of a pair, the
	// longer text loses tokens first. They go from the end, unless the truncation_side in
	// tokenizer_config.json is "left".
	MaxLength int
	// NoSpecialTokens leaves out those that the model puts around a text, such as [CLS]. Use it for
	// the result of [Tokenizer.Chat], which has its own.
	NoSpecialTokens bool
}

// An Encoding has, in each of its slices, one element for each token.
type Encoding struct {
	_   sealed.Growable
	IDs []int
	// TypeIDs tell the two texts of a pair apart, for the models that were trained so.
	TypeIDs []int
	// Offsets are the start and end, in bytes, of the characters that the token came from, within
	// its own text. A token that the model puts around a text has {0, 0}.
	Offsets [][2]int
}

// Encode returns the tokens of a text, which must be valid UTF-8.
func (t *Tokenizer) Encode(text string, options EncodeOptions) (Encoding, error) {
	return t.encode(t.processor.single, options, text)
}

// EncodePair returns the tokens of two texts as one input, such as a question and a passage.
func (t *Tokenizer) EncodePair(a, b string, options EncodeOptions) (Encoding, error) {
	if t.processor.pair == nil {
		return Encoding{}, errors.New("the post_processor has no template for a pair")
	}
	return t.encode(t.processor.pair, options, a, b)
}

// AppendIDs appends the ids that [Tokenizer.Encode] would give. It is faster, and allocates
// nothing once ids has room. After an error it returns ids unchanged.
func (t *Tokenizer) AppendIDs(ids []int, text string, options EncodeOptions) ([]int, error) {
	layout := t.processor.single
	room, err := layout.room(options)
	if err != nil {
		return ids, err
	}
	e := t.takeEncoder(false)
	defer e.release()
	if err := e.addText(text); err != nil {
		return ids, err
	}
	return layout.appendIDs(ids, truncated(e.ids, room, t.truncateLeft), !options.NoSpecialTokens), nil
}

func (t *Tokenizer) encode(layout template, options EncodeOptions, texts ...string) (Encoding, error) {
	room, err := layout.room(options)
	if err != nil {
		return Encoding{}, err
	}
	e := t.takeEncoder(true)
	defer e.release()
	var sequences [2][]token
	for i, s := range texts {
		start := len(e.tokens)
		if err := e.addText(s); err != nil {
			return Encoding{}, err
		}
		sequences[i] = e.tokens[start:]
	}
	sequences = t.truncate(sequences, room)
	for i, s := range texts {
		t.trimOffsets(sequences[i], s)
	}
	return layout.fill(&sequences, !options.NoSpecialTokens), nil
}

// room returns how many tokens the texts may have together.
func (layout template) room(options EncodeOptions) (int, error) {
	if options.MaxLength == 0 {
		return math.MaxInt, nil
	}
	special := 0
	if !options.NoSpecialTokens {
		special = layout.specialCount()
	}
	if options.MaxLength < special {
		return 0, errors.Errorf("a maximum length of %d is too small: the special tokens take %d", options.MaxLength, special)
	}
	return options.MaxLength - special, nil
}

// maxText keeps positions within 32 bits, even after normalizing has made the text ten times as long.
const maxText = 128 << 20

func checkText(s string) error {
	if len(s) > maxText {
		return errors.Errorf("the text has %d bytes, and the most is %d: encode it in parts", len(s), maxText)
	}
	if utf8.ValidString(s) {
		return nil
	}
	for at, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[at:], string(r)) {
			return errors.Errorf("the text is not UTF-8: it has the byte %#x at offset %d", s[at], at)
		}
	}
	return nil
}

// truncate leaves the shorter sequence up to half of the room, and the longer the rest.
func (t *Tokenizer) truncate(sequences [2][]token, room int) [2][]token {
	shorter := 0
	if len(sequences[0]) > len(sequences[1]) {
		shorter = 1
	}
	sequences[shorter] = truncated(sequences[shorter], room/2, t.truncateLeft)
	sequences[1-shorter] = truncated(sequences[1-shorter], room-len(sequences[shorter]), t.truncateLeft)
	return sequences
}

func truncated[T any](tokens []T, most int, left bool) []T {
	if most = min(most, len(tokens)); left {
		return tokens[len(tokens)-most:]
	}
	return tokens[:most]
}
