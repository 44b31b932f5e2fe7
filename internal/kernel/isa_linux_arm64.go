package kernel

import (
	"slices"

	"golang.org/x/sys/unix"
)

func hasBFDOT() bool {
	const hwcap2, bf16 = 26, 1 << 14 // AT_HWCAP2 and HWCAP2_BF16 of Linux
	entries, _ := unix.Auxv()        // Without it there are none.
	return slices.ContainsFunc(entries, func(e [2]uintptr) bool { return e[0] == hwcap2 && e[1]&bf16 != 0 })
}
