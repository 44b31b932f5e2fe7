package tokenizer

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/reprise-ml/reprise/tokenizer/internal/model"
	"github.com/reprise-ml/reprise/tokenizer/internal/text"
)

// A memo cuts words, and remembers their tokens. When it is full, at about 12 MB, it starts again.
type memo struct {
	cut   model.Cutter
	seams *model.Seams
	err   error // of a word that could not be cut

	salt   key
	slots  []memoSlot // for the short words: a power of two, at most half in use
	long   map[string]place
	words  int
	tokens []model.Token

	parts, partsOfLong []text.Span
	fresh, joined      []model.Token
}

const (
	idsInSlot     = 3
	maxShortWord  = keySize - 1
	maxLongWord   = 64
	maxMemoWords  = 1 << 16
	maxMemoTokens = 1 << 18
)

// A memoSlot fills half a cache line, and has all that appendIDs needs for nearly every word.
type memoSlot struct {
	key   key // zero in a free slot
	first [idsInSlot]int32
	place place
}

// A place is where a word's tokens start in the memo, and in the lowest byte how many they are.
type place uint32

func (p place) count() int { return int(uint8(p)) }

// A key is a short word, padded with zeros, and its length in the last byte.
type key struct{ low, high uint64 }

const keySize = 16

// keyAt takes the word from the start of the bytes. It has no branch on the size, which the processor could not foresee.
func keyAt(bytes []byte, size int) key {
	mask := &keyMasks[uint(size)%keySize]
	return key{binary.LittleEndian.Uint64(bytes) & mask.low, binary.LittleEndian.Uint64(bytes[8:])&mask.high | uint64(size)<<56}
}

func keyOf(word []byte) key {
	if cap(word) < keySize {
		word = append(make([]byte, 0, keySize), word...)
	}
	return keyAt(word[:keySize], len(word))
}

var keyMasks = func() (masks [keySize]key) {
	for size := range masks {
		masks[size] = key{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

func newMemo(m *model.Model) memo {
	return memo{
		cut: m.NewCutter(), seams: m.Seams,
		salt: key{rand.Uint64(), rand.Uint64()}, slots: make([]memoSlot, 1<<14), long: map[string]place{},
	}
}

// appendIDs appends the ids that tokensOf gives for each word.
func (m *memo) appendIDs(ids []int32, in []byte, words []text.Span) []int32 {
	for ids, words = m.appendKnown(ids, in, words); len(words) > 0; ids, words = m.appendKnown(ids, in, words[1:]) {
		word := in[words[0].Start:words[0].End]
		if len(word) <= maxShortWord {
			ids = m.appendWord(ids, word)
			continue
		}
		m.partsOfLong = m.seams.Parts(m.partsOfLong, word)
		var parts []text.Span
		for ids, parts = m.appendKnown(ids, word, m.partsOfLong); len(parts) > 0; ids, parts = m.appendKnown(ids, word, parts[1:]) {
			ids = m.appendWord(ids, word[parts[0].Start:parts[0].End])
		}
	}
	return ids
}

func (m *memo) appendWord(ids []int32, word []byte) []int32 {
	for _, token := range m.tokensOf(word) {
		ids = append(ids, token.ID)
	}
	return ids
}

// appendKnown appends the ids of words for as long as their slots have them, and returns the other words.
// It calls nothing, so its variables stay in registers.
func (m *memo) appendKnown(ids []int32, in []byte, words []text.Span) (_ []int32, rest []text.Span) {
	room, count := ids[:cap(ids)], len(ids)
	for i, word := range words {
		start, size := int(word.Start), int(word.End-word.Start)
		if size > maxShortWord || start+keySize > cap(in) || count+idsInSlot > len(room) {
			return room[:count], words[i:]
		}
		s := m.slotOf(keyAt(in[start:start+keySize], size))
		if uint(s.place.count()-1) >= idsInSlot { // as in a free slot
			return room[:count], words[i:]
		}
		*(*[idsInSlot]int32)(room[count:]) = s.first
		count += s.place.count()
	}
	return room[:count], nil
}

// tokensOf returns the tokens of a word, which last until the next call. A new word with seams,
// such as a Chinese sentence is for GPT-2, is put together from parts that are seldom new.
func (m *memo) tokensOf(word []byte) []model.Token {
	if tokens, ok := m.find(word); ok {
		return tokens
	}
	if m.parts = m.seams.Parts(m.parts, word); len(m.parts) == 1 {
		return m.learn(word)
	}
	joined := m.joined[:0]
	for _, part := range m.parts {
		start, end := part.Start, part.End
		tokens, ok := m.find(word[start:end])
		if !ok {
			tokens = m.learn(word[start:end])
		}
		for _, t := range tokens {
			joined = append(joined, model.Token{ID: t.ID, Start: start + t.Start, End: start + t.End})
		}
	}
	if m.joined = joined; len(word) <= maxShortWord {
		m.remember(word, joined)
	}
	return joined
}

func (m *memo) find(word []byte) (tokens []model.Token, ok bool) {
	var p place
	if len(word) <= maxShortWord {
		s := m.slotOf(keyOf(word))
		p, ok = s.place, s.key.high != 0
	} else if len(word) <= maxLongWord {
		p, ok = m.long[string(word)]
	}
	return m.tokens[p>>8:][:p.count()], ok
}

// slotOf returns the slot that has the key, or else the free one for it.
func (m *memo) slotOf(k key) *memoSlot {
	high, low := bits.Mul64(k.low^m.salt.low, k.high^m.salt.high)
	for at := (high ^ low) * 0x9E3779B97F4A7C15 >> 32; ; at++ {
		if s := &m.slots[at&uint64(len(m.slots)-1)]; s.key == k || s.key.high == 0 {
			return s
		}
	}
}

func (m *memo) learn(word []byte) []model.Token {
	var err error
	if m.fresh, err = m.cut(m.fresh[:0], word); err != nil {
		m.err = err
	}
	m.remember(word, m.fresh)
	return m.fresh
}

func (m *memo) remember(word []byte, tokens []model.Token) {
	if len(word) > maxLongWord || len(tokens) > math.MaxUint8 || m.err != nil {
		return
	}
	m.makeRoom(len(tokens))
	p := place(len(m.tokens)<<8 | len(tokens))
	m.tokens, m.words = append(m.tokens, tokens...), m.words+1
	if len(word) > maxShortWord {
		m.long[string(word)] = p
		return
	}
	k := keyOf(word)
	s := m.slotOf(k)
	s.key, s.place = k, p
	for i := range min(len(tokens), len(s.first)) {
		s.first[i] = tokens[i].ID
	}
}

// makeRoom is for one more word, of so many tokens.
func (m *memo) makeRoom(tokens int) {
	if m.words == maxMemoWords || len(m.tokens)+tokens > maxMemoTokens {
		clear(m.slots)
		clear(m.long)
		m.tokens, m.words = m.tokens[:0], 0
	}
	if len(m.tokens)+tokens > cap(m.tokens) { // append would grow in smaller steps, and copy more
		m.tokens = append(make([]model.Token, 0, max(2*cap(m.tokens), 1<<12)), m.tokens...)
	}
	if old := m.slots; 2*(m.words-len(m.long)) >= len(old) {
		m.slots = make([]memoSlot, 2*len(old))
		// Early words tend to be the common ones, so they get the slots that are tried first.
		for _, early := range [...]bool{true, false} {
			for _, s := range old {
				if s.key.high != 0 && early == (int(s.place>>8) < len(m.tokens)/8) {
					*m.slotOf(s.key) = s
				}
			}
		}
	}
}
