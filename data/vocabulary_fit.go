package data

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/sealed"
)

// VocabularyOptions says which tokens [FitVocabulary] keeps.
type VocabularyOptions struct {
	_ sealed.Growable

	// Unknown, if not empty, gets the id 0 and stands for all the tokens that
	// are not kept. Without it, such a token is an error.
	Unknown string
	// MinCount leaves out the tokens that come less often.
	MinCount int64
	// MaxTokens, if not 0, keeps only so many of the commonest, besides Unknown.
	MaxTokens int
}

// FitVocabulary reads src once and numbers the values of one of its streams, in
// sorted order. Fit it on the training part alone.
func FitVocabulary(ctx context.Context, src Source, stream string, opts VocabularyOptions) (*Vocabulary, error) {
	x, places, err := indexWith(src, stream)
	if err != nil {
		return nil, errors.Wrap(err, "data: FitVocabulary")
	}
	if opts.MaxTokens < 0 || opts.Unknown == "" && (opts.MinCount > 1 || opts.MaxTokens > 0) {
		return nil, errors.New("data: FitVocabulary: MinCount and MaxTokens must be positive, and need an Unknown token for what they leave out")
	}
	counts := tokenCounts{}
	err = eachChunk(ctx, src, x, func(c Chunk, _ ChunkInfo, _ int64) error {
		counts.add(c[places[0]].Values, math.MaxInt)
		return nil
	})
	if err != nil {
		return nil, errors.Wrap(err, "data: FitVocabulary")
	}
	return counts.vocabulary(x.Streams[places[0]].DType, opts), nil
}

type tokenCounts map[string]int64

// add counts the elements of a, until there are more than limit different ones.
func (t tokenCounts) add(a *array.Array, limit int) {
	for i := 0; i < a.Size() && len(t) <= limit; i++ {
		t[tokenAt(a, i)]++
	}
}

func (t tokenCounts) vocabulary(dtype array.DType, opts VocabularyOptions) *Vocabulary {
	tokens := slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(token string) bool {
		return t[token] < opts.MinCount || token == opts.Unknown && token != ""
	})
	if opts.MaxTokens > 0 && len(tokens) > opts.MaxTokens {
		slices.SortStableFunc(tokens, func(a, b string) int { return cmp.Compare(t[b], t[a]) })
		tokens = tokens[:opts.MaxTokens]
	}
	slices.SortFunc(tokens, func(a, b string) int {
		if !dtype.IsNumber() {
			return strings.Compare(a, b)
		}
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return cmp.Or(cmp.Compare(x, y), strings.Compare(a, b))
	})
	if opts.Unknown != "" {
		tokens = slices.Insert(tokens, 0, opts.Unknown)
	}
	return newVocabulary(tokens, opts.Unknown)
}

// tokenAt returns element i of a as text. A missing number is "".
func tokenAt(a *array.Array, i int) string {
	switch a.DType() {
	case array.String:
		return array.Data[string](a)[i]
	case array.Bool:
		return strconv.FormatBool(array.Data[bool](a)[i])
	case array.Int64:
		return strconv.FormatInt(array.Data[int64](a)[i], 10)
	case array.Float32, array.Float64:
		if math.IsNaN(a.Float(i)) {
			return ""
		}
		return strconv.FormatFloat(a.Float(i), 'f', -1, 8*a.DType().Size())
	}
	return strconv.Itoa(int(a.Float(i)))
}

// Apply returns src with the values of the listed streams replaced by their
// ids, as int64.
func (v *Vocabulary) Apply(src Source, streams ...string) Source {
	x, places, err := indexWith(src, streams...)
	if err == nil && len(places) == 0 {
		err = errors.New("list the streams to number")
	}
	if err != nil {
		return broken(errors.Wrap(err, "Vocabulary"))
	}
	places = slices.Compact(slices.Sorted(slices.Values(places)))
	changed := slices.Clone(x.Streams)
	for _, place := range places {
		changed[place].DType = array.Int64
	}
	return rewrite(src, x, changed, func(c Chunk) (_ Chunk, err error) {
		for _, place := range places {
			if c[place].Values, err = v.number(c[place].Values); err != nil {
				return nil, errors.Wrapf(err, "stream %q", changed[place].Name)
			}
		}
		return c, nil
	})
}

func (v *Vocabulary) number(tokens *array.Array) (*array.Array, error) {
	out := array.Zeros(array.Int64, tokens.Shape()...)
	ids := array.Data[int64](out)
	for i := range ids {
		var ok bool
		if ids[i], ok = v.ID(tokenAt(tokens, i)); !ok {
			return nil, errors.Errorf("%.40q is not in the vocabulary, which has no unknown token", tokenAt(tokens, i))
		}
	}
	return out, nil
}
