package main

import "fmt"

// amd64 uses the lower halves of AVX2's registers, since gathering the bytes takes most of the time.
type amd64 struct{ listing }

func (m *amd64) begin(kernel string) {
	m.start(kernel, "MOVQ", "DI", "SI", "BX", "R8", "R9", "CX")
	m.emit("VMOVDQU orders%s<>(SB), X3; VMOVDQU orders%[1]s<>+16(SB), X4; VMOVDQU orders%[1]s<>+32(SB), X5", kernel)
	// VPMADDUBSW takes signed bytes, so 128 is taken from each, and given back with the rounding.
	m.emit("MOVL $0x80808080, AX; VMOVD AX, X6; VPBROADCASTD X6, X6")
	m.emit("MOVL $%d, AX; VMOVD AX, X7; VPBROADCASTD X7, X7", 128<<14+1<<13)
	m.emit("ADDQ R8, R9")
	m.WriteString("loop:\n")
}

func (m *amd64) locate(pixel, channels int) {
	m.emit("MOVL %d(SI), AX", 4*pixel)
	if channels == 3 {
		m.emit("LEAQ (AX)(AX*2), AX")
	}
}

func (m *amd64) insert(row, offset, size, lane int) {
	rest := "X0"
	if lane == 0 {
		rest = "X6" // so that a pixel does not wait for the last one
	}
	m.emit("VPINSR%s $%d, %d(R%d)(AX*1), %s, X0", map[int]string{2: "W", 8: "Q"}[size], lane, offset, 8+row, rest)
}

func (m *amd64) loadWeights(pixel, pixels int) {
	m.emit("%s %d(BX), X1", map[int]string{1: "VMOVD", 4: "VMOVDQU"}[pixels], 4*pixel)
}

func (m *amd64) blend(offset int) {
	m.emit("VPSHUFB X3, X0, X0; VPSHUFB X5, X1, X2; VPSHUFB X4, X1, X1")
	m.emit("VPXOR X6, X0, X0; VPMADDUBSW X0, X1, X0; VPMADDWD X2, X0, X0")
	m.emit("VPADDD X7, X0, X0; VPSRLD $14, X0, X0; VPACKUSDW X0, X0, X0; VPACKUSWB X0, X0, X0; VMOVD X0, %d(DI)", offset)
}

func (m *amd64) end(channels int) {
	m.emit("ADDQ $16, SI; ADDQ $16, BX; ADDQ $%d, DI; DECQ CX; JNZ loop; RET", 4*channels)
}

// arm64 is NEON.
type arm64 struct{ listing }

func (m *arm64) begin(kernel string) {
	m.start(kernel, "MOVD", "R0", "R1", "R2", "R3", "R4", "R5")
	m.emit("MOVD $orders%s<>(SB), R6; VLD1 (R6), [V3.B16, V4.B16, V5.B16]; ADD R3, R4", kernel)
	m.WriteString("loop:\n")
}

func (m *arm64) locate(pixel, channels int) {
	m.emit("MOVWU %d(R1), R6", 4*pixel)
	if channels == 3 {
		m.emit("ADD R6<<1, R6")
	}
}

func (m *arm64) insert(row, offset, size, lane int) {
	m.emit("ADD R6, R%d, R7", 3+row)
	if offset != 0 {
		m.emit("SUB $%d, R7", -offset)
	}
	if lane == 0 { // so that a pixel does not wait for the last one
		m.emit("VMOVI $0, V0.B16")
	}
	m.emit("VLD1 (R7), V0.%s[%d]", map[int]string{2: "H", 8: "D"}[size], lane)
}

func (m *arm64) loadWeights(pixel, pixels int) {
	m.emit("%s %d(R2), F1", map[int]string{1: "FMOVS", 4: "FMOVQ"}[pixels], 4*pixel)
}

// word adds an instruction that Go's assembler lacks, with its three registers in the order of Arm's manual.
func (m *arm64) word(name string, bits, d, n, o int) {
	m.emit("WORD $0x%08x // %s", bits|o<<16|n<<5|d, fmt.Sprintf(name, d, n, o))
}

func (m *arm64) blend(offset int) {
	m.emit("VTBL V3.B16, [V0.B16], V0.B16; VTBL V5.B16, [V1.B16], V2.B16; VTBL V4.B16, [V1.B16], V1.B16")
	m.word("UMULL V%d.8H, V%d.8B, V%d.8B", 0x2e20c000, 6, 0, 1)
	m.word("UMULL2 V%d.8H, V%d.16B, V%d.16B", 0x6e20c000, 7, 0, 1)
	m.emit("VADDP V7.H8, V6.H8, V1.H8")
	m.word("UMULL V%d.4S, V%d.4H, V%d.4H", 0x2e60c000, 6, 1, 2)
	m.word("UMULL2 V%d.4S, V%d.8H, V%d.8H", 0x6e60c000, 7, 1, 2)
	m.emit("VADDP V7.S4, V6.S4, V6.S4")
	m.word("RSHRN V%d.4H, V%[2]d.4S, #14", 0x0f128c00, 6, 6, 0)
	m.emit("VUZP1 V6.B8, V6.B8, V6.B8; VMOV V6.S[0], R7; MOVW R7, %d(R0)", offset)
}

func (m *arm64) end(channels int) {
	m.emit("ADD $16, R1; ADD $16, R2; ADD $%d, R0; SUB $1, R5; CBNZ R5, loop; RET", 4*channels)
}
