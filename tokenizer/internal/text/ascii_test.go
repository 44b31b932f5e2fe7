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
		for _, text := range randomTexts("é光\u00a0\u0085…½ſSrReEvlLd  \r''") {
			quick(new(Original).Piece(text))
			if plain(new(Original).Piece(text)); !slices.Equal(got, want) {
				t.Fatalf("%q: got %v, want %v, by %s", text, got, want, expression)
			}
		}
	}
}

func TestAByteMapDoesWhatItsRewritesDo(t *testing.T) {
	quick, err := (&NormalizerSpec{Type: "BertNormalizer", CleanText: true, Chinese: true, Lowercase: true}).Build()
	if err != nil || quick.ascii == nil {
		t.Fatal("there is no map", err)
	}
	var reused Original
	var a, b [2]Piece
	for _, text := range randomTexts("É") {
		got, want := quick.Apply(reused.Piece(text), &a), Normalizer{rewrites: quick.rewrites}.Apply(new(Original).Piece(text), &b)
		if string(got.Bytes) != string(want.Bytes) || !slices.Equal(got.From, want.From) {
			t.Fatalf("%q: got %v, want %v", text, got, want)
		}
	}
}
