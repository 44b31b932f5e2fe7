package kernel

// Go requires NEON of every arm64 CPU.
func vectorSets() []instructionSet {
	return []instructionSet{{"neon", neonF32.withBlocks(256, 256), neonF64.withBlocks(256, 128), &neonLoops}}
}
