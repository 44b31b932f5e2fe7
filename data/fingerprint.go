package data

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data/internal/digest"
)

// Saved positions hold these checksums, so what goes into them must never change.

// identity returns a checksum of all that the order of the sequences rests on.
func (x *Index) identity() string {
	h := sha256.New()
	h.Write([]byte(x.Fingerprint))
	var buf []byte
	for _, c := range x.Chunks {
		buf = binary.AppendUvarint(buf[:0], uint64(c.Sequences))
		for _, n := range c.Lengths {
			buf = binary.AppendUvarint(buf, uint64(n))
		}
		h.Write(buf)
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// checksum extends sum by the elements of a.
func checksum(sum uint32, a *array.Array) uint32 {
	if a.DType() != array.String {
		return digest.Extend(sum, a.Bytes())
	}
	var buf []byte
	for _, s := range array.Data[string](a) {
		buf = append(binary.AppendUvarint(buf[:0], uint64(len(s))), s...)
		sum = digest.Extend(sum, buf)
	}
	return sum
}
