//go:build !linux

package kernel

// Only Linux is asked.
func hasBFDOT() bool { return false }
