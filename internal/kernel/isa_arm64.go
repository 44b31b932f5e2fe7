package kernel

import "golang.org/x/sys/cpu"

// Go requires NEON of every arm64 CPU.
func vectorSets() []instructionSet {
	neon := instructionSet{name: "neon", float32: neonF32.withBlocks(256, 256), float64: neonF64.withBlocks(256, 128), loops: &neonLoops}
	if hasBFDOT() {
		neon.pairs = neonPairs.forWords(neon.float32)
	}
	if cpu.ARM64.HasASIMDDP {
		neon.quads = neonQuads.forWords(neon.float32)
	}
	return []instructionSet{neon}
}
