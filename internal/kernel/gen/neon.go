package main

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// arm is the machine of NEON. avo does not know arm64, so it spells out each
// instruction: control, loads and stores for Go's assembler, and all that works
// on lanes as bytes. This file has its control.
type arm struct {
	*routine
	pool reg.Register // the address of the file's tables
}

const poolSymbol = "tables"

func newARM(r *routine) arm { return arm{r, r.code.GP64()} }

func (m arm) target() target { return target{m.routine, m} }

// line emits an instruction for Go's assembler. The format takes the numbers of the operands.
func (m arm) line(format string, first effect, operands ...op) {
	m.spell(func(registers []any) string { return fmt.Sprintf(format, registers...) }, first, operands...)
}

// access emits an instruction on a register and memory, for which its format has an @.
func (m arm) access(format string, first effect, register op, where mem) {
	if where.Base == reg.FramePointer {
		m.line(strings.Replace(format, "@", where.Asm(), 1), first, register)
		return
	}
	base := m.unindexed(where)
	where.Base, where.Index = nil, nil
	m.line(strings.Replace(format, "@", where.Asm()+"(R%[2]d)", 1), first, register, base)
}

// unindexed returns a register with the address, less its displacement.
func (m arm) unindexed(where mem) reg.Register {
	if where.Index == nil {
		return where.Base
	}
	sum := m.code.GP64()
	m.line(fmt.Sprintf("ADD R%%[3]d<<%d, R%%[2]d, R%%[1]d", bits.TrailingZeros8(where.Scale)), writes, sum, where.Base, where.Index)
	return sum
}

// pointer returns a register with the address, which must not be changed.
func (m arm) pointer(where mem) reg.Register {
	base := m.unindexed(where)
	offset := fmt.Sprint(where.Disp)
	if field := where.Symbol.Name; field != "" {
		offset = fmt.Sprintf("(%s%+d)", field, where.Disp)
	} else if where.Disp == 0 {
		return base
	}
	sum := m.code.GP64()
	m.line("ADD $"+offset+", R%[2]d, R%[1]d", writes, sum, base)
	return sum
}

// general returns x in a general register, which is x itself if it is one.
func (m arm) general(x op) op {
	if operand.IsRegister(x) {
		return x
	}
	return m.integer(x)
}

func (m arm) integer(from op) reg.Register {
	r := m.code.GP64()
	switch from := from.(type) {
	case mem:
		m.access("MOVD @, R%[1]d", writes, r, from)
	case operand.I32:
		m.line(fmt.Sprintf("MOVD $%d, R%%d", from), writes, r)
	default:
		m.line("MOVD R%[2]d, R%[1]d", writes, r, from)
		m.moves[m.last()] = true
	}
	return r
}

func (m arm) local(from op) op { return m.integer(from) }

func (m arm) address(of mem) reg.Register { return m.integer(m.pointer(of)) }

func (m arm) increase(dst, by op) {
	switch n, ok := by.(operand.I32); {
	case !ok:
		m.line("ADD R%[2]d, R%[1]d", updates, dst, m.general(by))
	case n < 0:
		m.line(fmt.Sprintf("SUB $%d, R%%d", -n), updates, dst)
	default:
		m.line(fmt.Sprintf("ADD $%d, R%%d", n), updates, dst)
	}
}

func (m arm) advance(pointer, stride op, times int) {
	m.line("MADD R%[2]d, R%[1]d, R%[3]d, R%[1]d", updates, pointer, m.general(stride), m.integer(imm(times)))
}

func (m arm) remainder(x op, powerOfTwo int) reg.Register {
	r := m.integer(x)
	m.line(fmt.Sprintf("AND $%d, R%%d", powerOfTwo-1), updates, r)
	return r
}

func (m arm) storeInteger(dst mem, x reg.Register) { m.access("MOVD R%[1]d, @", reads, x, dst) }

func (m arm) branch(opcode, label string) {
	m.code.Instruction(&ir.Instruction{Opcode: opcode, Operands: []op{to(label)}, IsBranch: true, IsConditional: opcode != "B"})
}

func (m arm) jump(label string) { m.branch("B", label) }

func (m arm) jumpIf(x op, c condition, n int, label string) {
	m.line(fmt.Sprintf("CMP $%d, R%%d", n), reads, m.general(x))
	m.branch([...]string{is: "BEQ", isNot: "BNE", isUnder: "BLT", isAtLeast: "BGE"}[c], label)
}

func (m arm) jumpIfClear(x op, bit int, label string) {
	m.line(fmt.Sprintf("TST $%d, R%%d", bit), reads, m.general(x))
	m.branch("BEQ", label)
}

func (m arm) jumpIfFalse(flag mem, label string) {
	r := m.code.GP64()
	m.access("MOVBU @, R%[1]d", writes, r, flag)
	m.jumpIf(r, is, 0, label)
}

func (m arm) countDown(count op, label string) {
	m.line("SUBS $1, R%d", updates, count)
	m.branch("BNE", label)
}

func (m arm) flushToZero() (restore func()) { return func() {} }

func (m arm) finish() error {
	m.code.Instruction(&ir.Instruction{Opcode: "RET", IsTerminal: true})
	usesPool := func(i *ir.Instruction) bool { return slices.Contains(i.Inputs, op(m.pool)) }
	if slices.ContainsFunc(m.function.Instructions(), usesPool) {
		body := m.function.Nodes
		m.function.Nodes = nil
		m.line("MOVD $"+poolSymbol+"<>(SB), R%d", writes, m.pool)
		m.function.Nodes = append(m.function.Nodes, body...)
	}
	_, err := m.compile()
	return err
}
