package tokenizer

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/reprise-ml/reprise/tokenizer/internal/model"
)

// A memo holds the tokens of the short words that were cut before. Unlike a map, it allocates
// nothing for a word, and keeps the common words, which come first, close together.
type memo struct {
	seed   maphash.Seed
	salt   head
	slots  []memoSlot // a power of two, at most half in use
	used   int
	tails  []byte // what follows the heads of words
	tokens []model.Token
}

type memoSlot struct {
	head                 head
	hash                 uint32
	tail, tokens         int32  // where they start; or, for a word that is one token, the complement of its id
	wordSize, tokenCount uint16 // no word is empty, so a size of 0 marks a free slot
}

const (
	headSize      = 16
	maxMemoWord   = 64
	maxMemoTokens = 1 << 18
)

// A head is the first bytes of a word, padded with zeros. Most words have no more.
type head struct{ low, high uint64 }

// headOf has no branch on the length, which the processor could not foresee.
func headOf(word []byte) head {
	if cap(word) < headSize {
		word = append(make([]byte, 0, headSize), word...)
	}
	all, mask := word[:headSize], &headMasks[min(len(word), headSize)]
	return head{binary.LittleEndian.Uint64(all) & mask.low, binary.LittleEndian.Uint64(all[8:]) & mask.high}
}

var headMasks = func() (masks [headSize + 1]head) {
	for size := range masks {
		masks[size] = head{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

func newMemo() memo {
	return memo{seed: maphash.MakeSeed(), salt: head{rand.Uint64(), rand.Uint64()}, slots: make([]memoSlot, 1<<12)}
}

// notWhole is the id of a word that is not known to be one token.
const notWhole = -1

// tokensOf returns the id of a whole word, or else its tokens, which last until the next call.
func (m *memo) tokensOf(word []byte, cut model.Cutter) (whole int32, _ []model.Token, _ error) {
	first, tail, salt := headOf(word), word[:0], m.salt
	if len(word) > headSize {
		tail = word[headSize:]
		salt.high ^= maphash.Bytes(m.seed, tail)
	}
	high, low := bits.Mul64(first.low^salt.low, first.high^salt.high)
	hash := uint32((high ^ low) * 0x9E3779B97F4A7C15 >> 32)
	slot := m.slot(hash)
	for at := hash + 1; slot.wordSize > 0; at, slot = at+1, m.slot(at) {
		if slot.head == first && int(slot.wordSize) == len(word) && (len(tail) == 0 || string(m.tails[slot.tail:][:len(tail)]) == string(tail)) {
			if slot.tokens < 0 {
				return ^slot.tokens, nil, nil
			}
			return notWhole, m.tokens[slot.tokens:][:slot.tokenCount], nil
		}
	}
	start := len(m.tokens)
	all, err := cut(m.tokens, word)
	if err != nil {
		return notWhole, nil, err
	}
	if m.tokens = all[:start]; len(word) <= maxMemoWord && len(all)-start <= math.MaxUint16 {
		*slot = memoSlot{first, hash, int32(len(m.tails)), int32(start), uint16(len(word)), uint16(len(all) - start)}
		m.tails, m.used = append(m.tails, tail...), m.used+1
		if fresh := all[start:]; len(fresh) == 1 && int(fresh[0].End-fresh[0].Start) == len(word) {
			slot.tokens = ^fresh[0].ID
		} else {
			m.tokens = all
		}
		m.makeRoom()
	}
	return notWhole, all[start:], nil
}

func (m *memo) slot(at uint32) *memoSlot { return &m.slots[at&uint32(len(m.slots)-1)] }

func (m *memo) makeRoom() {
	if len(m.tokens)+m.used > maxMemoTokens {
		*m = newMemo()
	} else if old := m.slots; 2*m.used > len(old) {
		m.slots = make([]memoSlot, 4*len(old))
		for _, slot := range old {
			if at := slot.hash; slot.wordSize > 0 {
				for m.slot(at).wordSize > 0 {
					at++
				}
				*m.slot(at) = slot
			}
		}
	}
}
