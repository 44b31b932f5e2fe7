//go:build !linux

package room

// withSwap allows for a swap file that grows on demand, as on macOS and Windows.
func withSwap(memory uint64) uint64 { return 2 * memory }
