package nodes

import (
	"hash/fnv"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/graph"
)

// HashBucket maps each string to an int64 in [0, buckets). The mapping is the
// same in every release and on every machine: the 64-bit FNV-1a hash h of the
// bytes, then (h xor h>>32) modulo buckets.
func HashBucket(x *graph.Node, buckets int) *graph.Node {
	if buckets < 1 {
		return graph.Fail("hash_bucket", errors.Errorf("there are %d buckets", buckets), x)
	}
	return graph.Apply(hashBucketOp, bucketCount(buckets), x)
}

type bucketCount uint64

var hashBucketOp = registerStringToInt("hash_bucket", func(buckets bucketCount, s string) int64 {
	hasher := fnv.New64a()
	hasher.Write([]byte(s))
	h := hasher.Sum64()
	return int64((h ^ h>>32) % uint64(buckets)) // the low bits of FNV see only the low bits of each byte
})

// Vocabulary numbers a list of strings for Lookup. It never changes, so graphs may share it.
type Vocabulary struct{ ids map[string]int64 }

// NewVocabulary gives each token its position in the list as its id. A repeated token is an error.
func NewVocabulary(tokens []string) (*Vocabulary, error) {
	v := &Vocabulary{make(map[string]int64, len(tokens))}
	for i, token := range tokens {
		if earlier, ok := v.ids[token]; ok {
			return nil, errors.Errorf("nodes: tokens %d and %d of the vocabulary are both %.32q", earlier, i, token)
		}
		v.ids[token] = int64(i)
	}
	return v, nil
}

// Len returns the number of tokens.
func (v *Vocabulary) Len() int { return len(v.ids) }

// Lookup returns the int64 id of each string, or unknown if the vocabulary lacks it.
func Lookup(x *graph.Node, vocabulary *Vocabulary, unknown int) *graph.Node {
	if vocabulary == nil {
		return graph.Fail("lookup", errors.New("the vocabulary is nil"), x)
	}
	return graph.Apply(lookupOp, lookup{vocabulary, int64(unknown)}, x)
}

type lookup struct {
	vocabulary *Vocabulary
	unknown    int64
}

var lookupOp = registerStringToInt("lookup", func(l lookup, s string) int64 {
	if id, ok := l.vocabulary.ids[s]; ok {
		return id
	}
	return l.unknown
})
