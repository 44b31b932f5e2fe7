package data

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// TextOptions says how [OpenText] cuts a text into sequences.
type TextOptions struct {
	_ sealed.Growable

	FileOptions
	// Length cuts the text into back-to-back windows of so many tokens, and
	// leaves out what remains at the end. If it is 0, each line that is not
	// empty is a timed sequence, whose last target is the line break.
	Length int
	// Timed makes a window Length samples of timed streams, as the Packed and
	// Truncated layouts need, rather than one sample of shape [Length].
	Timed bool
	// Bytes makes the tokens the file's bytes as they are, each its own id.
	// Otherwise they are characters, with CRLF read as LF.
	Bytes bool
	// Vocabulary numbers the characters. By default it lists those of the
	// text, in the order of their code points.
	Vocabulary *Vocabulary
}

// Text is a source for a language model. Its int64 streams are "input", the
// ids of the tokens, and "target", the id of the token after each.
type Text struct {
	_ sealed.Growable

	*File
	vocabulary *Vocabulary
}

// Vocabulary returns the vocabulary that numbers the tokens.
func (t *Text) Vocabulary() *Vocabulary { return t.vocabulary }

// textTokenBytes is what a token takes in the two streams.
const textTokenBytes = 16

// OpenText opens a plain text file.
//
// Characters are not normalized, apart from line ends.
func OpenText(ctx context.Context, path string, options TextOptions) (*Text, error) {
	if options.Length < 0 || options.Bytes && options.Vocabulary != nil && !options.Vocabulary.ofBytes {
		return nil, here.Errorf("TextOptions: Length cannot be negative, and Bytes takes no Vocabulary of characters")
	}
	if err := options.Limits.orDefaults().CheckDimension(int64(options.Length)); err != nil {
		return nil, here.Wrapf(err, "TextOptions.Length")
	}
	options.Bytes = options.Bytes || options.Vocabulary != nil && options.Vocabulary.ofBytes
	kind := textKind{
		settings: fmt.Sprintf("text %+v %d %t %t", options.FileOptions, options.Length, options.Timed, options.Bytes),
		unbroken: options.Length > 0, raw: options.Bytes,
	}
	file, format, err := openText(ctx, path, &options.FileOptions, kind,
		func() *textTokens { return &textTokens{options: &options, FirstLines: map[rune]int64{}} })
	if err != nil {
		return nil, err
	}
	vocabulary, err := format.number(path)
	if err != nil {
		_ = file.Close()
		return nil, here.Wrap(err)
	}
	return &Text{File: file, vocabulary: vocabulary}, nil
}

// textTokens is the format of plain text.
type textTokens struct {
	FirstLines map[rune]int64 // where each character first comes
	Followers  []rune         // for each chunk of windows but the last, the first token of the next

	options *TextOptions
	narrow  [256]int64
	wide    map[rune]int64
	tokens  int64 // so far
}

func (o *TextOptions) streams() []Stream {
	s := Stream{Name: "input", DType: array.Int64, Timed: o.Timed || o.Length == 0}
	if !s.Timed {
		s.Shape = array.Shape{o.Length}
	}
	target := s
	target.Name = "target"
	return []Stream{s, target}
}

// next returns the first token of text and its size.
func (f *textTokens) next(text []byte) (rune, int) {
	switch {
	case f.options.Bytes:
		return rune(text[0]), 1
	case text[0] == '\r' && len(text) > 1 && text[1] == '\n':
		return '\n', 2
	}
	return utf8.DecodeRune(text)
}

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

func (f *textTokens) index(ctx context.Context, x *indexer) error {
	s := scan[map[rune]int]{cut: cutAtCharacter, study: f.firstPlaces}
	if f.options.Length == 0 {
		s.cut, f.FirstLines['\n'] = cutAtLine, 1
	}
	s.merge = func(b *block, places map[rune]int) error {
		for r, at := range places {
			if _, ok := f.FirstLines[r]; !ok {
				f.FirstLines[r] = b.lineAt(at)
			}
		}
		f.addSequences(x, b)
		return nil
	}
	if err := s.run(ctx, x); err != nil {
		return err
	}
	return f.finish(x)
}

