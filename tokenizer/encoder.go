package tokenizer

import "github.com/reprise-ml/reprise/tokenizer/internal/text"

// A token is an id with its place in the text.
type token struct {
	id    int32
	added bool
	text.Span
}

// An encoder holds one goroutine's buffers, and the words that it has cut before.
type encoder struct {
	*Tokenizer
	original  text.Original
	normalize func(text.Piece) text.Piece
	words     text.Sink
	memo      memo

	placing bool // whether a text adds to tokens, or only to ids
	tokens  []token
	ids     []int32
}

// maxKeptText bounds the buffers that an idle encoder holds on to.
const maxKeptText = 1 << 20

func (t *Tokenizer) takeEncoder(placing bool) *encoder {
	e, ok := t.encoders.Get().(*encoder)
	if !ok {
		e = &encoder{Tokenizer: t, normalize: t.normalizer.Start(), memo: newMemo(t.model)}
		e.words = t.preTokenizer.Into(e.addWords)
	}
	e.placing, e.tokens, e.ids, e.memo.err = placing, e.tokens[:0], e.ids[:0], nil
	return e
}

func (e *encoder) release() {
	if e.original.Room() <= maxKeptText {
		e.encoders.Put(e)
	}
}

// addText appends the tokens of a text, or their ids.
func (e *encoder) addText(s string) error {
	if err := checkText(s); err != nil {
		return err
	}
	whole := e.original.Piece(s, e.placing || e.preTokenizer.NeedsOrigins)
	e.added.raw.split(whole, e.addFound, func(p text.Piece) {
		e.added.normalized.split(e.normalize(p), e.addFound, e.words)
	})
	return e.memo.err
}

func (e *encoder) addFound(id int32, in text.Piece) {
	if e.placing {
		e.tokens = append(e.tokens, token{id, true, in.Origin(0, len(in.Bytes))})
	} else {
		e.ids = append(e.ids, id)
	}
}

func (e *encoder) addWords(in text.Piece, words []text.Span) {
	if !e.placing {
		e.ids = e.memo.appendIDs(e.ids, in.Bytes, words)
		return
	}
	tokens := e.tokens
	for _, word := range words {
		for _, part := range e.memo.tokensOf(in.Bytes[word.Start:word.End]) {
			tokens = append(tokens, token{part.ID, false, in.Origin(int(word.Start+part.Start), int(word.Start+part.End))})
		}
	}
	e.tokens = tokens
}
