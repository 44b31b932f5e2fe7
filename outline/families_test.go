package outline_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/reprise-ml/reprise/outline"
)

const blockLength = 20

// repeatedBlock is copies of a chain with a shared weight on every fourth op and short skip edges.
func repeatedBlock(n int) []outline.Op {
	ops := make([]outline.Op, n)
	for i := range ops {
		switch offset := i % blockLength; offset % 4 {
		case 0:
			ops[i] = op(offset, i-1, -2-offset)
		case 3:
			ops[i] = op(offset, i-1, i-3)
		default:
			ops[i] = op(offset, i-1)
		}
	}
	return ops
}

// varyingEdge is repeatedBlock in which the last op of copy k also reads the op k+2 before it,
// so the edge starts somewhere else in every copy.
func varyingEdge(n int) []outline.Op {
	ops := repeatedBlock(n)
	for i := blockLength - 1; i < n; i += blockLength {
		ops[i].Inputs[1].Op = i - 2 - i/blockLength
	}
	return ops
}

// layers is steps of 12 layers of 50 ops, each layer with its own weights, and then the mirror
// image, in which each op also reads its forward twin.
func layers(n int) []outline.Op {
	const depth, width = 12, 50
	forward := n / (2 * depth * width) * depth * width
	var ops []outline.Op
	for i := range forward {
		if i%5 == 0 {
			ops = append(ops, op(i%width, i-1, -2-i%(depth*width)))
		} else {
			ops = append(ops, op(i%width, i-1))
		}
	}
	for twin := forward - 1; twin >= 0; twin-- {
		ops = append(ops, op(width+twin%width, len(ops)-1, twin))
	}
	return ops
}

// chain returns ops that each read the one before.
func chain(n int, kind func() int) []outline.Op {
	ops := make([]outline.Op, n)
	for i := range ops {
		ops[i] = op(kind(), i-1)
	}
	return ops
}

func oneKind(n int) []outline.Op { return chain(n, func() int { return 0 }) }

func randomKinds(n int) []outline.Op {
	rng := rand.New(rand.NewPCG(4, 4))
	return chain(n, func() int { return rng.IntN(4) })
}

// staircase is 0, 0 1, 0 1 2, and so on. Its matches nest as deeply as any can.
func staircase(n int) []outline.Op {
	kind, top := -1, 0
	return chain(n, func() int {
		if kind++; kind > top {
			kind, top = 0, top+1
		}
		return kind
	})
}

type family struct {
	name  string
	build func(n int) []outline.Op
	// reference is the better size that PopART's matcher or a trial of Re-Pair reached on a
	// schedule of this description, by the number of ops.
	reference map[int]int
}

var families = []family{
	{"block", repeatedBlock, map[int]int{10_000: 42, 100_000: 49, 1_000_000: 56}},
	{"layers", layers, map[int]int{19_200: 139}},
	{"random", randomKinds, map[int]int{10_000: 3297}},
	{"one-kind", oneKind, map[int]int{10_000: 31}},
	{"varying-edge", varyingEdge, map[int]int{1000: 52}},
	{"staircase", staircase, nil},
}

func TestSizesAreNearTheReference(t *testing.T) {
	for _, f := range families {
		for n, reference := range f.reference {
			size := outline.Size(n, mustFind(t, f.build(n), outline.Options{}))
			t.Logf("%s, %d ops: size %d, reference %d", f.name, n, size, reference)
			if float64(size) > 1.15*float64(reference) {
				t.Errorf("%s, %d ops: size %d is more than 15%% over %d", f.name, n, size, reference)
			}
		}
	}
}

func TestGuaranteesOnTheFamilies(t *testing.T) {
	for _, f := range families {
		t.Run(f.name, func(t *testing.T) { findVerified(t, f.build(2400), outline.Options{}) })
	}
}

func BenchmarkFind(b *testing.B) {
	for _, f := range families {
		for _, n := range []int{10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", f.name, n), func(b *testing.B) {
				ops := f.build(n)
				var matches []outline.Match
				for b.Loop() {
					matches = mustFind(b, ops, outline.Options{})
				}
				b.ReportMetric(float64(outline.Size(len(ops), matches)), "size")
			})
		}
	}
}
