package model

import (
	"slices"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/tokenizer/internal/trie"
)

type unigram struct {
	tokens       *trie.Trie
	scores       []float64
	bytes        *byteTokens
	unknown      int32 // -1 if there is none
	unknownScore float64
}

func (s *Spec) unigram() (*Model, error) {
	size := len(s.Vocab.tokens)
	if size == 0 {
		return nil, errors.New("the model Unigram has no list of tokens and scores")
	}
	u := &unigram{scores: s.Vocab.scores, unknown: -1}
	m := &Model{Tokens: s.Vocab.tokens, Size: size}
	if s.UnkID != nil {
		if u.unknown = *s.UnkID; u.unknown < 0 || int(u.unknown) >= size {
			return nil, errors.Errorf("the unk_id %d is not among the %d tokens", u.unknown, size)
		}
	}
	const unknownPenalty = 10
	u.tokens, u.unknownScore = trie.New(m.Tokens), slices.Min(u.scores)-unknownPenalty
	m.ID = func(token string) (int32, bool) { return u.tokens.Find([]byte(token)) }
	m.NewCutter = func() Cutter { return (&viterbi{unigram: u}).cut }
	u.bytes = newByteTokens(s.ByteFallback, m.ID)
	return m, nil
}

// A path is the best way to cut a word up to some byte, by its last token.
type path struct {
	score    float64
	id, size int32 // a size of 0 means that there is no way yet
}

// A viterbi finds the tokens with the highest sum of scores.
type viterbi struct {
	*unigram
	best []path
}

func (v *viterbi) cut(tokens []Token, word []byte) ([]Token, error) {
	v.search(word)
	before := len(tokens)
	for end := int32(len(word)); end > 0; {
		id, start := v.best[end].id, end-v.best[end].size
		if id < 0 {
			return tokens, errors.Errorf("the vocabulary lacks %q, and the model has no unk_id", word[start:end])
		}
		if id != v.unknown {
			tokens, end = append(tokens, Token{id, start, end}), start
			continue
		}
		for start > 0 && v.best[start].id == v.unknown {
			start -= v.best[start].size
		}
		switch known, ok := v.tokens.Find(word[start:end]); {
		case ok:
			tokens = append(tokens, Token{known, start, end})
		case v.bytes.spell(word[start:end]):
			for _, b := range slices.Backward(word[start:end]) {
				tokens = append(tokens, Token{v.bytes[b], start, end})
			}
		default:
			tokens = append(tokens, Token{id, start, end})
		}
		end = start
	}
	slices.Reverse(tokens[before:])
	return tokens, nil
}

func (v *viterbi) search(word []byte) {
	v.best = append(v.best[:0], make([]path, len(word)+1)...)
	for at, charSize := 0, 0; at < len(word); at += charSize {
		_, charSize = utf8.DecodeRune(word[at:])
		known := false
		for id, size := range v.tokens.Prefixes(word[at:]) {
			v.offer(at, size, id, v.scores[id])
			known = known || size == charSize
		}
		if !known {
			v.offer(at, charSize, v.unknown, v.unknownScore)
		}
	}
}

func (v *viterbi) offer(at, size int, id int32, score float64) {
	score += v.best[at].score
	if best := &v.best[at+size]; best.size == 0 || score > best.score {
		*best = path{score, id, int32(size)}
	}
}
