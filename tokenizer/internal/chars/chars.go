// Package chars classifies characters as Hugging Face's tokenizers does.
//
// Its parts rest on several versions of Unicode, some older than Go's and some newer. So the
// classes are recorded from it, and a text keeps its ids when Go moves to another version.
package chars

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// recorded has a line for each class: its name, then pairs of code points in hexadecimal.
//
//go:embed classes.txt
var recorded string

// The classes, each made on its first use.
var (
	Control     = lazy("control") // what BERT's normalizer drops
	Accent      = lazy("accent")  // what it drops after decomposing
	Mark        = lazy("mark")
	Punctuation = lazy("punctuation")
	Numeric     = lazy("numeric")
	Word        = lazy("word")
	Decomposing = lazy("decomposing") // what NFKD changes
	Combining   = lazy("combining")   // what has a combining class
	Letter      = lazy(`\p{L}`)
	Number      = lazy(`\p{N}`)
)

// A Class is a set of characters.
type Class [(unicode.MaxRune + 1) / 64]uint64

// Has reports whether r is in the class.
func (c *Class) Has(r rune) bool { return c[r>>6]>>(r&63)&1 != 0 }

func lazy(name string) func() *Class {
	return sync.OnceValue(func() *Class {
		var c Class
		for _, run := range Ranges(name) {
			for r := run[0]; r <= run[1]; r++ {
				c[r>>6] |= 1 << (r & 63)
			}
		}
		return &c
	})
}

// Ranges returns the first and last character of each run in a class, which may be named by its
// escape in a pattern, such as \p{Lu}. It returns nil for a class that is not recorded.
func Ranges(name string) (pairs [][2]rune) {
	_, rest, _ := strings.Cut(recorded, "\n"+name+" ")
	line, _, _ := strings.Cut(rest, "\n")
	for pair := range strings.FieldsSeq(line) {
		first, last, _ := strings.Cut(pair, "-")
		pairs = append(pairs, [2]rune{codePoint(first), codePoint(last)})
	}
	return pairs
}

func codePoint(hex string) rune {
	code, _ := strconv.ParseInt(hex, 16, 32) // the file is generated
	return rune(code)
}

// Lower maps each capital that has a small letter of one character to it.
var Lower = sync.OnceValue(func() map[rune]rune {
	lower := map[rune]rune{}
	for _, pair := range Ranges("lower") {
		lower[pair[0]] = pair[1]
	}
	return lower
})

// OfByte is the alphabet of byte-level vocabularies. A byte that Latin-1 shows stands for itself,
// and the others take the code points from 256 on.
var OfByte = func() (alphabet [256]rune) {
	spare := rune(len(alphabet))
	for b := range rune(len(alphabet)) {
		if b != ' ' && unicode.IsPrint(b) {
			alphabet[b] = b
		} else {
			alphabet[b] = spare
			spare++
		}
	}
	return alphabet
}()
