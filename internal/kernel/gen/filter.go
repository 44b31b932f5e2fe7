package main

import "github.com/mmcloughlin/avo/reg"

// filterRows is how many rows share each load of a tap's weights.
const filterRows = 4

// The operands of a filter.
const filterDst, filterStart, filterInput, filterWeights = 0, 1, 2, 3

// A filterer emits FilterRows, whose argument is a sheet. It takes a few columns down all
// the rows, so that their weights, and the inputs that taps share, stay in the nearest cache.
type filterer struct {
	target
	field  func(string) mem
	offset op // of the current columns in a row
}

func (t target) filter() {
	f := filterer{t, t.fields("sheet"), t.local(imm(0))}
	cols, step := t.integer(f.field("cols")), func(elements int) { t.increase(f.offset, imm(elements*t.size)) }
	if t.set.panelVectors > 2 {
		t.walkWhole("unrolled", cols, t.set.panelVectors, step, f.columns)
	}
	t.walk(cols, 2, step, f.columns)
}

func (f filterer) stride(operand int) mem { return sheetOperand(f.field, operand).Offset(strideOffset) }

func (f filterer) columns(positions []position, _ string) {
	var tops [filterWeights + 1]op
	for i := range tops {
		top := f.integer(sheetOperand(f.field, i))
		f.increase(top, f.offset)
		tops[i] = f.local(top)
	}
	rows := f.integer(f.field("rows"))
	for _, height := range []int{filterRows, 1} {
		f.consume("rows", rows, height, func() {
			f.tile(tops, height, positions)
			for i := range filterWeights {
				f.advance(tops[i], f.stride(i), height)
			}
		})
	}
}

// eachRow visits some rows of an operand. It uses up row.
func (f filterer) eachRow(operand int, row reg.Register, height int, visit func(i int, row slice)) {
	for i := range height {
		if i > 0 {
			f.increase(row, f.stride(operand))
		}
		visit(i, slice{row, f.size})
	}
}

// tile keeps its sums in registers while it goes through the taps.
func (f filterer) tile(tops [filterWeights + 1]op, height int, positions []position) {
	const tapBytes = 16
	sums := make([][]vector, height)
	f.eachRow(filterStart, f.integer(tops[filterStart]), height, func(i int, row slice) {
		for _, p := range positions {
			sums[i] = append(sums[i], f.read(row, p))
		}
	})
	f.askForUpcoming(height * len(positions) * f.set.width)
	tap, inputs, factors := f.integer(f.field("taps")), f.integer(tops[filterInput]), f.integer(tops[filterWeights])
	f.repeat("tap", f.integer(f.field("tapCount")), func() {
		var weights []vector
		row := slice{f.address(indexed(factors, f.integer(at(tap, tapBytes/2)), f.size)), f.size}
		for _, p := range positions {
			weights = append(weights, f.read(row, p))
		}
		f.eachRow(filterInput, f.address(indexed(inputs, f.integer(at(tap, 0)), f.size)), height, func(i int, row slice) {
			for j, p := range positions {
				if p.tail == nil {
					f.addProduct(sums[i][j], weights[j], at(row.pointer, p.index*f.size))
				} else {
					f.addProduct(sums[i][j], weights[j], f.read(row, p))
				}
			}
		})
		f.increase(tap, imm(tapBytes))
	})
	f.rectify(sums, f.field("ceiling"))
	f.eachRow(filterDst, f.integer(tops[filterDst]), height, func(i int, row slice) {
		for j, p := range positions {
			f.write(row, p, sums[i][j])
		}
	})
}

func (f filterer) askForUpcoming(bytes int) {
	f.unlessZero(f.field("aheadRuns"), func() {
		line := f.integer(f.field("ahead"))
		f.repeat("ahead", f.integer(f.field("aheadRuns")), func() {
			for offset := 0; offset < bytes; offset += cacheLine {
				f.prefetch(at(line, offset))
			}
			f.increase(line, imm(bytes))
		})
		f.storeInteger(f.field("ahead"), line)
	})
}
