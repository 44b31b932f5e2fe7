package tokenizer

import (
	"hash/maphash"
	"math"

	"github.com/reprise-ml/reprise/tokenizer/internal/model"
)

// A memo holds the tokens of the short words that were cut before. Unlike a map, it allocates
// nothing for a word, and keeps the common words, which come first, close together.
type memo struct {
	seed   maphash.Seed
	slots  []memoSlot // a power of two, at most half in use
	used   int
	words  []byte
	tokens []model.Token
}

type memoSlot struct {
	hash                 uint32
	word, tokens         int32
	wordSize, tokenCount uint16 // no word is empty, so a size of 0 marks a free slot
}

const (
	maxMemoWord   = 64
	maxMemoTokens = 1 << 18
)

func newMemo() memo { return memo{seed: maphash.MakeSeed(), slots: make([]memoSlot, 1<<10)} }

// tokensOf returns the tokens of a word, which last until the next call.
func (m *memo) tokensOf(word []byte, cut model.Cutter) ([]model.Token, error) {
	hash := uint32(maphash.Bytes(m.seed, word))
	slot := m.find(hash, word)
	if slot.wordSize > 0 {
		return m.tokens[slot.tokens:][:slot.tokenCount], nil
	}
	start := len(m.tokens)
	all, err := cut(m.tokens, word)
	if err != nil {
		return nil, err
	}
	if m.tokens = all[:start]; len(word) <= maxMemoWord && len(all)-start <= math.MaxUint16 {
		*slot = memoSlot{hash, int32(len(m.words)), int32(start), uint16(len(word)), uint16(len(all) - start)}
		m.words, m.tokens, m.used = append(m.words, word...), all, m.used+1
		m.makeRoom()
	}
	return all[start:], nil
}

// find returns the slot that has the word, or the free one that it would take.
func (m *memo) find(hash uint32, word []byte) *memoSlot {
	for at := hash; ; at++ {
		slot := &m.slots[at&uint32(len(m.slots)-1)]
		if slot.wordSize == 0 || slot.hash == hash && string(m.words[slot.word:][:slot.wordSize]) == string(word) {
			return slot
		}
	}
}

func (m *memo) makeRoom() {
	if len(m.tokens)+m.used > maxMemoTokens {
		*m = newMemo()
	} else if old := m.slots; 2*m.used > len(old) {
		m.slots = make([]memoSlot, 2*len(old))
		for _, slot := range old {
			if slot.wordSize > 0 {
				*m.find(slot.hash, nil) = slot
			}
		}
	}
}
