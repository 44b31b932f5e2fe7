package tokenizer_test

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/tokenizer"
)

func eachFolder(b *testing.B, run func(b *testing.B, folder string)) {
	for _, folder := range recordedFolders(b) {
		b.Run(filepath.Base(folder), func(b *testing.B) { run(b, folder) })
	}
}

func BenchmarkLoad(b *testing.B) {
	eachFolder(b, func(b *testing.B, folder string) {
		for b.Loop() {
			load(b, os.DirFS(folder))
		}
	})
}

// BenchmarkLines encodes each line of the file in REPRISE_TOKENIZER_TEXT, with a tokenizer that
// has seen no word yet. bench/compare/tokenizer_peer.py does the same.
func BenchmarkLines(b *testing.B) {
	text := string(must(os.ReadFile(cmp.Or(os.Getenv("REPRISE_TOKENIZER_TEXT"), "../docs/architecture.md"))))
	lines := slices.Collect(strings.SplitSeq(text, "\n"))
	eachFolder(b, func(b *testing.B, folder string) {
		b.SetBytes(int64(len(text)))
		ids := make([]int, 0, len(text))
		for b.Loop() {
			b.StopTimer()
			tok := load(b, os.DirFS(folder))
			runtime.GC() // what loading left
			b.StartTimer()
			ids = ids[:0]
			for _, line := range lines {
				ids = must(tok.AppendIDs(ids, line, tokenizer.EncodeOptions{}))
			}
		}
	})
}

// BenchmarkOneWord encodes a megabyte that is one run of like characters.
func BenchmarkOneWord(b *testing.B) {
	for _, alphabet := range [][2]string{{"same", "a"}, {"letters", "etaoinshrdl"}, {"marks", "\u0301\u0316"}, {"ideographs", "光色薄板"}, {"blank", " "}} {
		random, runes := rand.New(rand.NewPCG(1, 2)), []rune(alphabet[1])
		var text strings.Builder
		for text.Len() < 1<<20 {
			text.WriteRune(runes[random.IntN(len(runes))])
		}
		b.Run(alphabet[0], func(b *testing.B) {
			eachFolder(b, func(b *testing.B, folder string) {
				tok := load(b, os.DirFS(folder))
				b.SetBytes(int64(text.Len()))
				for b.Loop() {
					must(tok.Encode(text.String(), tokenizer.EncodeOptions{}))
				}
			})
		})
	}
}
