package nodes_test

import (
	"math"
	"slices"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/autodiff"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/internal/testkit/golden"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optest"
)

func TestIndexingAgainstPyTorch(t *testing.T) {
	scatter := func(f func(*graph.Node, int, *graph.Node, *graph.Node) *graph.Node, axis int) golden.Builder {
		return golden.One(func(in []*graph.Node) *graph.Node { return f(in[0], axis, in[1], in[2]) })
	}
	bag := func(mode nodes.BagMode) golden.Builder {
		return golden.One(func(in []*graph.Node) *graph.Node {
			return nodes.EmbeddingBag(in[0], in[1], nodes.BagOptions{Mode: mode, Lengths: in[2]})
		})
	}
	pad := func(mode nodes.PadMode) golden.Builder {
		return golden.Unary(func(x *graph.Node) *graph.Node {
			return nodes.Pad(x, nodes.PadOptions{Before: []int{0, 2}, After: []int{1, 1}, Mode: mode})
		})
	}
	builders := map[string]golden.Builder{
		"gather": func(in []*graph.Node) []*graph.Node {
			x, i := in[0], in[1]
			return list(nodes.Gather(x, 0, i), nodes.Gather(x, 1, i), nodes.Gather(x, -1, i), nodes.Gather(x, 1, nodes.Index(nodes.Index(i, 0, 0), 0, 0)))
		},
		"embedding":   golden.Binary(nodes.Embedding),
		"scatter_add": scatter(nodes.ScatterAdd, 1), "scatter": scatter(nodes.Scatter, 1),
		"scatter_add_elements": scatter(nodes.ScatterAddElements, 0), "scatter_elements": scatter(nodes.ScatterElements, 0),
		"gather_elements": func(in []*graph.Node) []*graph.Node {
			return list(nodes.GatherElements(in[0], 0, in[1]), nodes.GatherElements(in[0], 1, in[1]), nodes.GatherElements(in[0], 2, in[1]))
		},
		"one_hot": golden.Unary(func(ids *graph.Node) *graph.Node { return nodes.OneHot(ids, 4, array.Int64) }),
		"bag_sum": bag(nodes.BagSum), "bag_mean": bag(nodes.BagMean), "bag_max": bag(nodes.BagMax),
		"bag_weighted": golden.One(func(in []*graph.Node) *graph.Node {
			return nodes.EmbeddingBag(in[0], in[1], nodes.BagOptions{Lengths: in[2], Weights: in[3]})
		}),
		"pad_constant": pad(nodes.PadConstant), "pad_reflect": pad(nodes.PadReflect), "pad_replicate": pad(nodes.PadEdge), "pad_circular": pad(nodes.PadWrap),
		"crop": golden.Unary(func(x *graph.Node) *graph.Node {
			return nodes.Pad(x, nodes.PadOptions{Before: []int{1, -1}, After: []int{-1, 2}, Value: nodes.Like(x, 1.5)})
		}),
		"tile": func(in []*graph.Node) []*graph.Node {
			return list(nodes.Tile(in[0], 2), nodes.Tile(in[0], 2, 1, 2), nodes.Tile(in[0], 0, 1))
		},
		"triangle": func(in []*graph.Node) []*graph.Node {
			x := in[0]
			return list(nodes.UpperTriangle(x, 0), nodes.UpperTriangle(x, 1), nodes.UpperTriangle(x, math.MinInt), nodes.LowerTriangle(x, -1), nodes.LowerTriangle(x, 1))
		},
		"sort": func(in []*graph.Node) []*graph.Node {
			x := in[0]
			return list(nodes.Sort(x, 0, nodes.Ascending), nodes.ArgSort(x, 0, nodes.Ascending), nodes.Sort(x, -1, nodes.Descending), nodes.ArgSort(x, -1, nodes.Descending))
		},
		"top_k": func(in []*graph.Node) []*graph.Node {
			return slices.Concat(list(nodes.TopK(in[0], 1, 2, nodes.Descending)), list(nodes.TopK(in[0], 0, 1, nodes.Ascending)))
		},
	}
	for _, equation := range []string{
		"ij,jk", "ba", "aB", "ii", "iji->ji", "iii->i", "bi,bi->b", "i,j->ji", ",i", "bhqd, bhkd -> bqhk", "...ij,...j",
		"i...i->...", "...i->i", "ij,ij->j", "ij,kl,jk,lm->mi", "bi,oij,bj->bo", "ij,jk->ik",
	} {
		builders[equation] = golden.One(func(in []*graph.Node) *graph.Node { return nodes.Einsum(equation, in...) })
	}
	golden.Run(t, "indexing", builders)
}

