package main

import (
	bytesorder "encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// An encoding describes an instruction that Go's assembler lacks, whose operands
// are all vector registers. The generator writes its bytes, and after them a
// comment that TestEncodings compares with what GNU objdump makes of the bytes.
type encoding struct {
	syntax string // as objdump prints it; the arguments are the operands' numbers, destination first
	effect effect
	bytes  func(registers []int) []byte
}

// encode emits an instruction that Go's assembler lacks.
func (r *routine) encode(e encoding, dst vector, sources ...op) {
	r.spell(func(registers []any) string { return e.line(r.set.arch, registers) }, e.effect, append([]op{dst}, sources...)...)
}

func (e encoding) line(arch string, registers []any) string {
	numbers := make([]int, len(registers))
	for i, n := range registers {
		numbers[i] = n.(int)
	}
	var directives []string
	for word := range slices.Chunk(e.bytes(numbers), 4) {
		if len(word) == 4 {
			directives = append(directives, fmt.Sprintf("%s $0x%08x", fourBytes[arch], bytesorder.LittleEndian.Uint32(word)))
			continue
		}
		for _, b := range word {
			directives = append(directives, fmt.Sprintf("BYTE $0x%02x", b))
		}
	}
	return strings.Join(directives, "; ") + " // " + fmt.Sprintf(e.syntax, registers...)
}

var fourBytes = map[string]string{"amd64": "LONG", "arm64": "WORD"}

// a64 returns an arm64 instruction from its word with the registers zero. They
// go in the fields Rd, Rn and Rm, in that order.
func a64(syntax string, word uint32, first effect) encoding {
	return encoding{syntax, first, func(registers []int) []byte {
		filled := word
		for i, n := range registers {
			filled |= uint32(n) << [...]int{0, 5, 16}[i]
		}
		return bytesorder.LittleEndian.AppendUint32(nil, filled)
	}}
}

// An x86Opcode is an instruction on three vector registers, with the fields
// that Intel's manual gives as in "EVEX.512.F3.0F38.W0 52 /r".
type x86Opcode struct {
	name                     string
	prefix, space, w, opcode byte
	effect                   effect
}

// The values of prefix and space.
const (
	prefix66, prefixF3, prefixF2 = 1, 2, 3
	space0F38                    = 2
)

// The instructions on narrow numbers.
var (
	vdpbf16ps      = x86Opcode{"vdpbf16ps", prefixF3, space0F38, 0, 0x52, updates}
	vcvtne2ps2bf16 = x86Opcode{"vcvtne2ps2bf16", prefixF2, space0F38, 0, 0x72, writes}
	vpdpbusd       = x86Opcode{"vpdpbusd", prefix66, space0F38, 0, 0x50, updates}

	bfdot = a64("bfdot v%d.4s, v%d.8h, v%d.8h", 0x6e40fc00, updates)
	sdot  = a64("sdot v%d.4s, v%d.16b, v%d.16b", 0x4e809400, updates)
)

// vex returns the form for 256-bit vectors, which reaches the 16 registers of
// AVX2. objdump marks it, in an instruction that had an EVEX form first.
func (o x86Opcode) vex() encoding {
	const length256 = 1 << 2
	return encoding{"{vex} " + o.syntax("ymm"), o.effect, func(n []int) []byte {
		dst, a, b := n[0], n[1], n[2]
		return []byte{
			0xc4, inverted(dst, 3)<<7 | 1<<6 | inverted(b, 3)<<5 | o.space,
			o.w<<7 | byte(^a&15)<<3 | length256 | o.prefix,
			o.opcode, twoRegisters(dst, b),
		}
	}}
}

// evex returns the form for 512-bit vectors, without a mask.
func (o x86Opcode) evex() encoding {
	const length512 = 2 << 5
	return encoding{o.syntax("zmm"), o.effect, func(n []int) []byte {
		dst, a, b := n[0], n[1], n[2]
		return []byte{
			0x62, inverted(dst, 3)<<7 | inverted(b, 4)<<6 | inverted(b, 3)<<5 | inverted(dst, 4)<<4 | o.space,
			o.w<<7 | byte(^a&15)<<3 | 1<<2 | o.prefix,
			length512 | inverted(a, 4)<<3,
			o.opcode, twoRegisters(dst, b),
		}
	}}
}

func (o x86Opcode) syntax(register string) string {
	return o.name + strings.ReplaceAll(" %%R%[3]d,%%R%[2]d,%%R%[1]d", "R", register)
}

func inverted(n, bit int) byte { return byte(^n >> bit & 1) }

// twoRegisters returns a ModR/M byte.
func twoRegisters(reg, rm int) byte { return byte(0b11<<6 | reg&7<<3 | rm&7) }
