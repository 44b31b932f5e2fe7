package kernel

import "golang.org/x/sys/cpu"

func vectorSets() []instructionSet {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || !cpu.X86.HasBMI1 || !cpu.X86.HasF16C {
		return nil
	}
	// A block of b takes half of a typical second-level cache: 512 KB on CPUs
	// that stop at AVX2, and 1 MB on those with AVX-512.
	avx2 := instructionSet{"avx2", avx2F32.withBlocks(256, 256), avx2F64.withBlocks(256, 128), &avx2Loops}
	avx512 := instructionSet{"avx512", avx512F32.withBlocks(512, 256), avx512F64.withBlocks(256, 256), &avx512Loops}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL {
		return []instructionSet{avx512, avx2}
	}
	return []instructionSet{avx2}
}