func (f *textTokens) firstPlaces(b *block) map[rune]int {
	places := map[rune]int{}
	var seen [256]bool
	for at := 0; at < len(b.text); {
		r, size := f.next(b.text[at:])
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

func (f *textTokens) addSequences(x *indexer, b *block) {
	if f.options.Length == 0 {
		f.addLines(x, b)
		return
	}
	length, samples := int64(f.options.Length), 1
	if f.options.Timed {
		samples = f.options.Length
	}
	left := (length - f.tokens%length) % length // before the next window
	for at := 0; at < len(b.text); f.tokens++ {
		r, size := f.next(b.text[at:])
		if left == 0 {
			chunks := len(x.Chunks)
			x.begin(b, at)
			x.grow(samples, textTokenBytes*length)
			if chunks > 0 && len(x.Chunks) > chunks {
				f.Followers = append(f.Followers, r)
			}
			left = length
		}
		at, left = at+size, left-1
	}
}

func (f *textTokens) addLines(x *indexer, b *block) {
	for at := 0; at < len(b.text); {
		line, next := nextLine(b.text, at)
		n := len(line)
		if !f.options.Bytes {
			n = utf8.RuneCount(line)
		}
		if n > 0 {
			x.begin(b, at)
			x.grow(n, textTokenBytes*int64(n))
		}
		at = next
	}
}

// finish takes back the last window, which is short or lacks its last target.
func (f *textTokens) finish(x *indexer) error {
	x.Streams = f.options.streams()
	if f.options.Length == 0 {
		return nil
	}
	if f.tokens <= int64(f.options.Length) {
		return errors.Errorf("%s has %d tokens, and one window with its targets takes %d", x.file.Path, f.tokens, f.options.Length+1)
	}
	last := len(x.Chunks) - 1
	c := &x.Chunks[last]
	x.retract()
	c.Bytes -= textTokenBytes * int64(f.options.Length)
	if c.Sequences == 0 {
		x.Chunks, x.Spans = x.Chunks[:last], x.Spans[:last]
	}
	return nil
}

// number gives each character its id.
func (f *textTokens) number(path string) (*Vocabulary, error) {
	if f.options.Bytes {
		for b := range f.narrow {
			f.narrow[b] = int64(b)
		}
		return byteVocabulary(), nil
	}
	characters := slices.Sorted(maps.Keys(f.FirstLines))
	v := f.options.Vocabulary
	if v == nil {
		v = newVocabulary(strings.Split(string(characters), ""), "")
	}
	f.wide = map[rune]int64{}
	for _, r := range characters {
		id, ok := v.ID(string(r))
		switch {
		case !ok:
			return nil, &ParseError{Path: path, Line: f.FirstLines[r], Err: errors.Errorf("%q is not in the vocabulary", r)}
		case r < rune(len(f.narrow)):
			f.narrow[r] = id
		default:
			f.wide[r] = id
		}
	}
	return v, nil
}

func (f *textTokens) id(r rune) int64 {
	if r < rune(len(f.narrow)) {
		return f.narrow[r]
	}
	return f.wide[r]
}

func (f *textTokens) appendIDs(ids []int64, text []byte) []int64 {
	for len(text) > 0 {
		r, size := f.next(text)
		ids, text = append(ids, f.id(r)), text[size:]
	}
	return ids
}

func (f *textTokens) decode(t *textIndex, chunk int, b *block) (Chunk, error) {
	info := t.Chunks[chunk]
	n := int(info.Bytes / textTokenBytes)
	input := make([]int64, 0, n+f.options.Length)
	var target []int64
	if f.options.Length > 0 {
		if input = f.appendIDs(input, b.text); len(input) == n {
			input = append(input, f.id(f.Followers[chunk]))
		}
		input, target = input[:n], input[1:n+1]
	}
	for at := 0; f.options.Length == 0 && at < len(b.text); {
		var line []byte
		if line, at = nextLine(b.text, at); len(line) > 0 {
			first := len(input)
			input = f.appendIDs(input, line)
			target = append(append(target, input[first+1:]...), f.id('\n'))
		}
	}
	shape, starts := []int{info.Sequences, f.options.Length}, []int32(nil)
	if t.Streams[0].Timed {
		shape, starts = []int{n}, info.starts()
	}
	return Chunk{
		{Values: array.Must(array.FromSlice(input, shape...)), Starts: starts},
		{Values: array.Must(array.FromSlice(target, shape...)), Starts: starts},
	}, nil
}
