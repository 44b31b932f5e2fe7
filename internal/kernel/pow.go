package kernel

import (
	"bytes"
	"math"
	"unsafe"

	"github.com/reprise-ml/reprise/array"
)

// Pow sets dst = aᵇ, with the special cases of [math.Pow]. A result that T can
// hold is exact, and where b is 2 the result is a·a.
func Pow[T array.Float](dst, a, b []T) {
	// Squares and their gradients are common. These give the same values as the loop, far sooner.
	switch b = b[:len(dst):len(b)]; {
	case allAre(b, 2):
		Mul(dst, a, a)
	case allAre(b, 1):
		copy(dst, a[:len(dst):len(a)])
	default:
		binary(opPow, powGo, dst, a, b)
	}
}

// allAre reports whether x has elements, and all have the bits of v.
func allAre[T array.Float](x []T, v T) bool {
	size := sizeOf[T]()
	raw := unsafe.Slice(first(x), len(x)*size)
	return len(x) > 0 && x[0] == v && bytes.Equal(raw[size:], raw[:len(raw)-size])
}

func powGo[T array.Float](dst, a, b []T) {
	for i := range dst {
		if b[i] == 2 {
			dst[i] = a[i] * a[i]
		} else {
			dst[i] = T(pow(float64(a[i]), float64(b[i])))
		}
	}
}

// pow leaves only the special cases to math.Pow, whose error grows with b, and
// which misses exact powers such as 9^1.5.
func pow(a, b float64) float64 {
	magnitude := math.Abs(a)
	if !(magnitude > 0 && magnitude <= math.MaxFloat64 && math.Abs(b) <= math.MaxFloat64) || a < 0 && b != math.Trunc(b) {
		return math.Pow(a, b)
	}
	high, low := preciseLog(magnitude)
	product, lost := multipliedExactly(b, high)
	y := preciseExp(product, lost+b*low)
	if a < 0 && b/2 != math.Trunc(b/2) {
		return -y
	}
	return y
}

// ln2High has few enough bits that its product with an exponent is exact.
const ln2High, ln2Low = 0x1.62e42fefa38p-1, math.Ln2 - ln2High

// multipliedExactly and addedExactly also return what rounding lost. The sum needs |x| ≥ |y|, or x zero.
func multipliedExactly(x, y float64) (product, lost float64) {
	product = float64(x * y) // The conversion forbids a fused multiply-add.
	return product, math.FMA(x, y, -product)
}

func addedExactly(x, y float64) (sum, lost float64) { return x + y, x - (x + y) + y }

// preciseLog returns log x as a sum. For x = 2ⁿ·(1+s)/(1−s), it is n·ln 2 + 2·(s + s³/3 + s⁵/5 + …).
func preciseLog(x float64) (high, low float64) {
	const third, thirdLost = 0x1.5555555555555p-2, 1.0/3 - 0x1.5555555555555p-2
	m, n := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, n = 2*m, n-1
	}
	f := m - 1
	s := f / (2 + f)
	square, squareLost := multipliedExactly(s, s)
	cube, cubeLost := multipliedExactly(square, s)
	term, termLost := multipliedExactly(cube, third)
	tail := 0.0
	for k := 25.0; k >= 5; k -= 2 {
		tail = (tail + 1/k) * square
	}
	half, halfLost := addedExactly(s, term)
	halfLost += math.FMA(-s, f, f-2*s)/(2+2*s) + termLost + (cubeLost+squareLost*s)*third + cube*(tail+thirdLost)
	high, low = addedExactly(float64(n)*ln2High, 2*half)
	return addedExactly(high, low+float64(n)*ln2Low+2*halfLost)
}

// preciseExp returns the exponential of high + low.
func preciseExp(high, low float64) float64 {
	if math.Abs(high) > 746 {
		return math.Exp(high)
	}
	n := math.RoundToEven(high * math.Log2E)
	high, low = high-n*ln2High, low-n*ln2Low
	r, tail := high+low, 0.0
	for k := 14.0; k >= 2; k-- {
		tail = (tail + 1) * (r / k)
	}
	sum, lost := addedExactly(1, high)
	return math.Ldexp(sum+(lost+low+r*tail), int(n))
}