func TestScatterKeepsTheLastOfRepeatedIndices(t *testing.T) {
	r := optest.NewRandom(1)
	optest.Check(t, func(x, i, u *graph.Node) *graph.Node { return nodes.Scatter(x, 1, i, u) },
		r.Normal(2, 3, 2), shaped([]int32{2, 0, -1, 0}, 2, 2), r.Normal(2, 2, 2, 2))
	optest.CheckWith(t, func(x, i, u *graph.Node) *graph.Node { return nodes.ScatterElements(x, 1, i, u) },
		optest.Options{Want: []*array.Array{shaped([]float64{1, 7, 10, 9}, 2, 2)}},
		shaped([]float64{1, 2, 3, 4}, 2, 2), shaped([]int64{1, 1, -1, 0, 1, 0}, 2, 3), shaped([]float64{5, 6, 7, 8, 9, 10}, 2, 3))
}

func TestIndexingOtherTypesAndEmptyArrays(t *testing.T) {
	g := graph.New()
	ids, none := g.Const(array.Vector[int32](1, 1, 0)), nodes.Zeros(g, array.Int64, 0)
	words := g.Const(array.Vector("a", "b"))
	expectValue(t, nodes.Gather(words, 0, ids), array.Vector("b", "b", "a"))
	expectValue(t, nodes.Scatter(words, 0, ids, g.Const(array.Vector("x", "y", "z"))), array.Vector("z", "y"))
	expectValue(t, nodes.Pad(words, nodes.PadOptions{After: []int{1}}), array.Vector("a", "b", ""))
	expectValue(t, nodes.OneHot(ids, 2, array.Bool), shaped([]bool{false, true, false, true, true, false}, 3, 2))
	expectValue(t, nodes.ScatterAdd(nodes.Zeros(g, array.Int32, 2), 0, ids, ids), array.Vector[int32](0, 2))
	expectValue(t, nodes.Gather(nodes.Zeros(g, array.Float32, 0, 2), 0, none), array.Zeros(array.Float32, 0, 2))
	expectValue(t, nodes.Gather(nodes.Zeros(g, array.Float32, 2, 0), 0, ids), array.Zeros(array.Float32, 3, 0))
	expectValue(t, nodes.Sort(none, 0, nodes.Ascending), array.Zeros(array.Int64, 0))
	expectValue(t, nodes.Sort(g.Const(array.Vector[int64](math.MinInt64, math.MaxInt64, 0)), 0, nodes.Descending), array.Vector[int64](math.MaxInt64, 0, math.MinInt64))
	expectValue(t, nodes.Range(g, array.Float32, 1, 0, -0.25), array.Vector[float32](1, 0.75, 0.5, 0.25))
	expectValue(t, nodes.Range(g, array.Int32, 2, 9, 3), array.Vector[int32](2, 5, 8))
	expectValue(t, nodes.Range(g, array.Int64, 2, 1, 1), array.Zeros(array.Int64, 0))
	for _, mode := range []nodes.BagMode{nodes.BagSum, nodes.BagMean, nodes.BagMax} {
		optest.CheckWith(t, func(table, ids *graph.Node) *graph.Node {
			return nodes.EmbeddingBag(table, ids, nodes.BagOptions{Mode: mode})
		},
			optest.Options{Want: []*array.Array{array.Zeros(array.Float64, 2, 1)}}, shaped([]float64{1, 2}, 2, 1), array.Zeros(array.Int64, 2, 0))
	}
}

