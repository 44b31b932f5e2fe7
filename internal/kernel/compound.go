package kernel

import "github.com/reprise-ml/reprise/array"

// These loops each do the work of a few others, with the same roundings and a single store.

// SubProduct sets dst = a − b·c.
func SubProduct[T array.Number](dst, a, b, c []T) {
	if f := engineFor[T]().loops[opSubProduct]; f != nil {
		sweep(f, dst, 3, start(a, dst), start(b, dst), start(c, dst))
	} else {
		subProductGo(dst, a, b, c)
	}
}

// AddThree sets dst = (a + b) + c.
func AddThree[T array.Number](dst, a, b, c []T) {
	if f := engineFor[T]().loops[opAddThree]; f != nil {
		sweep(f, dst, 3, start(a, dst), start(b, dst), start(c, dst))
	} else {
		addThreeGo(dst, a, b, c)
	}
}

// DivRoot sets dst = a / (√b + c).
func DivRoot[T array.Float](dst, a, b, c []T) {
	if f := engineFor[T]().loops[opDivRoot]; f != nil {
		sweep(f, dst, 3, start(a, dst), start(b, dst), start(c, dst))
	} else {
		divRootGo(dst, a, b, c)
	}
}

// Blend sets dst = a·s + b·t.
func Blend[T array.Number](dst, a, b []T, s, t T) {
	if f := engineFor[T]().loops[opBlend]; f != nil {
		factors := [2]T{s, t}
		sweep(f, dst, 2, start(a, dst), start(b, dst), address(&factors[0]))
	} else {
		blendGo(dst, a, b, s, t)
	}
}

// BlendSquare sets dst = a·s + b²·t.
func BlendSquare[T array.Number](dst, a, b []T, s, t T) {
	if f := engineFor[T]().loops[opBlendSquare]; f != nil {
		factors := [2]T{s, t}
		sweep(f, dst, 2, start(a, dst), start(b, dst), address(&factors[0]))
	} else {
		blendSquareGo(dst, a, b, s, t)
	}
}
