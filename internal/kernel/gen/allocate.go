package main

import (
	"slices"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"
	"github.com/pkg/errors"
)

var errRegisters = errors.New("the registers are too few")

// A numbering gives each virtual register the number of a physical one.
type numbering map[reg.ID]int

func (n numbering) of(register op) int { return n[register.(reg.Register).ID()] }

// allocate numbers the registers in the order in which they are first written,
// which for nearly straight code needs no more than are live at once. Unlike
// avo's allocator it serves arm64, and gives the two sides of a move one number.
func allocate(fn *ir.Function, available map[reg.Kind][]int, moves map[*ir.Instruction]bool) (numbering, error) {
	if err := findLiveRegisters(fn); err != nil {
		return nil, err
	}
	var order []reg.ID
	rivals, partners := map[reg.ID][]reg.ID{}, map[reg.ID][]reg.ID{}
	for _, instruction := range fn.Instructions() {
		for _, output := range instruction.OutputRegisters() {
			id := output.ID()
			order = append(order, id)
			for live := range instruction.LiveOut {
				if live != id && live.Kind() == id.Kind() {
					rivals[id], rivals[live] = append(rivals[id], live), append(rivals[live], id)
				}
			}
		}
		if moves[instruction] {
			a, b := instruction.Registers()[0].ID(), instruction.Registers()[1].ID()
			partners[a], partners[b] = append(partners[a], b), append(partners[b], a)
		}
	}
	numbers := numbering{}
	for _, id := range order {
		if _, done := numbers[id]; done {
			continue
		}
		taken := numbers.given(rivals[id])
		choices := append(numbers.given(partners[id]), available[id.Kind()]...)
		free := slices.IndexFunc(choices, func(n int) bool { return !slices.Contains(taken, n) })
		if free < 0 {
			return nil, errRegisters
		}
		numbers[id] = choices[free]
	}
	return numbers, nil
}

// given returns the numbers of those registers that have one.
func (n numbering) given(registers []reg.ID) (numbers []int) {
	for _, id := range registers {
		if number, ok := n[id]; ok {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func findLiveRegisters(fn *ir.Function) error {
	// A write to the low part of a vector clears the rest, which avo would keep alive.
	wholeVectors := func(instruction *ir.Instruction) error {
		for i, output := range instruction.Outputs {
			if v, ok := output.(reg.Vec); ok {
				instruction.Outputs[i] = v.AsZ()
			}
		}
		return nil
	}
	err := pass.Concat(
		pass.Verify, pass.FunctionPass(pass.PruneDanglingLabels), pass.FunctionPass(pass.LabelTarget), pass.FunctionPass(pass.CFG),
		pass.InstructionPass(pass.ZeroExtend32BitOutputs), pass.InstructionPass(wholeVectors), pass.FunctionPass(pass.Liveness),
	).Execute(&ir.File{Sections: []ir.Section{fn}})
	if err != nil {
		return errors.WithStack(err)
	}
	for id := range fn.Instructions()[0].LiveIn {
		if id.IsVirtual() {
			return errors.New("a register is read before it is written")
		}
	}
	return nil
}