func TestBagIgnoresItsPadding(t *testing.T) {
	for _, mode := range []nodes.BagMode{nodes.BagSum, nodes.BagMean, nodes.BagMax} {
		g := graph.New()
		table, weights := target(g, shaped([]float64{math.NaN(), -3}, 2, 1)), target(g, array.Vector(2, math.Inf(1)))
		y := nodes.EmbeddingBag(table, g.Const(array.Vector[int64](1, 0)), nodes.BagOptions{Mode: mode, Weights: weights, Lengths: g.Const(array.Scalar[int32](1))})
		grads := autodiff.Grad(nodes.Sum(y), table, weights)
		expectValue(t, y, array.Vector(-6.0))
		expectValue(t, grads[0], shaped([]float64{0, 2}, 2, 1))
		expectValue(t, grads[1], array.Vector(-3.0, 0))
	}
}

// The sizes here are cut into many parts, and the scatters into stripes.
func TestLargeGathersAndScatters(t *testing.T) {
	r := optest.NewRandom(2)
	for _, size := range []struct{ blocks, length, count, width int }{{2, 37, 2100, 64}, {700, 9, 100, 1}, {1, 50, 70000, 1}} {
		x, ids, updates := r.Normal(size.blocks, size.length, size.width), r.Integers(size.length, size.count), r.Normal(size.blocks, size.count, size.width)
		gathered, added, set := updates.Clone(), x.Clone(), x.Clone()
		for i := range updates.Size() {
			block, row, col := i/size.width/size.count, i/size.width%size.count, i%size.width
			at := (block*size.length+int(ids.Float(row)))*size.width + col
			gathered.SetFloat(i, x.Float(at))
			added.SetFloat(at, added.Float(at)+updates.Float(i))
			set.SetFloat(at, updates.Float(i))
		}
		g := graph.New()
		whole, indices, part := g.Const(x), g.Const(ids), g.Const(updates)
		got := valuesOf(t, nodes.Gather(whole, 1, indices), nodes.ScatterAdd(whole, 1, indices, part), nodes.Scatter(whole, 1, indices, part))
		for i, want := range []*array.Array{gathered, added, set} {
			if !got[i].Equal(want) {
				t.Errorf("%+v: output %d is %v, want %v", size, i, got[i], want)
			}
		}
	}
}

func TestTopKIsTheStartOfAStableSort(t *testing.T) {
	const rows, length = 20, 300
	x := optest.NewRandom(3).Integers(40, rows, length)
	for _, k := range []int{0, 1, 7, 150, 151, length} {
		want := array.Zeros(array.Int64, rows, k)
		for row := range rows {
			values, order := array.Data[int64](x)[row*length:], make([]int64, length)
			for i := range order {
				order[i] = int64(i)
			}
			slices.SortStableFunc(order, func(a, b int64) int { return int(values[b] - values[a]) })
			copy(array.Data[int64](want)[row*k:], order[:k])
		}
		_, indices := nodes.TopK(graph.New().Const(x), 1, k, nodes.Descending)
		expectValue(t, indices, want)
	}
}

// The widest results are those of numpy.pad.
func TestPadWiderThanItsOperand(t *testing.T) {
	for mode, widest := range map[nodes.PadMode][]int32{
		nodes.PadReflect: {2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1},
		nodes.PadWrap:    {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3},
		nodes.PadEdge:    {1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3, 3},
	} {
		for before := range 8 {
			for after := range 7 {
				x := graph.New().Const(array.Vector[int32](1, 2, 3))
				expectValue(t, nodes.Pad(x, nodes.PadOptions{Before: []int{before}, After: []int{after}, Mode: mode}), array.Vector(widest[7-before:10+after]...))
			}
		}
	}
}

