package ir

import (
	"hash/maphash"
	"slices"

	"github.com/reprise-ml/reprise/graph"
)

// hashSeed varies between processes, so hashes only ever pick candidates for
// an exact comparison.
var hashSeed = maphash.MakeSeed()

func mix(hash uint64, value int) uint64 {
	hash = (hash ^ uint64(value)) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

func mixType(hash uint64, t graph.Type) uint64 {
	hash = mix(hash, int(t.DType)<<32|len(t.Shape))
	for _, length := range t.Shape {
		hash = mix(hash, length)
	}
	return hash
}

// kindHash is equal for nodes of the same kind.
func kindHash(n *graph.Node) uint64 {
	hash := maphash.Comparable(hashSeed, n.Op())
	if n.Attrs() != nil && n.Constant() == nil {
		hash ^= maphash.Comparable(hashSeed, n.Attrs())
	}
	for _, in := range n.Inputs() {
		hash = mixType(hash, in.Type())
	}
	return mixType(hash, n.Type())
}

// SameKind reports whether a and b compute the same function of their operands.
func SameKind(a, b *graph.Node) bool {
	if a.Op() != b.Op() || a.FullPrecision() != b.FullPrecision() || !SameType(a, b) || !slices.EqualFunc(a.Inputs(), b.Inputs(), SameType) {
		return false
	}
	return a.Attrs() == b.Attrs() || a.Constant() != nil && a.Constant().Equal(b.Constant())
}

// SameType reports whether a and b have one element type and shape.
func SameType(a, b *graph.Node) bool { return a.Type().Equal(b.Type()) }

// KindsOf numbers the kinds of ops in the order they appear. A barrier is a kind of its own.
func KindsOf(ops []*graph.Node) []int32 {
	kinds := make([]int32, len(ops))
	firsts := map[uint64][]int32{} // the position of the first op of each kind
	for i, n := range ops {
		kinds[i] = int32(i)
		if IsBarrier(n) || n.Attrs() != n.Attrs() { // attributes that hold a NaN equal nothing
			continue
		}
		hash := kindHash(n)
		if j := slices.IndexFunc(firsts[hash], func(first int32) bool { return SameKind(ops[first], n) }); j >= 0 {
			kinds[i] = firsts[hash][j]
		} else {
			firsts[hash] = append(firsts[hash], int32(i))
		}
	}
	return kinds
}

// IsBarrier reports whether no repeat may hold n.
func IsBarrier(n *graph.Node) bool { return n.HasEffect() || n.Op() == Checkpoint }
