package model

import (
	"unicode/utf8"

	"github.com/pkg/errors"
)

// wordPiece takes the longest token again and again. A word that it cannot finish is unknown as a whole.
func (s *Spec) wordPiece() (func() Cutter, error) {
	if s.MaxWordChars == nil {
		return nil, errors.New("the model WordPiece has no max_input_chars_per_word")
	}
	ids, prefix, maxChars := s.Vocab.IDs, s.Prefix, *s.MaxWordChars
	unknown, noUnknown := s.unknown()
	longest := 0
	for token := range ids {
		longest = max(longest, len(token))
	}
	return func() Cutter {
		var key []byte
		return func(tokens []Token, word []byte) ([]Token, error) {
			before, start := len(tokens), 0
			for found := len(word) <= maxChars || utf8.RuneCount(word) <= maxChars; found && start < len(word); {
				if key = key[:0]; start > 0 {
					key = append(key, prefix...)
				}
				end := min(len(word), start+longest)
				key = append(key, word[start:end]...)
				for found = false; !found && end > start; end, key = end-1, key[:len(key)-1] {
					if end < len(word) && !utf8.RuneStart(word[end]) {
						continue
					}
					if id, ok := ids[string(key)]; ok {
						tokens, start, found = append(tokens, Token{id, int32(start), int32(end)}), end, true
					}
				}
			}
			if start < len(word) {
				return append(tokens[:before], Token{unknown, 0, int32(len(word))}), noUnknown
			}
			return tokens, nil
		}
	}, nil
}

// wordLevel looks whole words up.
func (s *Spec) wordLevel() func() Cutter {
	ids := s.Vocab.IDs
	unknown, noUnknown := s.unknown()
	return func() Cutter {
		return func(tokens []Token, word []byte) ([]Token, error) {
			if id, ok := ids[string(word)]; ok {
				return append(tokens, Token{id, 0, int32(len(word))}), nil
			}
			return append(tokens, Token{unknown, 0, int32(len(word))}), noUnknown
		}
	}
}
