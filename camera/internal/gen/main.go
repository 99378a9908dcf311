// Command gen writes the assembly of package camera.
package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive,staticcheck // avo is a language, and meant to be read so
	. "github.com/mmcloughlin/avo/operand" //nolint:revive,staticcheck
	. "github.com/mmcloughlin/avo/reg"     //nolint:revive,staticcheck
)

// apply returns op(operands...) in a new register. Operands are in the order of Go's assembler: last first.
func apply(op func(...Op), operands ...Op) VecVirtual {
	result := YMM()
	op(append(operands, result)...)
	return result
}

// words returns a register of 16 words, which repeats the given ones.
func words(name string, values ...int16) VecVirtual {
	table := GLOBL(name, RODATA|NOPTR)
	for k := range 16 {
		DATA(2*k, I16(values[k%len(values)]))
	}
	return apply(VMOVUPS, table)
}

// picking returns the operand with which VPSHUFB widens these bytes to words.
func picking(name string, bytes ...int16) VecVirtual {
	for k := range bytes {
		bytes[k] |= -1 << 15 // which clears the high byte
	}
	return words(name, bytes...)
}

// Each half of a register holds one pixel: its raw neighbours channel by channel, or their weights.
func main() {
	const tapBytes, pixelBytes = 8, 6
	TEXT("resample8AVX2", NOSPLIT, "func(rectified *uint16, taps *byte, raw *uint16, rowBytes, pairs int)")
	Pragma("noescape")
	arg := func(name string) Register { return Load(Param(name), GP64()) }
	rectified, taps, upper, lower, pairs := arg("rectified"), arg("taps"), arg("raw"), arg("rowBytes"), arg("pairs")
	LEAQ(Mem{Base: upper, Index: lower, Scale: 1, Disp: -4}, lower) // so that its loads end with the second pixel

	pickAcross := picking("across", 4, 4, 4, 4, 4, 4, 4, 4, 12, 12, 12, 12, 12, 12, 12, 12)
	pickDown := picking("down", 5, 5, 5, 5, 5, 5, 5, 5, 13, 13, 13, 13, 13, 13, 13, 13)
	pickAbove, pickBelow := picking("above", 0, 6, 2, 8, 4, 10, 0, 0), picking("below", 4, 10, 6, 12, 8, 14, 0, 0)
	toRight, toLeft, left := words("toRight", -2, 2), words("toLeft", 2, 0), words("left", 256, 0)
	signs, half, rounding := words("signs", -1, 1), words("half", 32), words("rounding", 128, 0)
	secondBytesTwice := words("twice", 0x0101, 0x0505, 0x0909, 0)

	Label("loop")
	two := YMM()
	VBROADCASTI128(Mem{Base: taps}, two)
	across, down := apply(VPSHUFB, pickAcross, two), apply(VPSHUFB, pickDown, two)
	both := apply(VPSRLW, U8(6), apply(VPADDW, half, apply(VPMULLW, across, down)))
	belowWeights := apply(VPADDW, apply(VPMULLW, toLeft, down), apply(VPMULLW, signs, both))
	aboveWeights := apply(VPSUBW, belowWeights, apply(VPADDW, left, apply(VPMULLW, toRight, across)))

	corners := []Register{GP64(), GP64()}
	for k, corner := range corners {
		MOVLQZX(Mem{Base: taps, Disp: k * tapBytes}, corner)
		LEAQ(Mem{Base: corner, Index: corner, Scale: 2}, corner)
	}
	weighted := func(row Register, pick, weights VecVirtual) VecVirtual {
		pixels := YMM()
		VMOVDQU(Mem{Base: row, Index: corners[0], Scale: 2}, pixels.AsX())
		VINSERTI128(U8(1), Mem{Base: row, Index: corners[1], Scale: 2}, pixels, pixels)
		return apply(VPMADDWD, weights, apply(VPSHUFB, pick, pixels))
	}
	sums := apply(VPADDD, weighted(upper, pickAbove, aboveWeights), weighted(lower, pickBelow, belowWeights))
	result := apply(VPSHUFB, secondBytesTwice, apply(VPADDD, rounding, sums))
	VMOVQ(result.AsX(), Mem{Base: rectified})
	VEXTRACTI128(U8(1), result, result.AsX())
	VMOVQ(result.AsX(), Mem{Base: rectified, Disp: pixelBytes})

	ADDQ(U8(2*tapBytes), taps)
	ADDQ(U8(2*pixelBytes), rectified)
	DECQ(pairs)
	JNZ(LabelRef("loop"))
	VZEROUPPER()
	RET()
	Generate()
}
