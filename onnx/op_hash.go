package onnx

import (
	endian "encoding/binary"
	"math/bits"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

// scikit-learn's FeatureHasher and HashingVectorizer are written with this operator.
func init() {
	register(microsoft, table{"MurmurHash3": one("X!", "positive seed", hashElements).cutting().giving(hashType)})
}

func hashType(n *Node, _ int) proto.DataType {
	if n.Int("positive", 1) == 1 {
		return proto.TypeNamed("uint32")
	}
	return proto.TypeOf(array.Int32)
}

func hashElements(n *Node) *graph.Node {
	a, seed := n.Constant(0), uint32(n.Int("seed", 0))
	if a == nil {
		return nil
	}
	if n.elem(0).IsWidened() {
		return n.lack("of " + n.elem(0).String())
	}
	hashes := make([]int64, a.Size())
	for i := range hashes {
		if size := a.DType().Size(); a.DType() == array.String {
			hashes[i] = int64(murmur3([]byte(array.Data[string](a)[i]), seed))
		} else {
			hashes[i] = int64(murmur3(a.Bytes()[i*size:][:size], seed))
		}
	}
	return cast(shapedLike(n, hashes), hashType(n, 0).DType())
}

// murmur3 is MurmurHash3_x86_32.
func murmur3(data []byte, seed uint32) uint32 {
	scrambled := func(word []byte) uint32 {
		return bits.RotateLeft32(endian.LittleEndian.Uint32(word)*0xcc9e2d51, 15) * 0x1b873593
	}
	hash, rest := seed, data
	for ; len(rest) >= 4; rest = rest[4:] {
		hash = bits.RotateLeft32(hash^scrambled(rest), 13)*5 + 0xe6546b64
	}
	var tail [4]byte
	copy(tail[:], rest)
	hash ^= scrambled(tail[:]) ^ uint32(len(data))
	hash = (hash ^ hash>>16) * 0x85ebca6b
	hash = (hash ^ hash>>13) * 0xc2b2ae35
	return hash ^ hash>>16
}
