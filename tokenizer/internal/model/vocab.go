package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// A Vocab is the id of each token or, for Unigram, a list of tokens with their scores.
type Vocab struct {
	IDs    map[string]int32
	tokens []string
	scores []float64
}

// UnmarshalJSON takes the tokens and numbers in turn. Reflection would be most of a program's start.
func (v *Vocab) UnmarshalJSON(data []byte) error {
	scored, about := data[0] == '[', bytes.Count(data, []byte{','})
	if *v = (Vocab{}); !scored {
		v.IDs = make(map[string]int32, about)
	} else if about > 0 {
		v.tokens, v.scores = make([]string, 0, about/2+1), make([]float64, 0, about/2+1)
	}
	for quoted, rest := nextScalar(data); len(quoted) > 0; quoted, rest = nextScalar(rest) {
		var number []byte
		number, rest = nextScalar(rest)
		token, err := unquote(quoted)
		if scored {
			score, scoreErr := parseScore(string(number))
			v.tokens, v.scores, err = append(v.tokens, token), append(v.scores, score), cmp.Or(err, scoreErr)
		} else {
			id, idErr := strconv.ParseInt(string(number), 10, 32)
			v.IDs[token], err = int32(id), cmp.Or(err, idErr)
		}
		if err != nil {
			return errors.Errorf("the vocab has %s with %s, and not a token with its number", quoted, number)
		}
	}
	return nil
}

// parseScore rounds twice, as Rust's serde_json does: the digits, and then their quotient by a
// power of ten. The last bit decides between two orders of the same tokens.
func parseScore(number string) (float64, error) {
	whole, fraction, _ := strings.Cut(number, ".")
	digits, err := strconv.ParseInt(whole+fraction, 10, 64)
	if err != nil {
		return strconv.ParseFloat(number, 64)
	}
	return float64(digits) / math.Pow10(len(fraction)), nil
}

// A Merge is two tokens that become one.
type Merge [2]string

// ParseMerge reads two tokens with a space between them.
func ParseMerge(line string) (Merge, error) {
	left, right, found := strings.Cut(line, " ")
	if !found || strings.Contains(right, " ") {
		return Merge{}, errors.Errorf("the merge %q is not two tokens with a space between them", line)
	}
	return Merge{left, right}, nil
}

// UnmarshalJSON reads a pair, or the one string of older files.
func (m *Merge) UnmarshalJSON(data []byte) error {
	first, rest := nextScalar(data)
	second, rest := nextScalar(rest)
	third, _ := nextScalar(rest)
	left, err := unquote(first)
	switch {
	case err != nil || len(third) > 0:
		return errors.Errorf("the merge %s is not two tokens", data)
	case len(second) == 0:
		*m, err = ParseMerge(left)
	default:
		m[0] = left
		m[1], err = unquote(second)
	}
	return err
}

var isStructure = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '[': true, ']': true, '{': true, '}': true, ':': true, ',': true}

// nextScalar returns the first string, number or literal in JSON that is known to be well formed.
func nextScalar(data []byte) (scalar, rest []byte) {
	for len(data) > 0 && isStructure[data[0]] {
		data = data[1:]
	}
	end := 0
	if len(data) > 0 && data[0] == '"' {
		for end = 1; data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
	}
	for end < len(data) && !isStructure[data[end]] {
		end++
	}
	return data[:end], data[end:]
}

func unquote(scalar []byte) (string, error) {
	if len(scalar) > 1 && scalar[0] == '"' && bytes.IndexByte(scalar, '\\') < 0 {
		return string(scalar[1 : len(scalar)-1]), nil
	}
	var text string
	err := json.Unmarshal(scalar, &text)
	return text, errors.WithStack(err)
}
