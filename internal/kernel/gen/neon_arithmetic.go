package main

import (
	"fmt"
	"math/bits"
	"strings"
)

// The words in this file and the next are those of the Arm Architecture
// Reference Manual for 128-bit vectors, with the fields for registers and sizes zero.

const sizeField, shiftField = 22, 16

func (m arm) register(x op) vector { return m.target().register(x) }

// arranged returns the format of a register that holds so many elements of a size.
func arranged(lanes, size int) string {
	return fmt.Sprintf("v%%d.%d%s", lanes, strings.ToLower(sizeLetters[size]))
}

// alike returns the syntax of an instruction whose operands are all whole vectors of elements of a size.
func alike(name string, size, operands int) string {
	register := arranged(groupBytes/size, size)
	return name + " " + strings.Repeat(register+", ", operands-1) + register
}

func sizeCode(size int) uint32 { return uint32(bits.TrailingZeros(uint(size))) << sizeField }

// apply emits an instruction, after loading those of its sources that are not in registers.
func (m arm) apply(e encoding, dst vector, sources ...op) vector {
	registers := make([]op, len(sources))
	for i, x := range sources {
		registers[i] = m.register(x)
	}
	m.encode(e, dst, registers...)
	return dst
}

func (m arm) result(syntax string, word uint32, sources ...op) vector {
	return m.apply(a64(syntax, word, writes), m.vector(), sources...)
}

func (m arm) floatEncoding(name string, word uint32, first effect, operands int) encoding {
	return a64(alike(name, m.size, operands), word|uint32(m.precision())<<sizeField, first)
}

func (m arm) onFloats(name string, word uint32, sources ...op) vector {
	return m.apply(m.floatEncoding(name, word, writes, 1+len(sources)), m.vector(), sources...)
}

func (m arm) onIntegers(name string, word uint32, size int, x, y op) vector {
	return m.result(alike(name, size, 3), word|sizeCode(size), x, y)
}

func (m arm) onBits(name string, word uint32, sources ...op) vector {
	return m.result(alike(name, 1, 1+len(sources)), word, sources...)
}

func (m arm) assign(dst vector, x op) {
	switch x := x.(type) {
	case constant:
		if x == 0 {
			m.encode(a64("movi v%d.2d, #0x0", 0x6f00e400, writes), dst)
		} else {
			m.loadLow(dst, m.table(m.repeated(x, groupBytes)), groupBytes)
		}
	case mem:
		m.loadLow(dst, x, groupBytes)
	default:
		m.line("VMOV V%[2]d.B16, V%[1]d.B16", writes, dst, x)
		m.moves[m.last()] = true
	}
}

func (m arm) add(x, y op) vector { return m.onFloats("fadd", faddWord, x, y) }
func (m arm) sub(x, y op) vector { return m.onFloats("fsub", 0x4ea0d400, x, y) }
func (m arm) mul(x, y op) vector { return m.onFloats("fmul", 0x6e20dc00, x, y) }
func (m arm) div(x, y op) vector { return m.onFloats("fdiv", 0x6e20fc00, x, y) }
func (m arm) sqrt(x op) vector   { return m.onFloats("fsqrt", 0x6ea1f800, x) }
func (m arm) neg(x op) vector    { return m.onFloats("fneg", 0x6ea0f800, x) }
func (m arm) abs(x op) vector    { return m.onFloats("fabs", 0x4ea0f800, x) }

const faddWord = 0x4e20d400

func (m arm) round(x op, mode rounding) vector {
	switch mode {
	case toEven:
		return m.onFloats("frintn", 0x4e218800, x)
	case down:
		return m.onFloats("frintm", 0x4e219800, x)
	case up:
		return m.onFloats("frintp", 0x4ea18800, x)
	default:
		return m.onFloats("frintz", 0x4ea19800, x)
	}
}

func (m arm) fma(x, y, z op) vector {
	sum := m.target().copy(z)
	m.addProduct(sum, x, y)
	return sum
}

func (m arm) subProduct(z, x, y op) vector {
	return m.apply(m.floatEncoding("fmls", 0x4ea0cc00, updates, 3), m.target().copy(z), x, y)
}

func (m arm) addProduct(sum vector, x, y op) {
	m.apply(m.floatEncoding("fmla", 0x4e20cc00, updates, 3), sum, x, y)
}

func (m arm) addTo(sum vector, x op) {
	m.apply(m.floatEncoding("fadd", faddWord, writes, 3), sum, sum, x)
}

func (m arm) max(x, y op) vector            { return m.onFloats("fmax", 0x4e20f400, x, y) }
func (m arm) min(x, y op) vector            { return m.onFloats("fmin", 0x4ea0f400, x, y) }
func (m arm) raised(x, y op) vector         { return m.max(x, y) }
func (m arm) lowered(x, y op) vector        { return m.min(x, y) }
func (m arm) maxMagnitude(x, y op) vector   { return m.max(x, y) }
func (m arm) maxSkippingNaN(x, y op) vector { return m.onFloats("fmaxnm", 0x4e20c400, x, y) }
func (m arm) minSkippingNaN(x, y op) vector { return m.onFloats("fminnm", 0x4ea0c400, x, y) }

func (m arm) and(x, y op) vector { return m.onBits("and", 0x4e201c00, x, y) }
func (m arm) or(x, y op) vector  { return m.onBits("orr", 0x4ea01c00, x, y) }
func (m arm) xor(x, y op) vector { return m.onBits("eor", 0x6e201c00, x, y) }

func (m arm) addIntegers(x, y op) vector { return m.onIntegers("add", 0x4e208400, m.size, x, y) }
func (m arm) subIntegers(x, y op) vector { return m.onIntegers("sub", 0x6e208400, m.size, x, y) }

func (m arm) shiftLeft(x op, bits int) vector {
	return m.result(fmt.Sprint(alike("shl", m.size, 2), ", #", bits), 0x4f005400|uint32(8*m.size+bits)<<shiftField, x)
}

func (m arm) shiftRight(x op, bits int) vector {
	return m.result(fmt.Sprint(alike("ushr", m.size, 2), ", #", bits), 0x6f000400|uint32(16*m.size-bits)<<shiftField, x)
}

func (m arm) toFloat(x op) vector   { return m.onFloats("scvtf", 0x4e21d800, x) }
func (m arm) toInteger(x op) vector { return m.onFloats("fcvtzs", 0x4ea1b800, x) }
