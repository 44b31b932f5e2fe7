package tokenizer

import (
	"github.com/reprise-ml/reprise/tokenizer/internal/model"
	"github.com/reprise-ml/reprise/tokenizer/internal/text"
)

// A token is an id with its place in the text.
type token struct {
	id    int32
	added bool
	text.Span
}

// An encoder holds one goroutine's buffers, and the words that it has cut before.
type encoder struct {
	*Tokenizer
	words    text.Sink
	cut      model.Cutter
	original text.Piece
	buffers  [2]text.Piece
	known    map[string][2]int32 // a range of parts
	parts    []model.Token

	tokens []token
	err    error
}

// Bounds on what an encoder keeps.
const (
	maxKnownWord  = 64
	maxKnownParts = 1 << 18
	maxKeptText   = 1 << 20
)

func (t *Tokenizer) takeEncoder() *encoder {
	e, ok := t.encoders.Get().(*encoder)
	if !ok {
		e = &encoder{Tokenizer: t, cut: t.model.NewCutter(), known: map[string][2]int32{}}
		e.words = t.preTokenizer.Into(e.addWord)
	}
	e.tokens, e.err = e.tokens[:0], nil
	return e
}

func (e *encoder) release() {
	if cap(e.original.Bytes) <= maxKeptText {
		e.encoders.Put(e)
	}
}

// addText appends the tokens of a text.
func (e *encoder) addText(s string) {
	e.original.Set(s)
	e.added.raw.split(e.original, e.addFound, func(p text.Piece) {
		e.added.normalized.split(e.normalizer.Apply(p, &e.buffers), e.addFound, e.words)
	})
}

func (e *encoder) addFound(id int32, at text.Span) { e.tokens = append(e.tokens, token{id, true, at}) }

func (e *encoder) addWord(word text.Piece) {
	for _, part := range e.partsOf(word.Bytes) {
		e.tokens = append(e.tokens, token{part.ID, false, word.Origin(int(part.Start), int(part.End))})
	}
}

func (e *encoder) partsOf(word []byte) []model.Token {
	if at, ok := e.known[string(word)]; ok {
		return e.parts[at[0]:at[1]]
	}
	if len(e.parts)+len(e.known) > maxKnownParts {
		clear(e.known)
		e.parts = e.parts[:0]
	}
	start := len(e.parts)
	parts, err := e.cut(e.parts, word)
	if err != nil {
		e.err = err
		return nil
	}
	if e.parts = parts[:start]; len(word) <= maxKnownWord {
		e.parts, e.known[string(word)] = parts, [2]int32{int32(start), int32(len(parts))}
	}
	return parts[start:]
}
