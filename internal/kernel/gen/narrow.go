package main

// narrowFormats has the loops between float32 and narrower formats, by the type that they read.
var narrowFormats = map[element][]elementwise{
	f32: {
		resized("ToBFloat16", 4, 2, func(t target, x vector) vector { return t.narrow(t.shiftRight(t.bfloat16(x), 16), 2) }),
		unary("RoundToBFloat16", func(t target, x op) vector { return t.and(t.bfloat16(x), constant(0xffff0000)) }),
		resized("ToFloat16", 4, 2, func(t target, x vector) vector { return t.narrowFloats(x) }),
		{"ToInt8", 1, []int{4}, 1, func(t target, in []vector) op {
			return t.narrow(t.inLowBits(t.clamp(t.zeroForNaN(t.mul(in[0], in[1])), -127, 127)), 1)
		}},
	},
	u16: {
		resized("FromBFloat16", 2, 4, func(t target, x vector) vector { return t.shiftLeft(t.widen(x, 2, false), 16) }),
		resized("FromFloat16", 2, 4, target.widenFloats),
	},
	u8: {resized("FromInt8", 1, 4, func(t target, x vector) vector { return t.toFloat(t.widen(x, 1, true)) })},
}

// bfloat16 returns lanes whose high halves are x in that format.
func (t target) bfloat16(x op) vector {
	const underHalf, quiet = constant(1<<15 - 1), constant(1 << 22)
	odd := t.and(t.shiftRight(x, 16), constant(1))
	rounded := t.addIntegers(t.addIntegers(x, underHalf), odd)
	rounded = t.choose(t.equalIntegers(t.and(x, t.infinity()), constant(0)), t.signOf(x), rounded)
	return t.choose(t.compare(x, equal, x), rounded, t.or(x, quiet))
}
