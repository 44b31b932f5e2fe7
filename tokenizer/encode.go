package tokenizer

import (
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
	e := t.takeEncoder()
	defer e.release()
	layout := t.processor.single
	if err := e.read(layout, options, text); err != nil {
		return ids, err
	}
	return layout.appendIDs(ids, &e.sequences, !options.NoSpecialTokens), nil
}

func (t *Tokenizer) encode(layout template, options EncodeOptions, texts ...string) (Encoding, error) {
	e := t.takeEncoder()
	defer e.release()
	if err := e.read(layout, options, texts...); err != nil {
		return Encoding{}, err
	}
	for i, s := range texts {
		t.trimOffsets(e.sequences[i], s)
	}
	return layout.fill(&e.sequences, !options.NoSpecialTokens), nil
}

// read sets the sequences to the tokens of the texts, truncated to fit the layout.
func (e *encoder) read(layout template, options EncodeOptions, texts ...string) error {
	special := 0
	if !options.NoSpecialTokens {
		special = layout.specialCount()
	}
	if options.MaxLength != 0 && options.MaxLength < special {
		return errors.Errorf("a maximum length of %d is too small: the special tokens take %d", options.MaxLength, special)
	}
	clear(e.sequences[:])
	for i, s := range texts {
		if err := checkText(s); err != nil {
			return err
		}
		start := len(e.tokens)
		if e.addText(s); e.err != nil {
			return e.err
		}
		e.sequences[i] = e.tokens[start:]
	}
	if options.MaxLength != 0 {
		e.sequences = e.truncate(e.sequences, options.MaxLength-special)
	}
	return nil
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
	keep := func(tokens []token, most int) []token {
		if most = min(most, len(tokens)); t.truncateLeft {
			return tokens[len(tokens)-most:]
		}
		return tokens[:most]
	}
	sequences[shorter] = keep(sequences[shorter], room/2)
	sequences[1-shorter] = keep(sequences[1-shorter], room-len(sequences[shorter]))
	return sequences
}
