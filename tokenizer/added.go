package tokenizer

import (
	"bytes"
	"maps"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
	"github.com/reprise-ml/reprise/tokenizer/internal/model"
	"github.com/reprise-ml/reprise/tokenizer/internal/text"
	"github.com/reprise-ml/reprise/tokenizer/internal/trie"
)

// An addedToken is sought in the text before that is cut into words.
type addedToken struct {
	Content        string
	SingleWord     bool `json:"single_word"`
	LStrip, RStrip bool // it takes the spaces on that side with it
	Normalized     bool // it is sought in the normalized text
	Special        bool

	bare     bool // it does not replace the settings of an earlier one
	id       int32
	spelling string // the content as it is sought and decoded
}

type addedVocabulary struct {
	model           *model.Model
	ids             map[string]int32
	tokens          map[int32]addedToken
	nextID          int32
	raw, normalized finder
}

func newAddedVocabulary(m *model.Model) *addedVocabulary {
	return &addedVocabulary{model: m, ids: map[string]int32{}, tokens: map[int32]addedToken{}, nextID: int32(m.Size)}
}

func (v *addedVocabulary) has(content string) bool {
	_, added := v.ids[content]
	_, inModel := v.model.ID(content)
	return added || inModel
}

// add gives a token the id that it has in the model, or else the next. tokenizers too pays no
// heed to the id in tokenizer.json.
func (v *addedVocabulary) add(token addedToken) {
	id, known := v.ids[token.Content]
	if token.Content == "" {
		return
	}
	if earlier := v.tokens[id]; known && token.bare {
		earlier.Special = earlier.Special || token.Special
		token = earlier
	}
	if !known {
		id, known = v.model.ID(token.Content)
	}
	if !known {
		id = v.nextID
		v.nextID++
	}
	token.id = id
	v.ids[token.Content], v.tokens[id] = id, token
}

// index makes the finders, once all tokens are added.
func (v *addedVocabulary) index(normalizer text.Normalizer, splitSpecial bool) {
	var content text.Original
	normalize := normalizer.Start()
	var raw, normalized []addedToken
	for _, id := range slices.Sorted(maps.Keys(v.tokens)) {
		token := v.tokens[id]
		if token.spelling = token.Content; token.Normalized {
			token.spelling = string(normalize(content.Piece(token.Content, false)).Bytes)
			normalized = append(normalized, token)
		} else {
			raw = append(raw, token)
		}
		v.tokens[id] = token
	}
	v.raw, v.normalized = newFinder(raw, splitSpecial), newFinder(normalized, splitSpecial)
}

// A finder finds the leftmost token, and of those the longest.
type finder struct {
	tokens       []addedToken
	spellings    *trie.Trie
	splitSpecial bool
}

func newFinder(tokens []addedToken, splitSpecial bool) finder {
	spellings := make([]string, len(tokens))
	for i, token := range tokens {
		spellings[i] = token.spelling
	}
	return finder{tokens, trie.New(spellings), splitSpecial}
}

// split passes on, in order, the tokens in a piece and the plain parts between them.
func (f *finder) split(p text.Piece, found func(id int32, spelling text.Piece), plain text.Sink) {
	done := 0
	for at := 0; at < len(p.Bytes) && len(f.tokens) > 0; {
		if at += f.spellings.Skip(p.Bytes[at:]); at == len(p.Bytes) {
			break
		}
		index, size := f.spellings.Longest(p.Bytes[at:])
		token, start, end := &f.tokens[index], at, at+size
		at += max(size, 1)
		if size == 0 || f.splitSpecial && token.Special || token.SingleWord && touchesWord(p.Bytes[:start], p.Bytes[end:]) {
			continue
		}
		if token.LStrip && done < start {
			start = done + len(bytes.TrimRightFunc(p.Bytes[done:start], unicode.IsSpace))
		}
		if token.RStrip {
			end = len(p.Bytes) - len(bytes.TrimLeftFunc(p.Bytes[max(end, done):], unicode.IsSpace))
		}
		if token.LStrip {
			start = max(start, done)
		}
		if done < start {
			plain(p.Slice(done, start))
		}
		if start < end {
			found(token.id, p.Slice(start, end))
		}
		done = end
	}
	if done < len(p.Bytes) {
		plain(p.Slice(done, len(p.Bytes)))
	}
}

func touchesWord(before, after []byte) bool {
	last, _ := utf8.DecodeLastRune(before)
	first, _ := utf8.DecodeRune(after)
	return chars.Word().Has(last) || chars.Word().Has(first)
}
