package raw

import "golang.org/x/sys/unix"

const hasHugePages = true

// adviseHuge asks for huge pages. It is only advice, so a refusal changes nothing.
func adviseHuge(block []byte) { _ = unix.Madvise(block, unix.MADV_HUGEPAGE) }
