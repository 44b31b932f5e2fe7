package compile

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

// sameKind reports whether a and b compute the same function of their operands.
func sameKind(a, b *graph.Node) bool {
	if a.Op() != b.Op() || !sameType(a, b) || !slices.EqualFunc(a.Inputs(), b.Inputs(), sameType) {
		return false
	}
	return a.Attrs() == b.Attrs() || a.Constant() != nil && a.Constant().Equal(b.Constant())
}

func sameType(a, b *graph.Node) bool { return a.Type().Equal(b.Type()) }

// kindsOf numbers the kinds of ops in the order they appear. A barrier is a kind of its own.
func kindsOf(ops []*graph.Node) []int32 {
	kinds := make([]int32, len(ops))
	firsts := map[uint64][]int32{} // the position of the first op of each kind
	for i, n := range ops {
		kinds[i] = int32(i)
		if isBarrier(n) || n.Attrs() != n.Attrs() { // attributes that hold a NaN equal nothing
			continue
		}
		hash := kindHash(n)
		if j := slices.IndexFunc(firsts[hash], func(first int32) bool { return sameKind(ops[first], n) }); j >= 0 {
			kinds[i] = firsts[hash][j]
		} else {
			firsts[hash] = append(firsts[hash], int32(i))
		}
	}
	return kinds
}

func isBarrier(n *graph.Node) bool { return n.HasEffect() || n.Op() == checkpointOp }

// hashedBytes is how much of a constant tells regions apart.
const hashedBytes = 64

// regionSet lets equal regions be one, so that they are lowered once and the
// ops that run them can match.
type regionSet struct{ byHash map[uint64][]*graph.Region }

func newRegionSet() regionSet { return regionSet{map[uint64][]*graph.Region{}} }

func (s regionSet) intern(r *graph.Region) *graph.Region {
	var hash uint64
	for _, n := range r.Nodes() {
		hash = mix(hash^kindHash(n), 0)
		if c := n.Constant(); c != nil {
			hash ^= maphash.Bytes(hashSeed, c.Bytes()[:min(len(c.Bytes()), hashedBytes)])
		}
		for _, in := range n.Inputs() {
			hash = mix(hash, in.ID())
		}
	}
	for _, known := range s.byHash[hash] {
		if sameRegion(known, r) {
			return known
		}
	}
	s.byHash[hash] = append(s.byHash[hash], r)
	return r
}

func sameRegion(a, b *graph.Region) bool {
	sameIDs := func(x, y []*graph.Node) bool {
		return slices.EqualFunc(x, y, func(m, n *graph.Node) bool { return m.ID() == n.ID() })
	}
	return sameIDs(a.Results(), b.Results()) && slices.EqualFunc(a.Nodes(), b.Nodes(), func(m, n *graph.Node) bool {
		return sameKind(m, n) && sameIDs(m.Inputs(), n.Inputs())
	})
}
