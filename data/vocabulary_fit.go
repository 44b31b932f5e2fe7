package data

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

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
func FitVocabulary(ctx context.Context, src Source, stream string, options VocabularyOptions) (*Vocabulary, error) {
	x, places, err := indexWith(src, stream)
	if err != nil {
		return nil, here.Wrapf(err, "FitVocabulary")
	}
	if options.MaxTokens < 0 || options.Unknown == "" && (options.MinCount > 1 || options.MaxTokens > 0) {
		return nil, here.Errorf("FitVocabulary: MinCount and MaxTokens must be positive, and need an Unknown token for what they leave out")
	}
	counts := tokenCounts{}
	err = eachChunk(ctx, src, x, func(c Chunk, _ ChunkInfo, _ int64) error {
		counts.add(c[places[0]].Values, math.MaxInt)
		return nil
	})
	if err != nil {
		return nil, here.Wrapf(err, "FitVocabulary")
	}
	v := counts.vocabulary(x.Streams[places[0]].DType, options)
	v.fitted = checkFit(ctx, v, src, func(ctx context.Context, src Source) (*Vocabulary, error) {
		return FitVocabulary(ctx, src, stream, options)
	})
	return v, nil
}

type tokenCounts map[string]int64

// add counts the elements of a, until there are more than limit different ones.
func (t tokenCounts) add(a *array.Array, limit int) {
	for i := 0; i < a.Size() && len(t) <= limit; i++ {
		t[tokenAt(a, i)]++
	}
}

func (t tokenCounts) vocabulary(dtype array.DType, options VocabularyOptions) *Vocabulary {
	tokens := slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(token string) bool {
		return t[token] < options.MinCount || token == options.Unknown && token != ""
	})
	if options.MaxTokens > 0 && len(tokens) > options.MaxTokens {
		slices.SortStableFunc(tokens, func(a, b string) int { return cmp.Compare(t[b], t[a]) })
		tokens = tokens[:options.MaxTokens]
	}
	slices.SortFunc(tokens, func(a, b string) int {
		if !dtype.IsNumber() {
			return strings.Compare(a, b)
		}
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return cmp.Or(cmp.Compare(x, y), strings.Compare(a, b))
	})
	if options.Unknown != "" {
		tokens = slices.Insert(tokens, 0, options.Unknown)
	}
	return newVocabulary(tokens, options.Unknown)
}
