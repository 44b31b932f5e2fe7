package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

var letters = []rune("abc é光")

// randomBPE has merges in an order that no training would give, so some of its tokens cannot be reached.
func randomBPE(random *rand.Rand, ofBytes bool) *Spec {
	s := &Spec{Type: "BPE", Vocab: Vocab{IDs: map[string]int32{}}, ByteFallback: !ofBytes}
	var tokens []string
	add := func(token string) {
		if _, ok := s.Vocab.IDs[token]; !ok {
			s.Vocab.IDs[token] = int32(len(s.Vocab.IDs))
		}
	}
	for b := range 256 {
		add(fmt.Sprintf("<0x%02X>", b))
	}
	for _, r := range letters[:len(letters)-random.IntN(2)] { // the last may have no token
		if !ofBytes {
			tokens = append(tokens, string(r))
			continue
		}
		for _, b := range []byte(string(r)) {
			tokens = append(tokens, string(chars.OfByte[b]))
		}
	}
	for range 30 {
		merge := Merge{tokens[random.IntN(len(tokens))], tokens[random.IntN(1+random.IntN(len(tokens)))]}
		s.Merges, tokens = append(s.Merges, merge), append(tokens, merge[0]+merge[1])
	}
	for _, token := range tokens {
		add(token)
	}
	return s
}

func TestShortcutsAgreeWithMergingTheSpelledWord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		ofBytes := round%2 == 0
		spec := randomBPE(random, ofBytes)
		m, err := spec.Build(ofBytes)
		if err != nil || m.Seams == nil {
			t.Fatal("there are no seams", err)
		}
		spelled, _ := spec.Build(false)
		quick, plain := m.NewCutter(), spelled.NewCutter()
		if ofBytes {
			plain = plain.ofBytes()
		}
		for range 200 {
			var word []byte
			for range 1 + random.IntN(1+random.IntN(50)) {
				word = append(word, string(letters[random.IntN(len(letters))])...)
			}
			var got []Token
			for _, part := range m.Seams.Parts(nil, word) {
				tokens, _ := quick(nil, word[part.Start:part.End])
				for _, token := range tokens {
					got = append(got, Token{token.ID, part.Start + token.Start, part.Start + token.End})
				}
			}
			if want, err := plain(nil, word); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%q by %q: got %v, want %v, %v", word, spec.Merges, got, want, err)
			}
		}
	}
}

func TestFewSymbolsMergeAsManyDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var list []rule
		var made []int32
		for r := range rank(40) {
			list, made = append(list, newRule(random.Int32N(8), random.Int32N(8), r)), append(made, random.Int32N(10))
		}
		many := chain{merges: newMerges(list, made)}
		for count := 1; count <= fewSymbols; count++ {
			symbols := make([]symbol, count)
			for i := range symbols {
				symbols[i] = symbol{random.Int32N(8), 1 + random.Int32N(4)}
			}
			if got, want := many.ofFew(slices.Clone(symbols)), many.ofMany(slices.Clone(symbols)); !slices.Equal(got, want) {
				t.Fatalf("%v: got %v, want %v", symbols, got, want)
			}
		}
	}
}
