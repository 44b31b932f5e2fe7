package text

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// randomTexts are mostly letters, with the characters next to those in ASCII, and some from beyond.
func randomTexts(others string) []string {
	random, rare := rand.New(rand.NewPCG(1, 2)), []rune(" \t\n\x00\x7f'@[`{09"+others)
	texts := make([]string, 8000)
	for i := range texts {
		var text strings.Builder
		for range 1 + random.IntN(40) {
			if random.IntN(1+i%8) == 0 {
				text.WriteRune(rare[random.IntN(len(rare))])
			} else {
				text.WriteByte("azAZst"[random.IntN(6)])
			}
		}
		texts[i] = text.String()
	}
	return texts
}

// longTexts take a scanner more than one stretch.
func longTexts() (texts []string) {
	for shift := range 12 {
		for _, part := range []string{"a", " ", ".", "ab.c  ..d (e "} {
			texts = append(texts, strings.Repeat("x", shift)+strings.Repeat(part, 9000/len(part))+"\n y")
		}
	}
	return texts
}

func TestSkipLettersStopsAtEveryOtherByte(t *testing.T) {
	for b := range 256 {
		for at := range 16 {
			text, want := []byte("azAZazAZmmMMmmMM"), at
			if text[at] = byte(b); 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' {
				want = len(text)
			}
			if got := skipLetters(text, 0); got != want {
				t.Fatalf("%q: got %d, want %d", text, got, want)
			}
		}
	}
}

func TestBuiltInPatternsAgreeWithTheirExpressions(t *testing.T) {
	stages := map[string]stage{`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`: gpt2Words()}
	for expression, digits := range llamaDigits {
		stages[expression] = llamaWords(digits)
	}
	for expression, builtIn := range stages {
		pattern, err := PatternSpec{Regex: expression}.Compile()
		if err != nil {
			t.Fatal(err)
		}
		var got, want []Span
		quick, plain := builtIn(func(_ Piece, words []Span) { got = words }), split(pattern, isolated, false)(func(_ Piece, words []Span) { want = words })
		for _, text := range append(randomTexts("é光\u00a0\u0085…½ſSrReEvlLd  \r''"), longTexts()...) {
			quick(new(Original).Piece(text, false))
			if plain(new(Original).Piece(text, false)); !slices.Equal(got, want) {
				t.Fatalf("%q: got %v, want %v, by %s", text, got, want, expression)
			}
		}
	}
}

func TestNormalizingByCharacterAgreesWithTheRewrites(t *testing.T) {
	texts := randomTexts("Éİ光ﬁ가ｶﾞㅏ\u0301\u0323\u0344\u1100\u1161\u11a8\u200b\u0b47\u0b3e\u0f73\ufdfa\u20c9😀")
	for _, types := range []string{"BertNormalizer", "NFC", "NFKC", "NFKD StripAccents Lowercase", "Nmt Lowercase NFKD NFC"} {
		spec := NormalizerSpec{Type: "Sequence"}
		for name := range strings.FieldsSeq(types) {
			spec.Normalizers = append(spec.Normalizers, NormalizerSpec{Type: name, CleanText: true, Chinese: true, Lowercase: true})
		}
		n, err := spec.Build()
		if err != nil || !n.byCharacter {
			t.Fatal(types, "does not go by character", err)
		}
		var reused Original
		quick, plain := n.Start(), Normalizer{rewrites: n.rewrites}.Start()
		for i, text := range texts {
			got, want := quick(reused.Piece(text, i%3 > 0)), plain(new(Original).Piece(text, i%3 > 0))
			if string(got.Bytes) != string(want.Bytes) || !slices.Equal(got.From, want.From) {
				t.Fatalf("%s of %+q: got %v, want %v", types, text, got, want)
			}
		}
	}
}
