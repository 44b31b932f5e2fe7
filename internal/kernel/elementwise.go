package kernel

import "github.com/reprise-ml/reprise/array"

// Add sets dst = a + b.
func Add[T array.Number](dst, a, b []T) {
	if f := engineFor[T]().loops[opAdd]; f != nil {
		sweep(f, dst, 2, start(a, dst), start(b, dst), nil)
	} else {
		addGo(dst, a, b)
	}
}

// Sub sets dst = a − b.
func Sub[T array.Number](dst, a, b []T) {
	if f := engineFor[T]().loops[opSub]; f != nil {
		sweep(f, dst, 2, start(a, dst), start(b, dst), nil)
	} else {
		subGo(dst, a, b)
	}
}

// Mul sets dst = a · b.
func Mul[T array.Number](dst, a, b []T) {
	if f := engineFor[T]().loops[opMul]; f != nil {
		sweep(f, dst, 2, start(a, dst), start(b, dst), nil)
	} else {
		mulGo(dst, a, b)
	}
}

// Div sets dst = a / b.
func Div[T array.Float](dst, a, b []T) {
	if f := engineFor[T]().loops[opDiv]; f != nil {
		sweep(f, dst, 2, start(a, dst), start(b, dst), nil)
	} else {
		divGo(dst, a, b)
	}
}

// Max sets dst to the greater of a and b, or NaN if either is.
func Max[T array.Number](dst, a, b []T) {
	if f := engineFor[T]().loops[opMax]; f != nil {
		sweep(f, dst, 2, start(a, dst), start(b, dst), nil)
	} else {
		maxGo(dst, a, b)
	}
}

// Min sets dst to the lesser of a and b, or NaN if either is.
func Min[T array.Number](dst, a, b []T) {
	if f := engineFor[T]().loops[opMin]; f != nil {
		sweep(f, dst, 2, start(a, dst), start(b, dst), nil)
	} else {
		minGo(dst, a, b)
	}
}

// Neg sets dst = −x.
func Neg[T array.Number](dst, x []T) {
	if f := engineFor[T]().loops[opNeg]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		negGo(dst, x)
	}
}

// Abs sets dst = |x|.
func Abs[T array.Number](dst, x []T) {
	if f := engineFor[T]().loops[opAbs]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		absGo(dst, x)
	}
}

// Sqrt sets dst = √x.
func Sqrt[T array.Float](dst, x []T) {
	if f := engineFor[T]().loops[opSqrt]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		sqrtGo(dst, x)
	}
}

// ReLU sets dst = max(x, 0). NaN stays NaN.
func ReLU[T array.Number](dst, x []T) {
	if f := engineFor[T]().loops[opReLU]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		reluGo(dst, x)
	}
}

// ReLUGrad sets dst = g where y > 0, and 0 elsewhere.
func ReLUGrad[T array.Number](dst, g, y []T) {
	if f := engineFor[T]().loops[opReLUGrad]; f != nil {
		sweep(f, dst, 2, start(g, dst), start(y, dst), nil)
	} else {
		reluGradGo(dst, g, y)
	}
}

// SigmoidGrad sets dst = g·y·(1−y).
func SigmoidGrad[T array.Float](dst, g, y []T) {
	if f := engineFor[T]().loops[opSigmoidGrad]; f != nil {
		sweep(f, dst, 2, start(g, dst), start(y, dst), nil)
	} else {
		sigmoidGradGo(dst, g, y)
	}
}

// TanhGrad sets dst = g·(1−y²).
func TanhGrad[T array.Float](dst, g, y []T) {
	if f := engineFor[T]().loops[opTanhGrad]; f != nil {
		sweep(f, dst, 2, start(g, dst), start(y, dst), nil)
	} else {
		tanhGradGo(dst, g, y)
	}
}

// Fill sets every element of dst to v.
func Fill[T array.Number](dst []T, v T) {
	if f := engineFor[T]().loops[opFill]; f != nil {
		sweep(f, dst, 0, address(&v), nil, nil)
	} else {
		fillGo(dst, v)
	}
}

// Scale sets dst = x·s.
func Scale[T array.Number](dst, x []T, s T) {
	if f := engineFor[T]().loops[opScale]; f != nil {
		sweep(f, dst, 1, start(x, dst), address(&s), nil)
	} else {
		scaleGo(dst, x, s)
	}
}

// Affine sets dst = x·s + t.
func Affine[T array.Number](dst, x []T, s, t T) {
	if f := engineFor[T]().loops[opAffine]; f != nil {
		sweep(f, dst, 1, start(x, dst), address(&s), address(&t))
	} else {
		affineGo(dst, x, s, t)
	}
}

// Axpy adds s·x to dst.
func Axpy[T array.Number](dst, x []T, s T) {
	if f := engineFor[T]().loops[opAxpy]; f != nil {
		sweep(f, dst, 2, first(dst), start(x, dst), address(&s))
	} else {
		axpyGo(dst, x, s)
	}
}

// MulAdd sets dst = a·b + c.
func MulAdd[T array.Number](dst, a, b, c []T) {
	if f := engineFor[T]().loops[opMulAdd]; f != nil {
		sweep(f, dst, 3, start(a, dst), start(b, dst), start(c, dst))
	} else {
		mulAddGo(dst, a, b, c)
	}
}

// Exp sets dst = eˣ.
func Exp[T array.Float](dst, x []T) {
	if f := engineFor[T]().loops[opExp]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		expGo(dst, x)
	}
}

// Log sets dst to the natural logarithm of x.
func Log[T array.Float](dst, x []T) {
	if f := engineFor[T]().loops[opLog]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		logGo(dst, x)
	}
}

// Tanh sets dst = tanh x.
func Tanh[T array.Float](dst, x []T) {
	if f := engineFor[T]().loops[opTanh]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		tanhGo(dst, x)
	}
}

// Sigmoid sets dst = 1 / (1 + e⁻ˣ).
func Sigmoid[T array.Float](dst, x []T) {
	if f := engineFor[T]().loops[opSigmoid]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		sigmoidGo(dst, x)
	}
}

// Erf sets dst to the error function of x.
func Erf[T array.Float](dst, x []T) {
	if f := engineFor[T]().loops[opErf]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		erfGo(dst, x)
	}
}

// GELU sets dst = x·Φ(x), where Φ is the normal distribution function.
func GELU[T array.Float](dst, x []T) {
	if f := engineFor[T]().loops[opGELU]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		geluGo(dst, x)
	}
}

// GELUTanh sets dst = x/2 · (1 + tanh(√(2/π)·(x + 0.044715·x³))).
func GELUTanh[T array.Float](dst, x []T) {
	if f := engineFor[T]().loops[opGELUTanh]; f != nil {
		sweep(f, dst, 1, start(x, dst), nil, nil)
	} else {
		geluTanhGo(dst, x)
	}
}

// GELUGrad sets dst to g times the derivative of [GELU] at x.
func GELUGrad[T array.Float](dst, g, x []T) {
	if f := engineFor[T]().loops[opGELUGrad]; f != nil {
		sweep(f, dst, 2, start(g, dst), start(x, dst), nil)
	} else {
		geluGradGo(dst, g, x)
	}
}

// GELUTanhGrad sets dst to g times the derivative of [GELUTanh] at x.
func GELUTanhGrad[T array.Float](dst, g, x []T) {
	if f := engineFor[T]().loops[opGELUTanhGrad]; f != nil {
		sweep(f, dst, 2, start(g, dst), start(x, dst), nil)
	} else {
		geluTanhGradGo(dst, g, x)
	}
}
