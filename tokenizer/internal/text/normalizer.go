package text

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/pkg/errors"
	"golang.org/x/text/unicode/norm"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
)

// A NormalizerSpec is a normalizer as tokenizer.json has it.
type NormalizerSpec struct {
	Type        string
	Normalizers []NormalizerSpec

	CleanText    bool  `json:"clean_text"`
	Chinese      bool  `json:"handle_chinese_chars"`
	StripAccents *bool `json:"strip_accents"`
	Lowercase    bool

	StripLeft  bool `json:"strip_left"`
	StripRight bool `json:"strip_right"`
	Prepend    string
	Pattern    PatternSpec
	Content    string
	CharsMap   []byte `json:"precompiled_charsmap"`
}

// A Normalizer is a list of rewrites.
type Normalizer struct {
	rewrites    []rewrite
	byCharacter bool
}

// A rewrite adds to out what it makes of in, which is not empty.
type rewrite func(out *Piece, in Piece)

// Start returns a function that normalizes a piece, into memory that its next call reuses. It serves one goroutine at a time.
func (n Normalizer) Start() func(Piece) Piece {
	var buffers [2]Piece
	plain := func(p Piece) Piece {
		for i := 0; i < len(n.rewrites) && len(p.Bytes) > 0; i++ {
			out := &buffers[i%2]
			out.clear()
			n.rewrites[i](out, p)
			p = *out
		}
		return p
	}
	if n.byCharacter {
		return newCharNormalizer(plain).normalize
	}
	return plain
}

// Build returns the normalizer. A nil spec changes nothing.
func (s *NormalizerSpec) Build() (n Normalizer, err error) {
	if s == nil {
		return n, nil
	}
	n.rewrites, err = s.rewrites()
	n.byCharacter = len(n.rewrites) > 0 && s.goesByCharacter()
	return n, err
}

// goesByCharacter reports whether a character depends on its neighbours only as it does in a normal form.
func (s *NormalizerSpec) goesByCharacter() bool {
	if s.Type == "Sequence" {
		return !slices.ContainsFunc(s.Normalizers, func(part NormalizerSpec) bool { return !part.goesByCharacter() })
	}
	return slices.Contains([]string{"BertNormalizer", "NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"}, s.Type)
}

func (s *NormalizerSpec) rewrites() ([]rewrite, error) {
	switch s.Type {
	case "Sequence":
		var all []rewrite
		for _, part := range s.Normalizers {
			n, err := part.rewrites()
			if err != nil {
				return nil, err
			}
			all = append(all, n...)
		}
		return all, nil
	case "BertNormalizer":
		return s.bert(), nil
	case "NFC":
		return []rewrite{normalForm(norm.NFC, norm.NFD)}, nil
	case "NFD":
		return []rewrite{normalForm(norm.NFD, norm.NFD)}, nil
	case "NFKC":
		return []rewrite{normalForm(norm.NFKC, norm.NFKD)}, nil
	case "NFKD":
		return []rewrite{normalForm(norm.NFKD, norm.NFKD)}, nil
	case "Lowercase":
		return []rewrite{lowercase()}, nil
	case "StripAccents":
		return []rewrite{without(chars.Mark())}, nil
	case "Nmt":
		return []rewrite{mapping(nmt)}, nil
	case "ByteLevel":
		return []rewrite{spellBytes}, nil
	case "Strip":
		return []rewrite{strip(s.StripLeft, s.StripRight)}, nil
	case "Prepend":
		return []rewrite{func(out *Piece, in Piece) {
			out.addString(s.Prepend, in.originAt(0))
			out.add(in)
		}}, nil
	case "Replace":
		pattern, err := s.Pattern.Compile()
		return []rewrite{replace(pattern, s.Content)}, err
	case "Precompiled":
		table, err := parseCharsMap(s.CharsMap)
		return []rewrite{table.rewrite}, err
	}
	return nil, errors.Errorf("the normalizer %q is not supported", s.Type)
}

