package kernel

import "github.com/reprise-ml/reprise/array"

// The two passes of a norm over channels. Each works on whole rows as long as the
// centre, and has a factor or a sum for each column.

// Deviations are the sums of each column of d = x − Centre and of d², and of g and g·d.
type Deviations[T array.Float] struct{ Centre, Sums, Squares, Grads, Products []T }

// Add adds the rows of x, and of g unless that is empty.
func (d *Deviations[T]) Add(x, g []T) {
	cols := len(d.Centre)
	rows, operands := len(x)/cols, []Rows[T]{{x, cols}, {d.Centre, 0}, {d.Sums, 0}, {d.Squares, 0}, {g, cols}, {d.Grads, 0}, {d.Products, 0}}
	switch f := rowLoop[T](opDeviationRows, rows, cols); {
	case f != nil && len(g) == 0:
		runRows(f, rows, cols, operands[:4]...)
	case f != nil:
		runRows(rowLoop[T](opDeviationGradRows, rows, cols), rows, cols, operands...)
	default:
		for i, v := range x {
			j := i % cols
			v -= d.Centre[j]
			d.Sums[j], d.Squares[j] = d.Sums[j]+v, d.Squares[j]+v*v
			if len(g) > 0 {
				d.Grads[j], d.Products[j] = d.Grads[j]+g[i], d.Products[j]+g[i]*v
			}
		}
	}
}

// Rescaling is the map to (x − Centre)·Slope + Shift + g·Gain.
type Rescaling[T array.Float] struct{ Centre, Slope, Shift, Gain []T }

// Apply sets the rows of dst. An empty g counts as zero.
func (r *Rescaling[T]) Apply(dst, x, g []T) {
	cols := len(r.Centre)
	rows, operands := len(dst)/cols, []Rows[T]{{dst, cols}, {x, cols}, {r.Centre, 0}, {r.Slope, 0}, {r.Shift, 0}, {g, cols}, {r.Gain, 0}}
	switch f := rowLoop[T](opRescaleRows, rows, cols); {
	case f != nil && len(g) == 0:
		runRows(f, rows, cols, operands[:5]...)
	case f != nil:
		runRows(rowLoop[T](opRescaleGradRows, rows, cols), rows, cols, operands...)
	default:
		for i := range dst {
			j := i % cols
			y := (x[i]-r.Centre[j])*r.Slope[j] + r.Shift[j]
			if len(g) > 0 {
				y += g[i] * r.Gain[j]
			}
			dst[i] = y
		}
	}
}
