package main

import "math"

// casts returns the loops from one element type to each, itself included:
// a bool becomes a uint8 by a copy. Their lanes have the size of the larger type.
func casts(from element) (loops []elementwise) {
	for _, result := range numbers {
		loops = append(loops, resized("To"+result.name, from.size, result.size, func(t target, x vector) vector {
			return t.narrowedTo(result, t.convert(t.widened(x, from), from, result))
		}))
	}
	return loops
}

// widened spreads packed elements over the lanes.
func (t target) widened(x vector, e element) vector {
	switch {
	case e.size == t.size:
		return x
	case e.isFloat():
		return t.widenFloats(x)
	default:
		return t.widen(x, e.size, e != u8)
	}
}

func (t target) narrowed(x vector, size int) vector {
	if size == t.size {
		return x
	}
	return t.narrow(x, size)
}

func (t target) narrowedTo(e element, x vector) vector {
	if e.isFloat() && e.size < t.size {
		return t.narrowFloats(x)
	}
	return t.narrowed(x, e.size)
}

// convert turns whole lanes from integers into floats, or the other way.
func (t target) convert(x vector, from, result element) vector {
	switch {
	case from.isFloat() == result.isFloat():
		return x
	case from == i64 && result == f32:
		return t.toFloat(t.roundedToOdd(x))
	case from == i64:
		return t.toFloat(x)
	case result.isFloat():
		return t.smallToFloat(x)
	case result.size == t.size:
		return t.toInteger(x)
	case result == u8:
		return t.inLowBits(t.round(t.clamp(t.zeroForNaN(x), 0, math.MaxUint8), toZero))
	default:
		return t.inLowBits(t.round(t.clamp(t.zeroForNaN(x), math.MinInt32, math.MaxInt32), toZero))
	}
}

// roundedToOdd makes an int64 exact as a float64, without changing the float32
// nearest to it: in a large one, bit 11 stands for those below it too.
func (t target) roundedToOdd(n op) vector {
	const below = constant(1<<11 - 1)
	small := t.equalIntegers(t.shiftRight(t.addIntegers(n, constant(1<<53)), 54), constant(0))
	return t.choose(small, n, t.and(t.or(n, t.addIntegers(t.and(n, below), below)), ^below))
}
