package plaintext

import (
	"context"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/data/internal/scan"
)

// cutAtCharacter keeps a character, and a CRLF, in one block.
func cutAtCharacter(text []byte) int {
	n := len(text) - 1
	for n > 0 && n > len(text)-utf8.UTFMax && !utf8.RuneStart(text[n]) {
		n--
	}
	if n > 0 && text[n-1] == '\r' && text[n] == '\n' {
		n--
	}
	return n
}

// Index implements [scan.Format].
func (f *Format) Index(ctx context.Context, x *scan.Indexer) error {
	pass := scan.Pass[map[rune]int]{Cut: cutAtCharacter, Study: f.firstPlaces}
	if f.options.Length == 0 {
		pass.Cut, f.FirstLines['\n'] = scan.CutAtLine, 1
	}
	pass.Merge = func(b *scan.Block, places map[rune]int) error {
		for r, at := range places {
			if _, ok := f.FirstLines[r]; !ok {
				f.FirstLines[r] = b.LineAt(at)
			}
		}
		f.addSequences(x, b)
		return nil
	}
	if err := pass.Run(ctx, x); err != nil {
		return err
	}
	return f.finish(x)
}

func (f *Format) firstPlaces(b *scan.Block) map[rune]int {
	places := map[rune]int{}
	var seen [256]bool
	for at := 0; at < len(b.Text); {
		r, size := f.next(b.Text[at:])
		if r >= rune(len(seen)) || !seen[r] {
			if _, ok := places[r]; !ok {
				places[r] = at
			}
		}
		if r < rune(len(seen)) {
			seen[r] = true
		}
		at += size
	}
	return places
}

func (f *Format) addSequences(x *scan.Indexer, b *scan.Block) {
	if f.options.Length == 0 {
		f.addLines(x, b)
		return
	}
	length, samples := int64(f.options.Length), 1
	if f.options.Timed {
		samples = f.options.Length
	}
	left := (length - f.tokens%length) % length // before the next window
	for at := 0; at < len(b.Text); f.tokens++ {
		r, size := f.next(b.Text[at:])
		if left == 0 {
			chunks := len(x.Chunks)
			x.Begin(b, at)
			x.Grow(samples, tokenBytes*length)
			if chunks > 0 && len(x.Chunks) > chunks {
				f.Followers = append(f.Followers, r)
			}
			left = length
		}
		at, left = at+size, left-1
	}
}

func (f *Format) addLines(x *scan.Indexer, b *scan.Block) {
	for at := 0; at < len(b.Text); {
		line, next := scan.NextLine(b.Text, at)
		n := len(line)
		if !f.options.Bytes {
			n = utf8.RuneCount(line)
		}
		if n > 0 {
			x.Begin(b, at)
			x.Grow(n, tokenBytes*int64(n))
		}
		at = next
	}
}

// finish takes back the last window, which is short or lacks its last target.
func (f *Format) finish(x *scan.Indexer) error {
	x.Streams = f.options.streams()
	if f.options.Length == 0 {
		return nil
	}
	if f.tokens <= int64(f.options.Length) {
		return errors.Errorf("%s has %d tokens, and one window with its targets takes %d", x.Path(), f.tokens, f.options.Length+1)
	}
	x.Retract()
	x.Chunks[len(x.Chunks)-1].Bytes -= tokenBytes * int64(f.options.Length)
	x.DropEmptyChunk()
	return nil
}
