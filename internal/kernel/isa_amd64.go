package kernel

import "golang.org/x/sys/cpu"

func vectorSets() []instructionSet {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || !cpu.X86.HasBMI1 || !cpu.X86.HasF16C {
		return nil
	}
	// A block of b takes half of a typical second-level cache: 512 KB on CPUs
	// that stop at AVX2, and 1 MB on those with AVX-512.
	avx2 := instructionSet{name: "avx2", float32: avx2F32.withBlocks(256, 256), float64: avx2F64.withBlocks(256, 128), loops: &avx2Loops}
	avx512 := instructionSet{name: "avx512", float32: avx512F32.withBlocks(512, 256), float64: avx512F64.withBlocks(256, 256), loops: &avx512Loops}
	avx2.quads = avx2Quads.forWords(avx2.float32)
	if hasOneIntegerMultiplier() { // Its tiles take at most 256 steps, as a block has.
		avx2.quads = avx2SplitQuads.forWords(avx2.float32)
	}
	if cpu.X86.HasAVXVNNI {
		avx2.quads = avx2VNNIQuads.forWords(avx2.float32)
	}
	if cpu.X86.HasAVX512VNNI { // Without it, AVX-512's floats are about as fast as AVX2's integers.
		avx512.quads = avx512Quads.forWords(avx512.float32)
	}
	if cpu.X86.HasAVX512BF16 {
		avx512.pairs, avx512.loops = avx512Pairs.forWords(avx512.float32), new(avx512Loops)
		avx512.loops[ofFloat32][opToBFloat16] = avx512Pairs.toBFloat16
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL {
		return []instructionSet{avx512, avx2}
	}
	return []instructionSet{avx2}
}

// hasOneIntegerMultiplier reports Zen 1 and Zen 2, which are family 17h, and Hygon's copy. Intel uses neither number.
func hasOneIntegerMultiplier() bool {
	signature := processorSignature()
	family := signature>>8&0xf + signature>>20&0xff
	return family == 0x17 || family == 0x18
}

// processorSignature returns EAX of CPUID's leaf 1, which package cpu does not give.
func processorSignature() uint32