func (s *NormalizerSpec) bert() (n []rewrite) {
	if s.CleanText {
		control := chars.Control()
		n = append(n, mapping(func(r rune) rune {
			switch {
			case control.Has(r):
				return dropped
			case unicode.IsSpace(r):
				return ' '
			}
			return r
		}))
	}
	if s.Chinese {
		n = append(n, spaceIdeographs)
	}
	if s.StripAccents == nil && s.Lowercase || s.StripAccents != nil && *s.StripAccents {
		n = append(n, normalForm(norm.NFD, norm.NFD), without(chars.Accent()))
	}
	if s.Lowercase {
		n = append(n, lowercase())
	}
	return n
}

const dropped = -1

// mapping replaces each character with one other, or drops it.
func mapping(to func(rune) rune) rewrite {
	var ascii [utf8.RuneSelf]rune
	for r := range ascii {
		ascii[r] = to(rune(r))
	}
	return func(out *Piece, in Piece) {
		kept := 0
		for at := 0; at < len(in.Bytes); {
			r, size := utf8.DecodeRune(in.Bytes[at:])
			var mapped rune
			if size == 1 {
				mapped = ascii[r]
			} else {
				mapped = to(r)
			}
			if mapped != r {
				out.add(in.Slice(kept, at))
				if kept = at + size; mapped != dropped {
					out.addRune(mapped, in.originAt(at))
				}
			}
			at += size
		}
		out.add(in.Slice(kept, len(in.Bytes)))
	}
}

func without(class *chars.Class) rewrite {
	return mapping(func(r rune) rune {
		if class.Has(r) {
			return dropped
		}
		return r
	})
}

// lowercase goes by single characters, so a final sigma is not told apart.
func lowercase() rewrite {
	lower := chars.Lower()
	simple := mapping(func(r rune) rune {
		if small, ok := lower[r]; ok {
			return small
		}
		return r
	})
	dotted := []byte("İ") // the one capital that becomes two characters
	return func(out *Piece, in Piece) {
		for at := bytes.Index(in.Bytes, dotted); at >= 0; at = bytes.Index(in.Bytes, dotted) {
			simple(out, in.Slice(0, at))
			out.addString("i\u0307", in.originAt(at))
			in = in.Slice(at+len(dotted), len(in.Bytes))
		}
		simple(out, in)
	}
}

func nmt(r rune) rune {
	switch {
	case 0x01 <= r && r <= 0x08, r == 0x0B, 0x0E <= r && r <= 0x1F, r == 0x7F, r == 0x8F, r == 0x9F:
		return dropped
	case 0x09 <= r && r <= 0x0D, r == 0x1680, 0x200B <= r && r <= 0x200F, r == 0x2028, r == 0x2029, r == '▁', r == 0xFEFF, r == 0xFFFD:
		return ' '
	}
	return r
}

// ideographs are the blocks that tokenizers takes for Chinese. It starts Extension E 256 late.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

func spaceIdeographs(out *Piece, in Piece) {
	kept := 0
	for at := 0; at < len(in.Bytes); {
		r, size := utf8.DecodeRune(in.Bytes[at:])
		if size > 2 && unicode.Is(ideographs, r) {
			out.add(in.Slice(kept, at))
			out.Bytes = append(utf8.AppendRune(append(out.Bytes, ' '), r), ' ')
			out.fill(in.originAt(at))
			kept = at + size
		}
		at += size
	}
	out.add(in.Slice(kept, len(in.Bytes)))
}

func spellBytes(out *Piece, in Piece) {
	for i, b := range in.Bytes {
		out.addRune(chars.OfByte[b], in.originAt(i))
	}
}

func strip(left, right bool) rewrite {
	return func(out *Piece, in Piece) {
		if left {
			in = in.Slice(runOf(in.Bytes, 0, unicode.IsSpace), len(in.Bytes))
		}
		if right {
			in = in.Slice(0, len(bytes.TrimRightFunc(in.Bytes, unicode.IsSpace)))
		}
		out.add(in)
	}
}

// replace gives the content the origin of the last character that it replaces.
func replace(pattern Pattern, content string) rewrite {
	return func(out *Piece, in Piece) {
		kept := 0
		pattern(in.Bytes, func(start, end int) {
			out.add(in.Slice(kept, start))
			from := Span{in.originAt(0).Start, in.originAt(0).Start}
			if end > 0 {
				from = in.originAt(end - 1)
			}
			out.addString(content, from)
			kept = end
		})
		out.add(in.Slice(kept, len(in.Bytes)))
	}
}