func TestIndexingFailures(t *testing.T) {
	matrix := func(g *graph.Graph) *graph.Node { return nodes.Zeros(g, array.Float32, 3, 2) }
	ids := func(g *graph.Graph, last int64) *graph.Node { return g.Const(shaped([]int64{0, 1, 1, last}, 2, 2)) }
	einsum := func(equation string) func(*graph.Graph) *graph.Node {
		return func(g *graph.Graph) *graph.Node { return nodes.Einsum(equation, matrix(g), matrix(g)) }
	}
	pad := func(p nodes.PadOptions) func(*graph.Graph) *graph.Node {
		return func(g *graph.Graph) *graph.Node { return nodes.Pad(matrix(g), p) }
	}
	failures{
		"index 3, at [1 1] of the indices, is out of range for an axis of length 3": func(g *graph.Graph) *graph.Node { return nodes.Gather(matrix(g), 0, ids(g, 3)) },

		"index -4,": func(g *graph.Graph) *graph.Node { return nodes.Gather(matrix(g), 0, ids(g, -4)) },
		"id -1,":    func(g *graph.Graph) *graph.Node { return nodes.Embedding(matrix(g), ids(g, -1)) },
		"id -2,":    func(g *graph.Graph) *graph.Node { return nodes.OneHot(ids(g, -2), 3, array.Float32) },
		"id 5,":     func(g *graph.Graph) *graph.Node { return nodes.EmbeddingBag(matrix(g), ids(g, 5), nodes.BagOptions{}) },
		"index -9223372036854775808,": func(g *graph.Graph) *graph.Node {
			return nodes.ScatterAddElements(matrix(g), 0, ids(g, math.MinInt64), nodes.Zeros(g, array.Float32, 2, 2))
		},
		"length 3, at [1] of the lengths": func(g *graph.Graph) *graph.Node {
			return nodes.EmbeddingBag(matrix(g), ids(g, 0), nodes.BagOptions{Lengths: g.Const(array.Vector[int64](0, 3))})
		},
		"must be int32 or int64":          func(g *graph.Graph) *graph.Node { return nodes.Gather(matrix(g), 0, matrix(g)) },
		"updates must have shape [2 2 2]": func(g *graph.Graph) *graph.Node { return nodes.ScatterAdd(matrix(g), 0, ids(g, 0), matrix(g)) },
		"fit inside [3 2]": func(g *graph.Graph) *graph.Node {
			return nodes.GatherElements(matrix(g), 0, nodes.Zeros(g, array.Int64, 1, 3))
		},
		"cannot take 3 elements":   func(g *graph.Graph) *graph.Node { return list(nodes.TopK(matrix(g), 1, 3, nodes.Descending))[0] },
		"cannot be counted":        func(g *graph.Graph) *graph.Node { return nodes.Range(g, array.Float32, 0, 1, 0) },
		"uint8 cannot hold 256":    func(g *graph.Graph) *graph.Node { return nodes.Range(g, array.Uint8, 0, 257, 1) },
		"must not be negative":     func(g *graph.Graph) *graph.Node { return nodes.Tile(matrix(g), -1) },
		"past the limit":           func(g *graph.Graph) *graph.Node { return nodes.Tile(matrix(g), math.MaxInt) },
		"is past the limit":        pad(nodes.PadOptions{Before: []int{math.MaxInt}, Mode: nodes.PadWrap}),
		"equally many":             pad(nodes.PadOptions{Before: []int{1}, After: []int{1, 1}}),
		"remove more":              pad(nodes.PadOptions{Before: []int{-2}, After: []int{-1}}),
		"nothing to repeat":        pad(nodes.PadOptions{Before: []int{-2}, After: []int{1}, Mode: nodes.PadEdge}),
		"has 1 operands":           einsum("ij"),
		`"ijk" names 3`:            einsum("ij,ijk"),
		"an earlier operand has 2": einsum("ij,jk"),
		"sides of 3 and 2":         einsum("ii,jk"),
		"the character '.'":        einsum("i..,ij"),
		"which no operand has":     einsum("ij,ij->k"),
		"twice":                    einsum("ij,ij->ii"),
	}.check(t)
}
