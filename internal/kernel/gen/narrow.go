package main

// narrowFormats has the loops between float32 and narrower formats, by the type that they read.
var narrowFormats = map[element][]elementwise{
	f32: {
		resized("ToBFloat16", 4, 2, target.toBFloat16),
		unary("RoundToBFloat16", target.roundToBFloat16),
		resized("ToFloat16", 4, 2, func(t target, x vector) vector { return t.narrowFloats(x) }),
	},
	u16: {
		resized("FromBFloat16", 2, 4, target.fromBFloat16),
		resized("FromFloat16", 2, 4, target.widenFloats),
	},
	u8: {
		resized("FromInt8", 1, 4, target.fromInt8),
		unary("Add128", func(t target, x op) vector { return t.xor(x, t.signBit()) }),
	},
}

func (t target) toBFloat16(x vector) vector   { return t.narrow(t.shiftRight(t.bfloat16(x), 16), 2) }
func (t target) roundToBFloat16(x op) vector  { return t.and(t.bfloat16(x), constant(0xffff0000)) }
func (t target) fromBFloat16(x vector) vector { return t.shiftLeft(t.widen(x, 2, false), 16) }
func (t target) fromInt8(x vector) vector     { return t.toFloat(t.widen(x, 1, true)) }

// bfloat16 returns lanes whose high halves are x in that format.
func (t target) bfloat16(x op) vector {
	const underHalf, quiet = constant(1<<15 - 1), constant(1 << 22)
	odd := t.and(t.shiftRight(x, 16), constant(1))
	rounded := t.addIntegers(t.addIntegers(x, underHalf), odd)
	rounded = t.choose(t.equalIntegers(t.and(x, t.infinity()), constant(0)), t.signOf(x), rounded)
	return t.choose(t.compare(x, equal, x), rounded, t.or(x, quiet))
}
