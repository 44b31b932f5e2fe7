package data

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"

	"github.com/reprise-ml/reprise/array"
)

// Saved positions hold these checksums, so what goes into them must never change.

// digest returns a short checksum of the formatted text.
func digest(format string, args ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, format, args...))
	return hex.EncodeToString(sum[:8])
}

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

// fingerprint identifies a text by the checksums of its chunks, and the records left out.
func (t *textIndex) fingerprint() string {
	var spans []byte
	for _, s := range t.Spans {
		spans = fmt.Appendf(spans, "%d %d %08x,", s.Offset, s.Size, s.Sum)
	}
	return digest("%s %d", spans, t.Skipped)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum extends sum by the elements of a.
func checksum(sum uint32, a *array.Array) uint32 {
	if a.DType() != array.String {
		return crc32.Update(sum, castagnoli, a.Bytes())
	}
	var buf []byte
	for _, s := range array.Data[string](a) {
		buf = append(binary.AppendUvarint(buf[:0], uint64(len(s))), s...)
		sum = crc32.Update(sum, castagnoli, buf)
	}
	return sum
}
