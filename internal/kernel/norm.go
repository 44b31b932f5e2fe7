package kernel

import (
	"math"

	"github.com/reprise-ml/reprise/array"
)

// A Norm divides rows by their root mean square, after taking away their mean
// if it is Centred. The rounding error of the mean is taken away too, so that
// a large mean costs no accuracy.
type Norm[T array.Float] struct {
	Weight  []T // multiplies each row of the result, and is as long
	Epsilon T   // is added to the mean square
	Centred bool
}

// Apply sets dst to the normalized rows of x, times the weight, plus the bias. It
// reports whether the squares of each row have a finite sum: if not, that row is wrong.
func (n Norm[T]) Apply(dst, x, bias []T) (finite bool) {
	cols := len(n.Weight)
	rows := len(x) / cols
	if f := n.loop(opLayerNormRows, opRMSNormRows, rows); f != nil {
		settings := [3]T{T(cols), n.Epsilon}
		s := n.sheet(dst, x, settings[:], bias, rows)
		s.run(f, rows, cols)
		return isFinite(settings[2])
	}
	finite = true
	for i := range rows {
		dst, x := dst[i*cols:][:cols], x[i*cols:][:cols]
		finite = n.standardize(dst, x) > 0 && finite
		MulAdd(dst, dst, n.Weight, bias)
	}
	return finite
}

// Grad sets dx to the gradient of x, given g for the result of Apply, and adds
// those of the weight and the bias to dWeight and dBias. It reports what Apply does.
func (n Norm[T]) Grad(dx, dWeight, dBias, x, g []T) (finite bool) {
	cols := len(n.Weight)
	rows := len(x) / cols
	if f := n.loop(opLayerNormGradRows, opRMSNormGradRows, rows); f != nil {
		settings := [3]T{T(cols), n.Epsilon}
		s := n.sheet(dx, x, settings[:], dBias, rows)
		s.operands[5], s.operands[6] = RowsOf(g, cols).operand(rows, cols), RowsOf(dWeight, 0).operand(rows, cols)
		s.run(f, rows, cols)
		return isFinite(settings[2])
	}
	finite = true
	for i := range rows {
		z, g := dx[i*cols:][:cols], g[i*cols:][:cols]
		scale := n.standardize(z, x[i*cols:][:cols])
		MulAdd(dWeight[:cols], g, z, dWeight)
		Add(dBias[:cols], dBias, g)
		n.finishGrad(z, g, scale)
		finite = scale > 0 && finite
	}
	return finite
}

func isFinite[T array.Float](x T) bool { return x*0 == 0 }

func (n Norm[T]) loop(centred, plain, rows int) func(*sheet) {
	if n.Centred {
		return rowLoop[T](centred, rows, len(n.Weight))
	}
	return rowLoop[T](plain, rows, len(n.Weight))
}

func (n Norm[T]) sheet(dst, x, settings, bias []T, rows int) sheet {
	cols := len(n.Weight)
	return sheet{operands: [7]operand{
		RowsOf(dst, cols).operand(rows, cols), RowsOf(x, cols).operand(rows, cols), RowsOf(settings, 0).operand(rows, 3),
		RowsOf(n.Weight, 0).operand(rows, cols), RowsOf(bias, 0).operand(rows, cols),
	}}
}

// standardize normalizes one row, and returns the factor that it applied.
func (n Norm[T]) standardize(dst, x []T) T {
	length := T(len(x))
	if n.Centred {
		Affine(dst, x, 1, -Sum(x)/length)
		Affine(dst, dst, 1, -Sum(dst)/length)
		x = dst
	}
	scale := T(1 / math.Sqrt(float64(Dot(x, x)/length+n.Epsilon)))
	Scale(dst, x, scale)
	return scale
}

// finishGrad replaces a standardized row by the gradient of its input.
func (n Norm[T]) finishGrad(z, g []T, scale T) {
	var level, slope float64
	for j, w := range n.Weight {
		level += float64(g[j] * w)
		slope += float64(g[j] * w * z[j])
	}
	if level, slope = level/float64(len(z)), slope/float64(len(z)); !n.Centred {
		level = 0
	}
	for j, w := range n.Weight {
		z[j] = (g[j]*w - T(level) - z[j]*T(slope)) * scale
	}
}
