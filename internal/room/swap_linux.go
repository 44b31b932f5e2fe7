package room

import "syscall"

// withSwap also keeps to the limit of ulimit -v.
func withSwap(memory uint64) uint64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) == nil {
		memory += uint64(info.Totalswap) * uint64(info.Unit) //nolint:unconvert // The field is narrower on 32-bit systems.
	}
	var addresses syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &addresses) == nil {
		memory = min(memory, addresses.Cur)
	}
	return memory
}
