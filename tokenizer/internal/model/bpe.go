package model

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
)

type bpe struct {
	ids            map[string]int32
	rules          rules
	merged         []int32      // the id that each rank makes
	chars          [0x200]int32 // the ids of the first characters, among them those that spell bytes, or -1
	bytes          *byteTokens
	prefix, suffix string
	ignoreMerges   bool

	hasUnknown, fuseUnknown bool
	unknown                 int32
	noUnknown               error
}

func (s *Spec) bpe(m *Model) (func() Cutter, error) {
	if s.Dropout != 0 {
		return nil, errors.Errorf("the dropout %v of the model BPE is not supported", s.Dropout)
	}
	if len(s.Merges) > int(noRank) {
		return nil, errors.Errorf("the model has %d merges, and the most is %d", len(s.Merges), noRank)
	}
	b := &bpe{
		ids: s.Vocab.IDs, merged: make([]int32, len(s.Merges)), bytes: newByteTokens(s.ByteFallback, m.ID),
		prefix: s.Prefix, suffix: s.Suffix, ignoreMerges: s.IgnoreMerges, hasUnknown: s.UnkToken != nil, fuseUnknown: s.FuseUnk,
	}
	b.unknown, b.noUnknown = s.unknown()
	for r := range b.chars {
		b.chars[r] = -1
		if id, ok := b.ids[string(rune(r))]; ok && s.Prefix+s.Suffix == "" {
			b.chars[r] = id
		}
	}
	list := make([]rule, len(s.Merges))
	for i, merge := range s.Merges {
		var ids [3]int32
		for j, token := range [...]string{merge[0], merge[1], merge[0] + strings.TrimPrefix(merge[1], s.Prefix)} {
			var ok bool
			if ids[j], ok = b.ids[token]; !ok {
				return nil, errors.Errorf("merge %d needs the token %q, which is not in the vocabulary", i+1, token)
			}
		}
		list[i], b.merged[i] = newRule(ids[0], ids[1], rank(i)), ids[2]
	}
	b.rules = newRules(list)
	return func() Cutter { return (&merger{bpe: b}).cut }, nil
}

// A symbol is a link in the chain of a word's tokens.
type symbol struct {
	id, size       int32
	previous, next int32 // -1 at the ends
}

// A merger applies the rules by rank, and among equals from the left, in O(n log n).
type merger struct {
	*bpe
	symbols []symbol
	ranks   []rank // of each symbol's merge with the next
	queue   queue  // of those, for a long word
	key     []byte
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
	m.symbols[len(m.symbols)-1].next = -1
	m.ranks = slices.Grow(m.ranks[:0], len(m.symbols))[:len(m.symbols)]
	for at := range m.symbols {
		m.offer(int32(at))
	}
	for r, at := m.first(); r != noRank; r, at = m.first() {
		m.merge(r, at)
	}
	size := int32(len(word)) // the bytes of a prefix or suffix can make the symbols longer
	for at, start := int32(0), int32(0); at >= 0; at = m.symbols[at].next {
		s := m.symbols[at]
		tokens = append(tokens, Token{s.id, min(start, size-1), min(start+s.size, size)})
		start += s.size
	}
	return tokens, nil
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
	at := int32(len(m.symbols))
	m.symbols = append(m.symbols, symbol{id: id, size: int32(size), previous: at - 1, next: at + 1})
}

// shortWord is the most symbols that are quicker to look through than to keep in a queue.
const shortWord = 32

// offer ranks the merge of a symbol with the next.
func (m *merger) offer(at int32) {
	s, r := &m.symbols[at], noRank
	if s.next >= 0 {
		r = m.rules.rankOf(s.id, m.symbols[s.next].id)
	}
	if m.ranks[at] = r; len(m.ranks) > shortWord && r != noRank {
		m.queue.push(r, at)
	}
}

// first returns the merge to do next, or noRank.
func (m *merger) first() (r rank, at int32) {
	if len(m.ranks) <= shortWord {
		least := noRank * shortWord
		for at, r := range m.ranks {
			least = min(least, r*shortWord+rank(at))
		}
		return least / shortWord, int32(least % shortWord)
	}
	for len(m.queue) > 0 {
		if r, at := m.queue.pop(); m.ranks[at] == r {
			return r, at
		}
	}
	return noRank, 0
}

func (m *merger) merge(r rank, at int32) {
	s := &m.symbols[at]
	gone := m.symbols[s.next]
	m.ranks[s.next] = noRank
	s.id, s.size, s.next = m.merged[r], s.size+gone.size, gone.next
	if s.next >= 0 {
		m.symbols[s.next].previous = at
	}
	if s.previous >= 0 {
		m.offer(s.previous)
	}
	m.offer(at)
}
