package model

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
)

// wholes is a hash table of the short words that come to one token, as most words of a vocabulary's
// language do. It finds one in a single wait for memory, where merging waits for each rule in turn.
type wholes struct {
	salt  [2]uint64
	slots []whole // at most two thirds in use
}

type whole struct {
	word shortWord // zero in a free slot
	id   int32
}

// A shortWord has the bytes of a word, padded with zeros, and then their count.
type shortWord [maxWhole + 1]byte

const maxWhole = 11

func newWholes(most int) *wholes {
	return &wholes{[2]uint64{rand.Uint64(), rand.Uint64()}, make([]whole, most+most/2+1)}
}

// slot returns the one that has a word of at most maxWhole bytes, or else the free one for it.
func (w *wholes) slot(word []byte) (_ *whole, key shortWord) {
	key[maxWhole] = byte(copy(key[:maxWhole], word))
	high, low := bits.Mul64(binary.LittleEndian.Uint64(key[:])^w.salt[0], uint64(binary.LittleEndian.Uint32(key[8:]))^w.salt[1])
	for at := within((high^low)*goldenRatio, len(w.slots)); ; at++ {
		if at == uint64(len(w.slots)) {
			at = 0
		}
		if s := &w.slots[at]; s.word == key || s.word[maxWhole] == 0 {
			return s, key
		}
	}
}

func (w *wholes) add(word []byte, id int32) {
	s, key := w.slot(word)
	*s = whole{key, id}
}

// before returns a cutter that leaves only the other words to cut.
func (w *wholes) before(cut Cutter) Cutter {
	return func(tokens []Token, word []byte) ([]Token, error) {
		if len(word) <= maxWhole {
			if s, key := w.slot(word); s.word == key {
				return append(tokens, Token{s.id, 0, int32(len(word))}), nil
			}
		}
		return cut(tokens, word)
	}
}

// wholesOf tries each token of a vocabulary of bytes as a word.
func wholesOf(tokens []string, cut Cutter) *wholes {
	w := newWholes(len(tokens))
	var word []byte
	var found []Token
	for _, token := range tokens {
		word = word[:0]
		for _, r := range token {
			word = append(word, byteOf(r))
		}
		if len(word) < 2 || len(word) > maxWhole {
			continue
		}
		var err error
		if found, err = cut(found[:0], word); err == nil && len(found) == 1 && int(found[0].End) == len(word) {
			w.add(word, found[0].ID)
		}
	}
	return w
}
