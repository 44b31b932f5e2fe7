package model

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

type bpe struct {
	ids            map[string]int32
	merges         *merges
	chars          [0x200]int32 // the ids of the first characters, among them those that spell bytes, or -1
	bytes          *byteTokens  // to fall back on
	alphabet       *byteTokens  // in a model of bytes, the token that spells each alone
	prefix, suffix string
	ignoreMerges   bool

	hasUnknown, fuseUnknown bool
	unknown                 int32
	noUnknown               error
}

func (s *Spec) bpe(ofBytes bool) (*Model, error) {
	m, err := newModel(s.Vocab.IDs)
	if err != nil {
		return nil, err
	}
	if s.Dropout != 0 {
		return nil, errors.Errorf("the dropout %v of the model BPE is not supported", s.Dropout)
	}
	if len(s.Merges) > int(noRank) {
		return nil, errors.Errorf("the model has %d merges, and the most is %d", len(s.Merges), noRank)
	}
	b := &bpe{
		ids: s.Vocab.IDs, bytes: newByteTokens(s.ByteFallback, m.ID),
		prefix: s.Prefix, suffix: s.Suffix, ignoreMerges: s.IgnoreMerges, hasUnknown: s.UnkToken != nil, fuseUnknown: s.FuseUnk,
	}
	b.unknown, b.noUnknown = s.unknown()
	for r := range b.chars {
		b.chars[r] = -1
		if id, ok := b.ids[string(rune(r))]; ok && s.Prefix+s.Suffix == "" {
			b.chars[r] = id
		}
	}
	list, made := make([]rule, len(s.Merges)), make([]int32, len(s.Merges))
	for i, merge := range s.Merges {
		var ids [3]int32
		for j, token := range [...]string{merge[0], merge[1], merge[0] + strings.TrimPrefix(merge[1], s.Prefix)} {
			var ok bool
			if ids[j], ok = b.ids[token]; !ok {
				return nil, errors.Errorf("merge %d needs the token %q, which is not in the vocabulary", i+1, token)
			}
		}
		list[i], made[i] = newRule(ids[0], ids[1], rank(i)), ids[2]
	}
	if ofBytes {
		b.alphabet = new(byteTokens)
		for i, r := range chars.OfByte {
			b.alphabet[i] = b.chars[r]
		}
	}
	m.Seams, b.merges = b.seams(s.Merges), newMerges(list, made)
	newMerger := func() *merger { return &merger{bpe: b, chain: chain{merges: b.merges}} }
	m.NewCutter = func() Cutter { return newMerger().cut }
	if ofBytes {
		known := wholesOf(m.Tokens, newMerger().cutBytes)
		m.NewCutter = func() Cutter { return known.before(newMerger().cutBytes) }
	}
	return m, nil
}

// seams returns nil where a word's ends matter, or unknown characters may be fused or left out.
func (b *bpe) seams(merges []Merge) *Seams {
	if b.ignoreMerges || b.prefix+b.suffix != "" || b.alphabet == nil && slices.Contains(b.bytes[:], -1) {
		return nil
	}
	s := newSeams()
	for i := 0; b.alphabet != nil && i < len(b.alphabet); i++ {
		s.lacking[i] = b.alphabet[i] < 0
	}
	for _, merge := range merges {
		left, right := merge[0], merge[1]
		switch {
		case left == "" || right == "" || b.alphabet == nil && (strings.HasPrefix(left, "<0x") || strings.HasPrefix(right, "<0x")):
			return nil // The spelling does not tell which bytes it joins.
		case b.alphabet == nil:
			s.bridge(left[len(left)-1], right[0])
		default:
			last, _ := utf8.DecodeLastRuneInString(left)
			first, _ := utf8.DecodeRuneInString(right)
			s.bridge(byteOf(last), byteOf(first))
		}
	}
	return s
}

// A merger has one goroutine's buffers.
type merger struct {
	*bpe
	symbols []symbol
	chain   chain
	key     []byte

	cutSpelled Cutter
}

func (m *merger) cut(tokens []Token, word []byte) ([]Token, error) {
	if m.ignoreMerges {
		if id, ok := m.ids[string(word)]; ok {
			return append(tokens, Token{id, 0, int32(len(word))}), nil
		}
	}
	if err := m.spell(word); err != nil || len(m.symbols) == 0 {
		return tokens, err
	}
	return m.mergeAll(tokens, int32(len(word))), nil
}

// cutBytes gives what cutSpelled does, without the spelling where each byte has a token.
func (m *merger) cutBytes(tokens []Token, word []byte) ([]Token, error) {
	if !m.alphabet.spell(word) {
		if m.cutSpelled == nil {
			m.cutSpelled = Cutter(m.cut).ofBytes()
		}
		return m.cutSpelled(tokens, word)
	}
	if m.ignoreMerges {
		m.key = m.key[:0]
		for _, b := range word {
			m.key = utf8.AppendRune(m.key, chars.OfByte[b])
		}
		if id, ok := m.ids[string(m.key)]; ok {
			return append(tokens, Token{id, 0, int32(len(word))}), nil
		}
	}
	m.symbols = m.symbols[:0]
	for _, b := range word {
		m.add(m.alphabet[b], 1)
	}
	return m.mergeAll(tokens, int32(len(word))), nil
}

// mergeAll appends the tokens that the symbols come to, which a prefix or suffix can make longer than their word.
func (m *merger) mergeAll(tokens []Token, size int32) []Token {
	var merged []symbol
	if len(m.symbols) <= fewSymbols {
		merged = m.merges.ofFew(m.symbols)
	} else {
		merged = m.chain.ofMany(m.symbols)
	}
	start := int32(0)
	for _, s := range merged {
		tokens = append(tokens, Token{s.id, min(start, size-1), min(start+s.size, size)})
		start += s.size
	}
	return tokens
}

// spell makes a symbol of each character. As in tokenizers, one that has no token is left out if
// there is none for the unknown, and the bytes of a later one go before an unknown one.
func (m *merger) spell(word []byte) error {
	m.symbols = m.symbols[:0]
	unknownSize := 0
	addUnknown := func() {
		if unknownSize > 0 {
			m.add(m.unknown, unknownSize)
			unknownSize = 0
		}
	}
	for at, size := 0, 0; at < len(word); at += size {
		var r rune
		if r, size = utf8.DecodeRune(word[at:]); int(r) < len(m.chars) && m.chars[r] >= 0 {
			addUnknown()
			m.add(m.chars[r], size)
			continue
		}
		if m.key = m.key[:0]; at > 0 {
			m.key = append(m.key, m.prefix...)
		}
		if m.key = append(m.key, word[at:at+size]...); at+size == len(word) {
			m.key = append(m.key, m.suffix...)
		}
		switch id, ok := m.ids[string(m.key)]; {
		case ok:
			addUnknown()
			m.add(id, size)
		case m.bytes.spell(m.key):
			for _, b := range m.key {
				m.add(m.bytes[b], 1)
			}
		case m.hasUnknown && m.noUnknown != nil:
			return m.noUnknown
		case m.hasUnknown:
			if !m.fuseUnknown {
				addUnknown()
			}
			unknownSize += size
		}
	}
	addUnknown()
	return nil
}

func (m *merger) add(id int32, size int) {
	m.symbols = append(m.symbols, symbol{id, int32(size)})
}
