#include "textflag.h"

// func processorSignature() uint32
TEXT ·processorSignature(SB), NOSPLIT, $0-4
	MOVL $1, AX
	XORL CX, CX
	CPUID
	MOVL AX, ret+0(FP)
	RET
