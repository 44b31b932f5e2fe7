//go:build !amd64 && !arm64

package kernel

func vectorSets() []instructionSet { return nil }
