// Package digest holds the checksums that tell data sets apart. Saved positions
// hold their results, so they must never change.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
)

// Of returns a short checksum of the formatted text.
func Of(format string, args ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, format, args...))
	return hex.EncodeToString(sum[:8])
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Extend returns the CRC of content, going on from sum, which starts as 0.
func Extend(sum uint32, content []byte) uint32 { return crc32.Update(sum, castagnoli, content) }
