package onnx

import (
	"slices"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/lists"
	"github.com/reprise-ml/reprise/internal/mathx"
	"github.com/reprise-ml/reprise/nodes"
)

func init() {
	register("", table{
		"TfIdfVectorizer": one("X", "max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes pool_int64s pool_strings weights",
			countNgrams).withoutGradient(),
	})
}

// A gramList is the n-grams of one length. It finds one a token at a time: a prefix is known by
// the last n-gram that starts with it, and a token by its last place in the pool.
type gramList struct {
	steps   [][]int64 // for each token, a code for each n-gram of that token and the prefix before it
	columns []int64   // of the result, and one more for what is not in the list
	radix   int64
}

func newGramList(tokens []int64, length int, radix int64) gramList {
	l, prefixes := gramList{radix: radix}, make([]int64, len(tokens)/length)
	for j := range length {
		codes := make([]int64, len(prefixes))
		for i := range codes {
			codes[i] = prefixes[i]*radix + tokens[i*length+j]
		}
		l.steps, prefixes = append(l.steps, codes), lastPlaces(codes)
	}
	return l
}

// lastPlaces returns where each key is found last.
func lastPlaces[K comparable](keys []K) []int64 {
	last := make(map[K]int64, len(keys))
	for i, key := range keys {
		last[key] = int64(i)
	}
	return lists.Map(keys, func(key K) int64 { return last[key] })
}

// count adds the n-grams whose tokens lie a distance apart.
func (l gramList) count(n *Node, counts, tokens *graph.Node, distance int) *graph.Node {
	g, starts := n.Graph(), tokens.Dim(1)-(len(l.steps)-1)*distance
	prefix := positions(g)
	for j, codes := range l.steps {
		prefix = n.find(nodes.Add(nodes.Scale(prefix, float64(l.radix)), nodes.Slice(tokens, 1, j*distance, j*distance+starts)), g.Const(array.Vector(codes...)))
	}
	columns := nodes.Gather(g.Const(array.Vector(l.columns...)), 0, prefix)
	return nodes.ScatterAddElements(counts, 1, columns, nodes.Full(g, 1, array.Float32, columns.Shape()...))
}

func countNgrams(n *Node) *graph.Node {
	x, pool, starts, columns := asRows(n.Input(0)), n.required("pool_int64s", "pool_strings"), n.Ints("ngram_counts"), n.Ints("ngram_indexes")
	shortest, longest, skips := n.count("min_gram_length", 0), n.count("max_gram_length", 0), n.Int("max_skip_count", 0)
	starts = append(starts, pool.Shape().Size())
	if !n.expect(x.Rank() == 2 && len(columns) > 0 && slices.Min(columns) >= 0 && slices.IsSorted(starts) && starts[0] >= 0 && skips >= 0,
		"the input must be rows of tokens, ngram_counts must rise, and ngram_indexes and max_skip_count must not be negative") {
		return nil
	}
	var ids []int64
	if pool.DType() == array.String {
		ids = lastPlaces(array.Data[string](pool.Constant()))
	} else {
		ids, x = lastPlaces(n.Ints("pool_int64s")), cast(x, array.Int64)
	}
	tokens, width := n.find(x, pool), slices.Max(columns)+1
	counts := nodes.Zeros(n.Graph(), array.Float32, x.Dim(0), width+1)
	for length := 1; length < len(starts) && !n.failed(); length++ {
		grams := ids[starts[length-1]:starts[length]]
		count := len(grams) / length
		if !n.expect(len(grams)%length == 0 && count <= len(columns), "the pool must hold whole n-grams, each with an index") {
			return nil
		}
		l := newGramList(grams, length, int64(len(ids)+1))
		l.columns, columns = append(mathx.As[int64](columns[:count]), int64(width)), columns[count:]
		for distance := 1; count > 0 && length >= shortest && length <= longest && distance-1 <= skips && (length-1)*distance < x.Dim(1); distance++ {
			if counts = l.count(n, counts, tokens, distance); length == 1 {
				break
			}
		}
	}
	return nodes.Reshape(n.weighCounts(nodes.Slice(counts, 1, 0, width)), append(slices.Clone(n.Input(0).Shape()[:n.Input(0).Rank()-1]), width)...)
}

func (n *Node) weighCounts(counts *graph.Node) *graph.Node {
	mode, weights, columns := n.choice("mode", "TF", "IDF", "TFIDF"), n.Floats("weights"), n.Ints("ngram_indexes")
	if mode == "IDF" {
		counts = nodes.Sign(counts)
	}
	if mode == "TF" || len(weights) == 0 || !n.haveLength(len(columns), "n-grams", len(weights)) {
		return counts
	}
	byColumn := nodes.Zeros(n.Graph(), array.Float32, counts.Dim(1))
	return nodes.Mul(counts, nodes.Scatter(byColumn, 0, n.required("ngram_indexes"), n.required("weights")))
}
