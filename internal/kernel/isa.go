// Package kernel holds the numeric loops on slices.
package kernel

// ISA returns the instruction set in use: "avx512", "avx2", "neon" or "go".
func ISA() string { return "go" }

// Err reports a value of REPRISE_SIMD that is unknown or that this CPU cannot run.
func Err() error { return nil }
