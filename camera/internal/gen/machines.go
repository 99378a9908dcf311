package main

// amd64 uses the lower halves of AVX2's registers, since gathering the bytes takes most of the time.
type amd64 struct{ listing }

func (m *amd64) begin(kernel string) {
	m.start(kernel, "MOVQ", "DI", "SI", "BX", "R8", "R9", "CX")
	m.emit("VMOVDQU channels<>(SB), X3; VPXOR X6, X6, X6; MOVL $128, AX; VMOVD AX, X7; VPBROADCASTD X7, X7")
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

func (m *amd64) groupChannels() { m.emit("VPSHUFB X3, X0, X0") }

func (m *amd64) loadWeights(pixel, pixels int) {
	if pixels == 1 {
		m.emit("VMOVDDUP %d(BX), X1; VMOVDQA X1, X2", 8*pixel)
	} else {
		m.emit("VMOVDQU (BX), X1; VMOVDQU 16(BX), X2")
	}
}

func (m *amd64) blend(offset int) {
	m.emit("VPUNPCKLBW X6, X0, X4; VPUNPCKHBW X6, X0, X5; VPMADDWD X1, X4, X4; VPMADDWD X2, X5, X5; VPHADDD X5, X4, X0")
	m.emit("VPADDD X7, X0, X0; VPSRLD $8, X0, X0; VPACKUSDW X0, X0, X0; VPACKUSWB X0, X0, X0; VMOVD X0, %d(DI)", offset)
}

func (m *amd64) end(channels int) {
	m.emit("ADDQ $16, SI; ADDQ $32, BX; ADDQ $%d, DI; DECQ CX; JNZ loop; RET", 4*channels)
}

// arm64 is NEON.
type arm64 struct{ listing }

func (m *arm64) begin(kernel string) {
	m.start(kernel, "MOVD", "R0", "R1", "R2", "R3", "R4", "R5")
	m.emit("MOVD $channels<>(SB), R6; VLD1 (R6), [V3.B16]; ADD R3, R4")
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

func (m *arm64) groupChannels() { m.emit("VTBL V3.B16, [V0.B16], V0.B16") }

func (m *arm64) loadWeights(_, pixels int) {
	if pixels == 1 {
		m.emit("VLD1R.P 8(R2), [V1.D2]; VMOV V1.B16, V2.B16")
	} else {
		m.emit("VLD1.P 32(R2), [V1.H8, V2.H8]")
	}
}

// blend has three instructions that Go's assembler lacks.
func (m *arm64) blend(offset int) {
	m.emit("VUXTL V0.B8, V4.H8; VUXTL2 V0.B16, V5.H8")
	m.emit("WORD $0x4e619c84 // MUL V4.8H, V4.8H, V1.8H; WORD $0x4e629ca5 // MUL V5.8H, V5.8H, V2.8H")
	m.emit("VADDP V5.H8, V4.H8, V4.H8; VADDP V4.H8, V4.H8, V4.H8")
	m.emit("WORD $0x0f088c84 // RSHRN V4.8B, V4.8H, #8; FMOVS F4, %d(R0)", offset)
}

func (m *arm64) end(channels int) {
	m.emit("ADD $16, R1; ADD $%d, R0; SUB $1, R5; CBNZ R5, loop; RET", 4*channels)
}
