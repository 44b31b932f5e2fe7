package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

// The twins of the elementwise loops.

func addGo[T array.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

func subGo[T array.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

func mulGo[T array.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func divGo[T array.Float](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}

func maxGo[T array.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = max(a[i], b[i])
	}
}

func minGo[T array.Number](dst, a, b []T) {
	for i := range dst {
		dst[i] = min(a[i], b[i])
	}
}

func clipGo[T array.Number](dst, x, low, high []T) {
	for i := range dst {
		dst[i] = clip(x[i], low[i], high[i])
	}
}

func negGo[T array.Number](dst, x []T) {
	for i := range dst {
		dst[i] = -x[i]
	}
}

func absGo[T array.Number](dst, x []T) {
	for i := range dst {
		dst[i] = abs(x[i])
	}
}

func signGo[T array.Number](dst, x []T) {
	for i := range dst {
		dst[i] = sign(x[i])
	}
}

func reciprocalGo[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = 1 / x[i]
	}
}

func rsqrtGo[T array.Float](dst, x []T) {
	sqrtGo(dst, x)
	reciprocalGo(dst, dst)
}

func sqrtGo[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = T(math.Sqrt(float64(x[i])))
	}
}

func reluGo[T array.Number](dst, x []T) {
	for i := range dst {
		dst[i] = relu(x[i])
	}
}

func leakyReLUGo[T array.Float](dst, x, _ []T, slope, _ T) {
	for i := range dst {
		if dst[i] = x[i]; x[i] <= 0 {
			dst[i] *= slope
		}
	}
}

func relu6Go[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = relu6(x[i])
	}
}

func hardSigmoidGo[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = hardSigmoid(x[i])
	}
}

func hardSwishGo[T array.Float](dst, x []T) {
	for i := range dst {
		dst[i] = x[i] * hardSigmoid(x[i])
	}
}

func reluGradGo[T array.Number](dst, g, y []T) {
	for i := range dst {
		dst[i] = reluGrad(g[i], y[i])
	}
}

func sigmoidGradGo[T array.Float](dst, g, y []T) {
	for i := range dst {
		dst[i] = g[i] * y[i] * (1 - y[i])
	}
}

func tanhGradGo[T array.Float](dst, g, y []T) {
	for i := range dst {
		dst[i] = g[i] * ((1 - y[i]) * (1 + y[i]))
	}
}

func fillGo[T array.Number](dst, _, _ []T, v, _ T) {
	for i := range dst {
		dst[i] = v
	}
}

func scaleGo[T array.Number](dst, x, _ []T, s, _ T) {
	for i := range dst {
		dst[i] = x[i] * s
	}
}

func affineGo[T array.Number](dst, x, _ []T, s, t T) {
	for i := range dst {
		dst[i] = mulThenAdd(x[i], s, t)
	}
}

func axpyGo[T array.Number](dst, x, y []T, s, _ T) {
	for i := range dst {
		dst[i] = mulThenAdd(x[i], s, y[i])
	}
}

func mulAddGo[T array.Number](dst, a, b, c []T) {
	for i := range dst {
		dst[i] = mulThenAdd(a[i], b[i], c[i])
	}
}

func subProductGo[T array.Number](dst, a, b, c []T) {
	for i := range dst {
		dst[i] = mulThenAdd(-b[i], c[i], a[i])
	}
}

func addThreeGo[T array.Number](dst, a, b, c []T) {
	for i := range dst {
		dst[i] = a[i] + b[i] + c[i]
	}
}

func divRootGo[T array.Float](dst, a, b, c []T) {
	for i := range dst {
		dst[i] = a[i] / (T(math.Sqrt(float64(b[i]))) + c[i])
	}
}

func blendSquareGo[T array.Number](dst, a, b []T, s, t T) {
	for i := range dst {
		dst[i] = T(a[i]*s) + T(T(b[i]*b[i])*t) //nolint:unconvert // The conversions forbid a fused multiply-add.
	}
}

func blendGo[T array.Number](dst, a, b []T, s, t T) {
	for i := range dst {
		dst[i] = mulThenAdd(a[i], s, T(b[i]*t)) //nolint:unconvert // The conversion forbids a fused multiply-add.
	}
}

func geluGradGo[T array.Float](dst, g, x []T) {
	for i := range dst {
		dst[i] = g[i] * T(geluSlope(float64(x[i])))
	}
}

func geluTanhGradGo[T array.Float](dst, g, x []T) {
	for i := range dst {
		dst[i] = g[i] * T(geluTanhSlope(float64(x[i])))
	}
}
