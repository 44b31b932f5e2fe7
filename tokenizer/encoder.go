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
	memo     memo

	tokens []token
	err    error
}

// maxKeptText bounds the buffers that an idle encoder holds on to.
const maxKeptText = 1 << 20

func (t *Tokenizer) takeEncoder() *encoder {
	e, ok := t.encoders.Get().(*encoder)
	if !ok {
		e = &encoder{Tokenizer: t, cut: t.model.NewCutter(), memo: newMemo()}
		var unspelled bool
		if e.words, unspelled = t.preTokenizer.Into(e.addWord); unspelled {
			e.cut = e.cut.OfBytes()
		}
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
	parts, err := e.memo.tokensOf(word.Bytes, e.cut)
	if err != nil {
		e.err = err
	}
	for _, part := range parts {
		e.tokens = append(e.tokens, token{part.ID, false, word.Origin(int(part.Start), int(part.End))})
	}
}
