// Package decoder turns tokens back into text.
package decoder

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"

	"github.com/reprise-ml/reprise/tokenizer/internal/chars"
	"github.com/reprise-ml/reprise/tokenizer/internal/text"
)

// A Spec is a decoder as tokenizer.json has it.
type Spec struct {
	Type     string
	Decoders []Spec

	text.MetaspaceSpec
	Prefix, Suffix string
	Cleanup        bool
	Pattern        text.PatternSpec
	Content        string
	Start, Stop    int
}

// A Decoder is a list of steps.
type Decoder struct {
	steps        []step
	byteFallback bool
}

// A step maps tokens to tokens, and may write over those it is given.
type step func(tokens []string) []string

// Decode returns the text of the tokens.
func (d *Decoder) Decode(tokens []string) string {
	tokens = slices.Clone(tokens)
	for _, s := range d.steps {
		tokens = s(tokens)
	}
	return strings.Join(tokens, "")
}

// Awaits reports whether the text of a token depends on the next: one stray byte spoils a whole run of bytes.
func (d *Decoder) Awaits(token string) bool {
	_, isByte := byteOf(token)
	return d.byteFallback && isByte
}

// Build returns the decoder. A nil spec puts spaces between the tokens.
func (s *Spec) Build() (*Decoder, error) {
	if s == nil {
		return &Decoder{steps: []step{join(" ")}}, nil
	}
	d := &Decoder{}
	return d, d.add(s)
}

func (d *Decoder) add(s *Spec) (err error) {
	var next step
	switch s.Type {
	case "Sequence":
		for _, part := range s.Decoders {
			if err := d.add(&part); err != nil {
				return err
			}
		}
		return nil
	case "ByteLevel":
		next = byteLevel
	case "ByteFallback":
		next, d.byteFallback = byteFallback, true
	case "Fuse":
		next = join("")
	case "WordPiece":
		next = each(s.wordPiece)
	case "Strip":
		next = each(s.strip)
	case "BPEDecoder":
		next = each(s.endOfWord)
	case "Metaspace":
		next, err = s.metaspace()
	case "Replace":
		next, err = s.replace()
	default:
		return errors.Errorf("the decoder %q is not supported", s.Type)
	}
	d.steps = append(d.steps, next)
	return err
}

func join(separator string) step {
	return func(tokens []string) []string { return []string{strings.Join(tokens, separator)} }
}

func each(change func(token string, first, last bool) string) step {
	return func(tokens []string) []string {
		for i, token := range tokens {
			tokens[i] = change(token, i == 0, i == len(tokens)-1)
		}
		return tokens
	}
}

// cleanups apply in order, and within one token.
var cleanups = [][2]string{
	{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"},
	{" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
}

func (s *Spec) wordPiece(token string, first, _ bool) string {
	if rest, continues := strings.CutPrefix(token, s.Prefix); continues && !first {
		token = rest
	} else if !first {
		token = " " + token
	}
	if s.Cleanup {
		for _, pair := range cleanups {
			token = strings.ReplaceAll(token, pair[0], pair[1])
		}
	}
	return token
}

func (s *Spec) strip(token string, _, _ bool) string {
	for range min(s.Start, len(token)) {
		token = strings.TrimPrefix(token, s.Content)
	}
	for range min(s.Stop, len(token)) {
		token = strings.TrimSuffix(token, s.Content)
	}
	return token
}

func (s *Spec) endOfWord(token string, _, last bool) string {
	if last {
		return strings.ReplaceAll(token, s.Suffix, "")
	}
	return strings.ReplaceAll(token, s.Suffix, " ")
}

func (s *Spec) metaspace() (step, error) {
	scheme, err := s.Scheme()
	return each(func(token string, first, _ bool) string {
		if first && scheme != "never" {
			return strings.ReplaceAll(token, s.Replacement, "")
		}
		return strings.ReplaceAll(token, s.Replacement, " ")
	}), err
}

func (s *Spec) replace() (step, error) {
	pattern, err := s.Pattern.Compile()
	return each(func(token string, _, _ bool) string {
		var out []byte
		kept := 0
		pattern([]byte(token), func(start, end int) {
			out, kept = append(append(out, token[kept:start]...), s.Content...), end
		})
		return string(out) + token[kept:]
	}), err
}

var byteOfChar = func() map[rune]byte {
	bytes := map[rune]byte{}
	for b, r := range chars.OfByte {
		bytes[r] = byte(b)
	}
	return bytes
}()

func byteLevel(tokens []string) []string {
	var out []byte
	for _, token := range tokens {
		start := len(out)
		for _, r := range token {
			b, ok := byteOfChar[r]
			if !ok { // an added token, which is plain text
				out = append(out[:start], token...)
				break
			}
			out = append(out, b)
		}
	}
	valid, _ := unicode.UTF8.NewDecoder().Bytes(out) // it replaces what is invalid, and never fails
	return []string{string(valid)}
}

func byteFallback(tokens []string) (out []string) {
	var run []byte
	endRun := func() {
		if !utf8.Valid(run) {
			out = append(out, slices.Repeat([]string{string(utf8.RuneError)}, len(run))...)
		} else if len(run) > 0 {
			out = append(out, string(run))
		}
		run = run[:0]
	}
	for _, token := range tokens {
		if b, ok := byteOf(token); ok {
			run = append(run, b)
		} else {
			endRun()
			out = append(out, token)
		}
	}
	endRun()
	return out
}

// byteOf reads a token such as <0x0A>.
func byteOf(token string) (byte, bool) {
	if len(token) != len("<0x0A>") || token[:3] != "<0x" || token[5] != '>' {
		return 0, false
	}
	b, err := strconv.ParseUint(token[3:5], 16, 8)
	return byte(b), err == nil
}
