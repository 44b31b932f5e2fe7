// Package quantized stores matrices as small integers and scales, and has the
// ops that read them. kernel.Quantized describes the layouts.
package quantized

import (
	"cmp"
	"math"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/internal/kernel"
)

var errNotFinite = errors.New("it holds a NaN or an infinity")

// Int8 returns a float32 matrix as int8, and the scale of each row, [rows, 1].
func Int8(matrix *array.Array) (data, scales *array.Array, err error) {
	rows, cols := matrix.Shape()[0], matrix.Shape()[1]
	data, scales = array.Zeros(array.Int8, rows, cols), array.Zeros(array.Float32, rows, 1)
	err = eachGroup(matrix, scales, func(peak float64) float64 { return math.Abs(peak) / 127 }, func(i int, steps float64) {
		data.Bytes()[i] = byte(int8(min(max(steps, -127), 127)))
	})
	return data, scales, err
}

// Int4 returns a float32 matrix as 4-bit numbers, [rows, cols/2], and the scale
// of each group, [rows, cols/group]. A group is whole blocks, and a row whole groups.
func Int4(matrix *array.Array, group int) (data, scales *array.Array, err error) {
	const half = kernel.NibbleBlock / 2
	rows, cols := matrix.Shape()[0], matrix.Shape()[1]
	data, scales = array.Zeros(array.Uint8, rows, cols/2), array.Zeros(array.Float32, rows, cols/group)
	// The range is −8 to 7, so the scale takes the sign that gives the peak the longer side.
	err = eachGroup(matrix, scales, func(peak float64) float64 { return peak / -8 }, func(i int, steps float64) {
		data.Bytes()[i/kernel.NibbleBlock*half+i%half] |= byte(min(max(steps, -8), 7)+8) << (i / half % 2 * 4)
	})
	return data, scales, err
}

// eachGroup sets each scale from the element of greatest magnitude in its group,
// and has store write each element as a whole number of such steps.
func eachGroup(matrix, scales *array.Array, scaleFor func(peak float64) float64, store func(i int, steps float64)) error {
	values := array.Data[float32](matrix)
	for group := range scales.Size() {
		size := len(values) / scales.Size()
		members, peak := values[group*size:][:size], 0.0
		for _, v := range members {
			if !(math.Abs(float64(v)) <= math.MaxFloat32) {
				return errNotFinite
			}
			if math.Abs(float64(v)) > math.Abs(peak) {
				peak = float64(v)
			}
		}
		scales.SetFloat(group, scaleFor(peak))
		perStep := 1 / cmp.Or(scales.Float(group), 1)
		for i, v := range members {
			store(group*size+i, math.RoundToEven(float64(v)*perStep))
		}
	}
	return nil
}
