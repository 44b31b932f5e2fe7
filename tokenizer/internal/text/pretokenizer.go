package text

import (
	"bytes"
	"cmp"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

// A PreTokenizerSpec is a pre-tokenizer as tokenizer.json has it.
type PreTokenizerSpec struct {
	Type          string
	PreTokenizers []PreTokenizerSpec

	MetaspaceSpec
	UseRegex *bool `json:"use_regex"`

	Pattern          PatternSpec
	Behavior         string
	Invert           bool
	IndividualDigits bool `json:"individual_digits"`
	Delimiter        string
}

// A MetaspaceSpec is what the pre-tokenizer and the decoder of that name share.
type MetaspaceSpec struct {
	Replacement    string
	AddPrefixSpace *bool  `json:"add_prefix_space"` // ByteLevel has it too
	PrependScheme  string `json:"prepend_scheme"`
	Split          *bool
}

// Scheme returns which pieces get a space in front: "always", "first" or "never".
func (s MetaspaceSpec) Scheme() (string, error) {
	scheme := cmp.Or(s.PrependScheme, "always")
	switch {
	case utf8.RuneCountInString(s.Replacement) != 1:
		return "", errors.Errorf("the replacement of Metaspace is %q, and must be one character", s.Replacement)
	case !slices.Contains([]string{"always", "first", "never"}, scheme):
		return "", errors.Errorf("the prepend_scheme %q is not supported", scheme)
	case !unlessFalse(s.AddPrefixSpace):
		return "never", nil
	}
	return scheme, nil
}

// A Sink takes pieces, none of them empty, and keeps none past its return.
type Sink func(Piece)

// A WordSink is a Sink of some ranges of a piece. A call for each word would cost more than finding it.
type WordSink func(in Piece, words []Span)

// A PreTokenizer is a list of stages that cut pieces and rewrite them.
type PreTokenizer struct {
	// LeavesBytes says that a last stage, which spells each byte as a character, is left to the
	// model. That need spell only the words that are new.
	LeavesBytes bool
	// NeedsOrigins says that the words depend on where the bytes of a piece came from.
	NeedsOrigins bool

	stages []stage
}

// A stage makes a sink, with buffers of its own, that feeds the next. The nil stage spells bytes.
type stage func(next WordSink) Sink

// Into returns a sink that passes the words of each piece on. It serves one goroutine at a time.
func (p PreTokenizer) Into(words WordSink) Sink {
	pieces := uncut(words)
	for _, s := range slices.Backward(p.stages) {
		if s == nil {
			s = rewriting(spellBytes)
		}
		pieces = s(words)
		words = oneByOne(pieces)
	}
	return pieces
}

// uncut is the stage that makes one word of each piece.
func uncut(next WordSink) Sink {
	word := make([]Span, 1)
	return func(in Piece) {
		word[0].End = int32(len(in.Bytes))
		next(in, word)
	}
}

func oneByOne(next Sink) WordSink {
	return func(in Piece, words []Span) {
		for _, word := range words {
			next(in.Slice(int(word.Start), int(word.End)))
		}
	}
}

// cutting returns the stage of a function that appends the words of a text.
func cutting(cut func(words []Span, text []byte) []Span) stage {
	return func(next WordSink) Sink {
		var words []Span
		return func(in Piece) {
			words = cut(words[:0], in.Bytes)
			next(in, words)
		}
	}
}

// Build returns the pre-tokenizer. A nil spec cuts nothing.
func (s *PreTokenizerSpec) Build() (p PreTokenizer, err error) {
	if s == nil {
		return p, nil
	}
	p.stages, err = s.stages()
	if last := len(p.stages) - 1; last >= 0 && p.stages[last] == nil {
		p.stages, p.LeavesBytes = p.stages[:last], true
	}
	p.NeedsOrigins = s.marksStart()
	return p, err
}

// marksStart reports whether the start of the text is treated apart.
func (s PreTokenizerSpec) marksStart() bool {
	return s.PrependScheme == "first" || slices.ContainsFunc(s.PreTokenizers, PreTokenizerSpec.marksStart)
}

func (s *PreTokenizerSpec) stages() ([]stage, error) {
	switch s.Type {
	case "Sequence":
		var all []stage
		for _, part := range s.PreTokenizers {
			p, err := part.stages()
			if err != nil {
				return nil, err
			}
			all = append(all, p...)
		}
		return all, nil
	case "BertPreTokenizer":
		return []stage{bertWords()}, nil
	case "Whitespace":
		return []stage{split(wordsAndSymbols(), removed, true)}, nil
	case "WhitespaceSplit":
		return []stage{split(eachOf(unicode.IsSpace), removed, false)}, nil
	case "Punctuation":
		b, err := behaviorNamed(cmp.Or(s.Behavior, "Isolated"))
		return []stage{split(eachOf(chars.Punctuation().Has), b, false)}, err
	case "Digits":
		if s.IndividualDigits {
			return []stage{split(eachOf(chars.Numeric().Has), isolated, false)}, nil
		}
		return []stage{split(eachOf(chars.Numeric().Has), contiguous, false)}, nil
	case "CharDelimiterSplit":
		pattern, err := PatternSpec{String: s.Delimiter}.Compile()
		return []stage{split(pattern, removed, false)}, err
	case "Split":
		if digits := llamaDigits[s.Pattern.Regex]; digits > 0 && s.Behavior == "Isolated" {
			return []stage{llamaWords(digits)}, nil
		}
		pattern, err := s.Pattern.Compile()
		b, behaviorErr := behaviorNamed(s.Behavior)
		return []stage{split(pattern, b, s.Invert)}, cmp.Or(err, behaviorErr)
	case "ByteLevel":
		return s.byteLevel(), nil
	case "Metaspace":
		return s.metaspace()
	}
	return nil, errors.Errorf("the pre_tokenizer %q is not supported", s.Type)
}

func (s *PreTokenizerSpec) byteLevel() (p []stage) {
	if unlessFalse(s.AddPrefixSpace) {
		p = append(p, prefixing(" ", false))
	}
	if unlessFalse(s.UseRegex) {
		p = append(p, gpt2Words())
	}
	return append(p, nil)
}

func (s *PreTokenizerSpec) metaspace() ([]stage, error) {
	scheme, err := s.Scheme()
	if err != nil {
		return nil, err
	}
	p := []stage{rewriting(func(out *Piece, in Piece) {
		for at := bytes.IndexByte(in.Bytes, ' '); at >= 0; at = bytes.IndexByte(in.Bytes, ' ') {
			out.add(in.Slice(0, at))
			out.addString(s.Replacement, in.originAt(at))
			in = in.Slice(at+1, len(in.Bytes))
		}
		out.add(in)
	})}
	if scheme != "never" {
		p = append(p, prefixing(s.Replacement, scheme == "first"))
	}
	if unlessFalse(s.Split) {
		p = append(p, split(literal(s.Replacement), mergedWithNext, false))
	}
	return p, nil
}

func unlessFalse(setting *bool) bool { return setting == nil || *setting }

func rewriting(r rewrite) stage {
	return func(next WordSink) Sink {
		var out Piece
		whole := uncut(next)
		return func(in Piece) {
			out.clear()
			r(&out, in)
			out.Bytes = slices.Grow(out.Bytes, Padding)
			whole(out)
		}
	}
}

// prefixing makes each piece start with the prefix, or only the one at the start of the text.
func prefixing(prefix string, onlyFirst bool) stage {
	sought := []byte(prefix)
	return rewriting(func(out *Piece, in Piece) {
		if !bytes.HasPrefix(in.Bytes, sought) && (!onlyFirst || in.originAt(0).Start == 0) {
			out.addString(prefix, in.originAt(0))
		}
		out.add(in)
	})
}
