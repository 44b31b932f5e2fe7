package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/reg"
)

type instructionSet struct {
	name, arch string
	width      int // bytes in a vector

	panelVectors int // vectors across the widest tile that fits in the registers
	depthUnroll  int // steps of a tile's sums in one turn of its loop
	mostAbreast  int // vectors that a long formula works on at once, if the registers allow

	registers map[reg.Kind][]int // the numbers of those that a routine may use, best first
}

var (
	avx2 = &instructionSet{"avx2", "amd64", 32, 2, 4, 4, map[reg.Kind][]int{
		reg.KindGP: x86Integers, reg.KindVector: between(0, 15),
	}}
	avx512 = &instructionSet{"avx512", "amd64", 64, 4, 4, 4, map[reg.Kind][]int{
		reg.KindGP: x86Integers, reg.KindVector: between(0, 31), reg.KindOpmask: between(1, 7),
	}}
	// R16 to R18 and R26 to R30 serve the linker, the platform and Go.
	neon = &instructionSet{"neon", "arm64", 16, 4, 1, 2, map[reg.Kind][]int{
		reg.KindGP: append(between(0, 15), between(19, 25)...), reg.KindVector: between(0, 31),
	}}

	// SP is missing, and BP comes last since it has to be saved.
	x86Integers = []int{0, 1, 2, 3, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 5}
)

func between(first, last int) (numbers []int) {
	for n := first; n <= last; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// An element is a Go type that loops work on. A bool or an int8 counts as a uint8.
type element struct {
	name string
	size int
}

var (
	f32, f64     = element{"Float32", 4}, element{"Float64", 8}
	i32, i64, u8 = element{"Int32", 4}, element{"Int64", 8}, element{"Uint8", 1}
	u16          = element{"Uint16", 2}

	floats, numbers = []element{f32, f64}, []element{f32, f64, i32, i64, u8}
	elements        = append(slices.Clone(numbers), u16)
)

func (e element) isFloat() bool { return e == f32 || e == f64 }

// symbol returns the name of a routine, such as avx2F32Add.
func (s *instructionSet) symbol(e element, routine string) string {
	if !slices.Contains(elements, e) { // words, which are named for their multiplier
		return s.name + e.name + routine
	}
	return fmt.Sprintf("%s%c%d%s", s.name, e.name[0], 8*e.size, routine)
}
