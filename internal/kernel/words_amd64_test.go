package kernel

import "golang.org/x/sys/cpu"

// otherWords returns the engines that this CPU can run beside those that the active set has chosen.
func otherWords() (others []wordsCase) {
	switch floats := active.float32; active.name {
	case "avx512":
		others = append(others, wordsCase{"stand-in", avx512PairsStandIn.forWords(floats), nil, 0})
	case "avx2":
		others = append(others, wordsCase{"without VNNI", nil, avx2Quads.forWords(floats), 63}, wordsCase{"split", nil, avx2SplitQuads.forWords(floats), 63})
		if cpu.X86.HasAVX512VNNI && cpu.X86.HasAVX512VL {
			others = append(others, wordsCase{"stand-in", nil, avx2VNNIQuadsStandIn.forWords(floats), 127})
		}
	}
	return others
}

func activeLevels() float32 {
	if active.name == "avx2" && !cpu.X86.HasAVXVNNI {
		return 63
	}
	return 127
}
