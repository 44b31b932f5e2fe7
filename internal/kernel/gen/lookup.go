package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// AVX-512 can look a lane up among 16 numbers, and take a float apart or scale it,
// each in one instruction. That gives exp and log a shorter way.

const entries = 16

var (
	// (eʳ − 1) / r and (log(1+r) − r) / r², for what the tables leave of the argument.
	expRest = fitBoth(func(r number) number { return r.exp().plus(-1).div(r) }, -math.Ln2/2/entries, math.Ln2/2/entries, 2, 6)
	logRest = fitBoth(func(r number) number { return r.plus(1).log().sub(r).div(r.mul(r)) }, -0.055, 0.055, 4, 9)
)

func (m x86) entries(name string, entry func(i int) float64) mem {
	var data []byte
	for i := range entries {
		_, bytes := m.repeated(m.constant(entry(i)), m.size)
		data = append(data, bytes...)
	}
	return m.table(fmt.Sprint(name, 8*m.size), data)
}

// lookUp returns the entry that the low four bits of each lane pick.
func (m x86) lookUp(name string, index vector, entry func(i int) float64) vector {
	table := m.entries(name, entry)
	if m.size == 4 {
		return m.binary(m.VPERMPS, index, table)
	}
	v := m.target().copy(table)
	m.VPERMT2PD(table.Offset(m.set.width), index, v)
	return v
}

// sixteenths is like rounder, for a float whose neighbours are a sixteenth away.
func (t target) sixteenths() constant { return t.constant(math.Ldexp(1.5, t.fractionBits()) / entries) }

func (m x86) expByTable(x op) vector {
	t := m.target()
	high, low := t.ln2()
	// Masked-out logits would otherwise take the slow way to zero.
	aboveZero := t.compare(x, notLess, t.constant(expUnderflow[t.precision()]))
	x = t.atMost(x, expOverflow[t.precision()])
	index := t.fma(x, t.constant(math.Log2E), t.sixteenths())
	n := t.sub(index, t.sixteenths())
	r := t.subProduct(t.subProduct(x, n, high), n, low)
	power := m.lookUp("powers", index, func(i int) float64 { return ln2.times(float64(i) / entries).exp().rounded() })
	y, result := t.fma(t.mul(power, r), t.polynomial(r, expRest[t.precision()]), power), t.vector()
	pick(m, m.VSCALEFPS_Z, m.VSCALEFPD_Z)(n, y, aboveZero, result) // It takes the floor of n.
	return result
}

// shortInverse is near the inverse of the sixteenths in [0.75, 1.5] that have an
// index. It has so few bits that its product with a number near those, less 1, is exact.
func shortInverse(index int) float64 {
	if index >= 12 {
		return math.Round(16*entries/float64(index)) / 16
	}
	return math.Round(32*entries/float64(entries+index)) / 32
}

// logByTable needs no care for zero, infinity, NaN or negative numbers: the instructions give what makes it right.
func (m x86) logByTable(x op) vector {
	const nearOneOrNaN = 0b10_11 // the mantissa in [0.75, 1.5), or NaN for a negative number
	t, exponentOf := m.target(), pick(m, m.VGETEXPPS, m.VGETEXPPD)
	high, low := t.ln2()
	mantissa := m.result(pick(m, m.VGETMANTPS, m.VGETMANTPD), operand.U8(nearOneOrNaN), x)
	n, index := t.sub(m.result(exponentOf, x), m.result(exponentOf, mantissa)), t.add(mantissa, t.sixteenths())
	r := t.fma(mantissa, m.lookUp("inverses", index, shortInverse), t.constant(-1))

	// The high part has the last place of ln2High, so their sum is exact.
	exact := func(i int) number { return exactly(0).sub(exactly(shortInverse(i)).log()) }
	highPart := func(i int) float64 {
		unit := [2]float64{0x1p-16, 0x1p-42}[t.precision()]
		return math.Round(exact(i).rounded()/unit) * unit
	}
	large := t.fma(n, high, m.lookUp("logHighs", index, highPart))
	small := t.fma(n, low, m.lookUp("logLows", index, func(i int) float64 { return exact(i).plus(-highPart(i)).rounded() }))
	return t.add(large, t.add(r, t.fma(t.polynomial(r, logRest[t.precision()]), t.mul(r, r), small)))
}
