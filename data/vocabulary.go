package data

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reprise-ml/reprise/internal/files/format"
)

// Vocabulary numbers tokens from 0. It never changes, and marshals to JSON.
type Vocabulary struct {
	tokens  []string
	ids     map[string]int64
	unknown string
	// ofBytes means that a text's tokens are its bytes, not its characters.
	ofBytes bool
	fitted  fitCheck
}

// NewVocabulary numbers the tokens in the order given. If unknown is not
// empty, it is the one among them that stands for every token not listed.
func NewVocabulary(tokens []string, unknown string) (*Vocabulary, error) {
	v := newVocabulary(slices.Clone(tokens), unknown)
	for i, token := range tokens {
		if v.ids[token] != int64(i) {
			return nil, here.Errorf("the vocabulary lists %q twice", token)
		}
	}
	if _, ok := v.ids[unknown]; unknown != "" && !ok {
		return nil, here.Errorf("the vocabulary does not list its unknown token %q", unknown)
	}
	return v, nil
}

func newVocabulary(tokens []string, unknown string) *Vocabulary {
	v := &Vocabulary{tokens: tokens, ids: make(map[string]int64, len(tokens)), unknown: unknown}
	for i, token := range tokens {
		v.ids[token] = int64(i)
	}
	return v
}

// Len returns the number of tokens, which is 0 if v is nil.
func (v *Vocabulary) Len() int {
	if v == nil {
		return 0
	}
	return len(v.tokens)
}

// Tokens returns the tokens in the order of their ids.
func (v *Vocabulary) Tokens() []string { return slices.Clone(v.tokens) }

// Token returns the token with that id, or "" if there is none.
func (v *Vocabulary) Token(id int64) string {
	if id < 0 || id >= int64(len(v.tokens)) {
		return ""
	}
	return v.tokens[id]
}

// ID returns the id of token, or failing that of the unknown token. It reports
// whether there was either.
func (v *Vocabulary) ID(token string) (int64, bool) {
	id, ok := v.ids[token]
	if !ok && v.unknown != "" {
		return v.ids[v.unknown], true
	}
	return id, ok
}

// Encode returns the ids of the characters of text, or of its bytes if the
// vocabulary is that of a [Text] read as bytes.
func (v *Vocabulary) Encode(text string) ([]int64, error) {
	ids := make([]int64, 0, len(text))
	for text != "" {
		size := 1
		if !v.ofBytes {
			_, size = utf8.DecodeRuneInString(text)
		}
		id, ok := v.ID(text[:size])
		if !ok {
			return nil, here.Errorf("%q is not in the vocabulary", text[:size])
		}
		ids, text = append(ids, id), text[size:]
	}
	return ids, nil
}

// Decode joins the tokens with those ids.
func (v *Vocabulary) Decode(ids []int64) string {
	var text strings.Builder
	for _, id := range ids {
		text.WriteString(v.Token(id))
	}
	return text.String()
}

// byteVocabulary returns the vocabulary in which each byte is its own id.
func byteVocabulary() *Vocabulary {
	tokens := make([]string, 256)
	for b := range tokens {
		tokens[b] = string([]byte{byte(b)})
	}
	v := newVocabulary(tokens, "")
	v.ofBytes = true
	return v
}

const vocabularyVersion = 1

type vocabularyJSON struct {
	Version int      `json:"version"`
	Bytes   bool     `json:"bytes,omitempty"`
	Tokens  []string `json:"tokens,omitempty"`
	// Raw stands in for Tokens if one is not UTF-8, which JSON would garble.
	Raw     [][]byte `json:"raw,omitempty"`
	Unknown string   `json:"unknown,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (v Vocabulary) MarshalJSON() ([]byte, error) {
	out := vocabularyJSON{Version: vocabularyVersion, Bytes: v.ofBytes, Unknown: v.unknown}
	switch {
	case v.ofBytes:
	case slices.ContainsFunc(v.tokens, func(t string) bool { return !utf8.ValidString(t) }):
		for _, token := range v.tokens {
			out.Raw = append(out.Raw, []byte(token))
		}
	default:
		out.Tokens = v.tokens
	}
	return json.Marshal(out)
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Vocabulary) UnmarshalJSON(text []byte) error {
	in, err := format.Unmarshal[vocabularyJSON](text, vocabularyVersion)
	if err != nil {
		return here.Wrapf(err, "reading a vocabulary")
	}
	if in.Bytes {
		*v = *byteVocabulary()
		return nil
	}
	for _, token := range in.Raw {
		in.Tokens = append(in.Tokens, string(token))
	}
	read, err := NewVocabulary(in.Tokens, in.Unknown)
	if err == nil {
		*v = *read
	}
	return err
}
