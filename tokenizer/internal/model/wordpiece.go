package model

import (
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/tokenizer/internal/trie"
)

// wordPiece takes the longest token again and again. A word that it cannot finish is unknown as a whole.
func (s *Spec) wordPiece() (*Model, error) {
	m, err := newModel(s.Vocab.IDs)
	if err != nil {
		return nil, err
	}
	if s.MaxWordChars == nil {
		return nil, errors.New("the model WordPiece has no max_input_chars_per_word")
	}
	spellings, ids := make([]string, 0, m.Size), make([]int32, 0, m.Size)
	for token, id := range s.Vocab.IDs {
		spellings, ids = append(spellings, token), append(ids, id)
	}
	all, maxChars := trie.New(spellings), *s.MaxWordChars
	inner := all.After(s.Prefix)
	unknown, noUnknown := s.unknown()
	m.ID = func(token string) (int32, bool) {
		index, ok := all.Find([]byte(token))
		return ids[index], ok
	}
	m.NewCutter = func() Cutter {
		return func(tokens []Token, word []byte) ([]Token, error) {
			before, fits := len(tokens), len(word) <= maxChars || utf8.RuneCount(word) <= maxChars
			for start, among := 0, all; start < len(word); among = inner {
				index, size := among.Longest(word[start:])
				if size == 0 || !fits || start+size < len(word) && !utf8.RuneStart(word[start+size]) {
					return append(tokens[:before], Token{unknown, 0, int32(len(word))}), noUnknown
				}
				tokens, start = append(tokens, Token{ids[index], int32(start), int32(start + size)}), start+size
			}
			return tokens, nil
		}
	}
	return m, nil
}

// wordLevel looks whole words up.
func (s *Spec) wordLevel() (*Model, error) {
	ids := s.Vocab.IDs
	m, err := newModel(ids)
	if err != nil {
		return nil, err
	}
	unknown, noUnknown := s.unknown()
	m.NewCutter = func() Cutter {
		return func(tokens []Token, word []byte) ([]Token, error) {
			if id, ok := ids[string(word)]; ok {
				return append(tokens, Token{id, 0, int32(len(word))}), nil
			}
			return append(tokens, Token{unknown, 0, int32(len(word))}), noUnknown
		}
	}
	return m, nil
}
