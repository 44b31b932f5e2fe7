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
	original text.Original
	buffers  [2]text.Piece
	memo     memo

	tokens    []token
	sequences [2][]token // those of each text
	err       error
}

// maxKeptText bounds the buffers that an idle encoder holds on to.
const maxKeptText = 1 << 20

func (t *Tokenizer) takeEncoder() *encoder {
	e, ok := t.encoders.Get().(*encoder)
	if !ok {
		e = &encoder{Tokenizer: t, cut: t.model.NewCutter(), memo: newMemo()}
		var unspelled bool
		if e.words, unspelled = t.preTokenizer.Into(e.addWords); unspelled {
			e.cut = e.cut.OfBytes()
		}
	}
	e.tokens, e.err = e.tokens[:0], nil
	return e
}

func (e *encoder) release() {
	if e.original.Room() <= maxKeptText {
		e.encoders.Put(e)
	}
}

// addText appends the tokens of a text.
func (e *encoder) addText(s string) {
	e.added.raw.split(e.original.Piece(s), e.addFound, func(p text.Piece) {
		e.added.normalized.split(e.normalizer.Apply(p, &e.buffers), e.addFound, e.words)
	})
}

func (e *encoder) addFound(id int32, at text.Span) { e.tokens = append(e.tokens, token{id, true, at}) }

func (e *encoder) addWords(in text.Piece, words []text.Span) {
	tokens := e.tokens
	for _, word := range words {
		whole, parts, err := e.memo.tokensOf(in.Bytes[word.Start:word.End], e.cut)
		if whole != notWhole {
			tokens = append(tokens, token{whole, false, in.Origin(int(word.Start), int(word.End))})
			continue
		}
		if err != nil {
			e.err = err
		}
		for _, part := range parts {
			tokens = append(tokens, token{part.ID, false, in.Origin(int(word.Start+part.Start), int(word.Start+part.End))})
		}
	}
	e.tokens = tokens
}
