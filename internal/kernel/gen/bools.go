package main

// Loops that read or write bools, which are bytes that hold 0 or 1.

const boolSize = 1

var (
	selection = elementwise{"Select", wholeLane, []int{wholeLane, wholeLane, boolSize}, 0, func(t target, in []vector) op {
		return t.choose(t.equalIntegers(t.widened(in[2], u8), constant(0)), in[1], in[0])
	}}

	floatTests = []elementwise{
		test("Equal", 2, func(t target, in []vector) op { return t.compare(in[0], equal, in[1]) }),
		test("Less", 2, func(t target, in []vector) op { return t.compare(in[0], less, in[1]) }),
		test("LessEqual", 2, func(t target, in []vector) op { return t.compare(in[0], atMost, in[1]) }),
		test("IsNaN", 1, func(t target, in []vector) op { return t.isNaN(in[0]) }),
		test("IsInf", 1, func(t target, in []vector) op { return t.compare(t.abs(in[0]), equal, t.infinity()) }),
		test("IsFinite", 1, func(t target, in []vector) op { return t.compare(t.abs(in[0]), less, t.infinity()) }),
		test("ToBool", 1, func(t target, in []vector) op { return t.compare(in[0], notEqual, constant(0)) }),
	}

	integerTests = []elementwise{
		test("Equal", 2, func(t target, in []vector) op { return t.equalIntegers(in[0], in[1]) }),
		failedTest("ToBool", 1, func(t target, in []vector) op { return t.equalIntegers(in[0], constant(0)) }),
	}

	signedTests = []elementwise{
		test("Less", 2, func(t target, in []vector) op { return t.lessIntegers(in[0], in[1]) }),
		failedTest("LessEqual", 2, func(t target, in []vector) op { return t.lessIntegers(in[1], in[0]) }),
	}

	logic = []elementwise{
		binary("And", target.and),
		binary("Or", target.or),
		binary("Xor", target.xor),
		unary("Not", func(t target, x op) vector { return t.xor(x, constant(1)) }),
	}
)

// test returns a loop that gives true in the lanes of a mask.
func test(name string, slices int, mask formula) elementwise {
	return elementwise{name, boolSize, make([]int, slices), 0, func(t target, in []vector) op {
		return t.narrowed(t.keep(mask(t, in), constant(1)), boolSize)
	}}
}

// failedTest returns a loop that gives false in the lanes of a mask.
func failedTest(name string, slices int, mask formula) elementwise {
	return elementwise{name, boolSize, make([]int, slices), 0, func(t target, in []vector) op {
		return t.narrowed(t.xor(t.keep(mask(t, in), constant(1)), constant(1)), boolSize)
	}}
}
