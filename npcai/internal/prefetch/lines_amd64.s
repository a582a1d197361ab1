#include "textflag.h"

// func lines(start, end uintptr)
TEXT ·lines(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ end+8(FP), BX

next:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JCS        next
	RET
