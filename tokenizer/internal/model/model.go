// Package model cuts a word into the tokens of a vocabulary.
package model

import (
	"fmt"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

// A Token is an id, and the bytes of the word that it stands for.
type Token struct{ ID, Start, End int32 }

// A Cutter appends the tokens of a word, which is valid UTF-8 and not empty. It serves one goroutine at a time.
type Cutter func(tokens []Token, word []byte) ([]Token, error)

// ofBytes returns a cutter that first spells each byte of the word as a character.
func (cut Cutter) ofBytes() Cutter {
	var spelled []byte
	var origins []int32
	return func(tokens []Token, word []byte) ([]Token, error) {
		spelled, origins = spelled[:0], origins[:0]
		for i, b := range word {
			for spelled = utf8.AppendRune(spelled, chars.OfByte[b]); len(origins) < len(spelled); {
				origins = append(origins, int32(i))
			}
		}
		all, err := cut(tokens, spelled)
		for i := len(tokens); i < len(all); i++ {
			all[i].Start, all[i].End = origins[all[i].Start], origins[all[i].End-1]+1
		}
		return all, err
	}
}

// byteOf returns the byte that a character spells, and any byte for one that spells none.
func byteOf(r rune) byte { return spelledBytes[int(r)%len(spelledBytes)] }

var spelledBytes = func() (bytes [0x200]byte) {
	for b, r := range chars.OfByte {
		bytes[r] = byte(b)
	}
	return bytes
}()

// A Model is a vocabulary and a way to cut words.
type Model struct {
	Tokens    []string // by id; "" where none has it
	Size      int      // how many ids are in use
	ID        func(token string) (int32, bool)
	NewCutter func() Cutter
	Seams     *Seams // nil if none are known
}

// A Spec is a model as tokenizer.json has it.
type Spec struct {
	Type   string
	Vocab  Vocab
	Merges []Merge

	UnkToken     *string `json:"unk_token"`
	UnkID        *int32  `json:"unk_id"`
	Prefix       string  `json:"continuing_subword_prefix"`
	Suffix       string  `json:"end_of_word_suffix"`
	MaxWordChars *int    `json:"max_input_chars_per_word"`
	FuseUnk      bool    `json:"fuse_unk"`
	ByteFallback bool    `json:"byte_fallback"`
	IgnoreMerges bool    `json:"ignore_merges"`
	Dropout      float64
}

// Build returns the model. If it is one of bytes, its vocabulary spells each byte of a word as a character.
func (s *Spec) Build(ofBytes bool) (m *Model, err error) {
	switch kind := s.kind(); kind {
	case "BPE":
		return s.bpe(ofBytes)
	case "Unigram":
		m, err = s.unigram()
	case "WordPiece":
		m, err = s.wordPiece()
	case "WordLevel":
		m, err = s.wordLevel()
	default:
		err = errors.Errorf("the model %q is not supported", kind)
	}
	if err == nil && ofBytes {
		newCutter := m.NewCutter
		m.NewCutter = func() Cutter { return newCutter().ofBytes() }
	}
	return m, err
}

// kind tells the type by the fields, for the older files that do not name it.
func (s *Spec) kind() string {
	switch {
	case s.Type != "":
		return s.Type
	case s.Merges != nil:
		return "BPE"
	case s.Vocab.tokens != nil:
		return "Unigram"
	case s.MaxWordChars != nil:
		return "WordPiece"
	}
	return "WordLevel"
}

// MaxID bounds the tables that are indexed by id. The largest vocabularies have a quarter of it.
const MaxID = noID - 1

const (
	idBits = 22
	noID   = 1<<idBits - 1
)

func newModel(ids map[string]int32) (*Model, error) {
	if len(ids) == 0 {
		return nil, errors.New("the model has no vocab")
	}
	m := &Model{Tokens: make([]string, len(ids)), Size: len(ids), ID: func(token string) (int32, bool) {
		id, ok := ids[token]
		return id, ok
	}}
	for token, id := range ids {
		if id < 0 || id > MaxID {
			return nil, errors.Errorf("the token %q has the id %d, outside 0 to %d", token, id, MaxID)
		}
		if missing := int(id) + 1 - len(m.Tokens); missing > 0 {
			m.Tokens = append(m.Tokens, make([]string, missing)...)
		}
		m.Tokens[id] = max(m.Tokens[id], token) // the same choice at each load, if two share an id
	}
	return m, nil
}

// unknown returns the id for what the vocabulary lacks, or the error to give when it is needed.
func (s *Spec) unknown() (int32, error) {
	if s.UnkToken == nil {
		return 0, errors.New("the text has a part that the vocabulary lacks, and the model has no unk_token")
	}
	id, ok := s.Vocab.IDs[*s.UnkToken]
	if !ok {
		return 0, errors.Errorf("the text has a part that the vocabulary lacks, and the unk_token %q is not in it either", *s.UnkToken)
	}
	return id, nil
}

// byteTokens has the id of <0x00> to <0xFF>, or -1.
type byteTokens [256]int32

func newByteTokens(enabled bool, idOf func(string) (int32, bool)) *byteTokens {
	var ids byteTokens
	for b := range ids {
		ids[b] = -1
		if id, ok := idOf(fmt.Sprintf("<0x%02X>", b)); ok && enabled {
			ids[b] = id
		}
	}
	return &ids
}

func (ids *byteTokens) spell(text []byte) bool {
	for _, b := range text {
		if ids[b] < 0 {
			return false
		}
	}
	return true
}
