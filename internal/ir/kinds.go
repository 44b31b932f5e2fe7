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

// FamilyHash is equal for nodes of the same family.
func FamilyHash(n *graph.Node) uint64 {
	hash := maphash.Comparable(hashSeed, n.Op())
	for _, in := range n.Inputs() {
		hash = mixType(hash, in.Type())
	}
	return mixType(hash, n.Type())
}

// kindHash is equal for nodes of the same kind.
func kindHash(n *graph.Node) uint64 {
	if n.Attrs() == nil || n.Constant() != nil {
		return FamilyHash(n)
	}
	return FamilyHash(n) ^ maphash.Comparable(hashSeed, n.Attrs())
}

// SameFamily reports whether a and b apply one op to the same types, with any attributes.
func SameFamily(a, b *graph.Node) bool {
	return a.Op() == b.Op() && a.FullPrecision() == b.FullPrecision() &&
		slices.EqualFunc(a.Outputs(), b.Outputs(), SameType) && slices.EqualFunc(a.Inputs(), b.Inputs(), SameType)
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

// KindsOf gives each op the position of the first of its kind. A barrier is a kind of its own.
func KindsOf(ops []*graph.Node) []int32 { return Classify(ops, kindHash, SameKind) }

// Classify gives each op the position of the first that is the same. Those must have equal hashes.
func Classify(ops []*graph.Node, hashOf func(*graph.Node) uint64, same func(a, b *graph.Node) bool) []int32 {
	classes := make([]int32, len(ops))
	firsts := map[uint64][]int32{}
	for i, n := range ops {
		classes[i] = int32(i)
		if IsBarrier(n) {
			continue
		}
		hash := hashOf(n) // Attributes that hold a NaN equal nothing, and hash at random.
		if j := slices.IndexFunc(firsts[hash], func(first int32) bool { return same(ops[first], n) }); j >= 0 {
			classes[i] = firsts[hash][j]
		} else {
			firsts[hash] = append(firsts[hash], int32(i))
		}
	}
	return classes
}

// IsBarrier reports whether no repeat may hold n.
func IsBarrier(n *graph.Node) bool { return n.Op() == Checkpoint }
