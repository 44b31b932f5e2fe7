package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/pkg/errors"
)

type (
	op     = operand.Op
	mem    = operand.Mem
	vector = reg.VecVirtual
)

// A constant is an operand with the same bits in each lane.
type constant uint64

func (c constant) Asm() string { return fmt.Sprintf("%#x", uint64(c)) }

// A routine is a function under construction, for any machine.
type routine struct {
	file     *file
	set      *instructionSet
	size     int // bytes in a lane
	code     *build.Context
	function *ir.Function
	labels   int

	moves   map[*ir.Instruction]bool     // from register to register; these are dropped where they can be
	spelled map[*ir.Instruction]spelling // the instructions that avo does not know
}

// A spelling gives the text of an instruction, from the numbers of the registers that are its operands.
type spelling func(registers []any) string

var structParam = regexp.MustCompile(`\bt \*\w+`)

func newRoutine(f *file, name, params string, size int) *routine {
	code := build.NewContext()
	code.Function(name)
	code.Attributes(attr.NOSPLIT)
	// avo needs only the sizes of the parameters.
	code.SignatureExpr("func" + structParam.ReplaceAllString(params, "t *struct{}"))
	result, _ := code.Result() // compile reports the error.
	return &routine{
		file: f, set: f.set, size: size, code: code, function: result.Functions()[0],
		moves: map[*ir.Instruction]bool{}, spelled: map[*ir.Instruction]spelling{},
	}
}

func (r *routine) lanes() int { return r.set.width / r.size }

// precision is 0 for float32 and 1 for float64: an index for what differs between them.
func (r *routine) precision() int { return r.size / 8 }

func (r *routine) vector() vector {
	switch r.set.width {
	case 64:
		return r.code.ZMM()
	case 32:
		return r.code.YMM()
	default:
		return r.code.XMM()
	}
}

// constant returns the float v in each lane.
func (r *routine) constant(v float64) constant {
	if r.size == 4 {
		return constant(math.Float32bits(float32(v)))
	}
	return constant(math.Float64bits(v))
}

func (r *routine) signBit() constant { return 1 << (8*r.size - 1) }

func (r *routine) allOnes() constant { return r.signBit() | (r.signBit() - 1) }

// repeated returns the name and the contents of a table that holds c over and over.
func (r *routine) repeated(c constant, bytes int) (name string, data []byte) {
	for i := range bytes {
		data = append(data, byte(c>>(i%r.size*8)))
	}
	return fmt.Sprintf("x%0*x", 2*r.size, uint64(c)), data
}

func (r *routine) newLabel(prefix string) string {
	r.labels++
	return fmt.Sprint(prefix, r.labels)
}

func (r *routine) label(name string) { r.code.Label(name) }

func (r *routine) last() *ir.Instruction {
	return r.function.Nodes[len(r.function.Nodes)-1].(*ir.Instruction)
}

// An effect says what an instruction does to its first operand. It reads the others.
type effect int

const (
	writes effect = iota
	updates
	reads
)

// spell emits an instruction that avo does not know. Its operands are registers.
func (r *routine) spell(text spelling, first effect, operands ...op) {
	instruction := &ir.Instruction{Operands: operands, Inputs: slices.Clone(operands)}
	if first != reads {
		instruction.Outputs = []op{operands[0]}
	}
	if first == writes {
		instruction.Inputs = instruction.Inputs[1:]
	}
	r.code.Instruction(instruction)
	r.spelled[instruction] = text
}

// interleave emits n copies of straight-line code, an instruction from each in
// turn. A processor looks too few instructions ahead to overlap long chains of
// dependent ones by itself.
func (r *routine) interleave(n int, emit func(i int)) {
	start := len(r.function.Nodes)
	for i := range n {
		emit(i)
	}
	copies := slices.Clone(r.function.Nodes[start:])
	length := len(copies) / n
	for i, node := range copies {
		r.function.Nodes[start+i%length*n+i/length] = node
	}
}

// compile chooses the registers, and writes out the instructions that were spelled.
func (r *routine) compile() (numbering, error) {
	if _, err := r.code.Result(); err != nil {
		return nil, errors.WithStack(err)
	}
	numbers, err := allocate(r.function, r.set.registers, r.moves)
	if err != nil {
		return nil, err
	}
	r.function.Nodes = slices.DeleteFunc(r.function.Nodes, func(node ir.Node) bool {
		i, _ := node.(*ir.Instruction)
		return r.moves[i] && numbers.of(i.Operands[0]) == numbers.of(i.Operands[1])
	})
	for instruction, text := range r.spelled {
		var registers []any
		for _, register := range instruction.Operands {
			registers = append(registers, numbers.of(register))
		}
		instruction.Opcode, instruction.Operands = text(registers), nil
	}
	return numbers, nil
}
